"""A short answer as a typed value."""

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.notation import Notation


def parse(text: str, field: Field, notation: Notation) -> object:
    """None if the text gives no value of the field's type. Raises `Unclear` if it gives two."""
    if "enum" in field.schema:
        return next((x for x in field.schema["enum"] if str(x).lower() == text.lower()), None)
    if field.kind in ("number", "integer"):
        amount = notation.number(text)
        return None if amount is None else int(amount) if amount == int(amount) else float(amount)
    if field.kind == "boolean":
        return {"yes": True, "true": True, "no": False, "false": False}.get(text.lower().strip("."))
    if field.schema.get("format") == "date":
        return (day := notation.date(text)) and str(day)
    return text
