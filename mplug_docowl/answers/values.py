"""A short answer as a typed value."""

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.notation import Notation


def parse(text: str, field: Field, notation: Notation) -> object:
    """None if the text gives no value of the field's type. Raises `Unclear` if it gives two."""
    if "enum" in field.schema:
        return next((x for x in field.schema["enum"] if _bare(str(x)) == _bare(text)), None)
    if field.kind in ("number", "integer"):
        amount = notation.number(text)
        if amount is not None and amount == int(amount):
            return int(amount)
        return None if amount is None or field.kind == "integer" else float(amount)
    if field.kind == "boolean":
        return {"yes": True, "true": True, "no": False, "false": False}.get(_bare(text))
    if field.schema.get("format") == "date":
        return (day := notation.date(text)) and str(day)
    return text


def _bare(word: str) -> str:
    return word.strip().rstrip(".").casefold()
