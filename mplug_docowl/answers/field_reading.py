"""Puts a schema's field to the reader as a question, and gives the answer the field's type."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mplug_docowl.answers import weighing
from mplug_docowl.document.lexicon import TOTAL
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.currencies import CODES_BY_SIGN
from mplug_docowl.document.notation.dates import TIME, find_dates
from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.protocol import FieldSupport
from mplug_docowl.qa import pipeline, values
from mplug_docowl.qa.candidate import CENTS
from mplug_docowl.qa.choice import Expected
from mplug_docowl.qa.executor import Result
from mplug_docowl.qa.field_values import SCHEMA_MISMATCH, fits_schema, with_review_reasons
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.pipeline import Excerpt
from mplug_docowl.qa.reply import Reply
from mplug_docowl.retrieval.ranking import PageRanking

Supports = dict[str, FieldSupport]
FieldEntry = tuple[object, Supports]
"""This is a field's value, with the support of that and of each part of it."""

_COMPUTED = Notation(".", is_english=True)  # A computed answer is written in this notation.
_MAX_SUBJECT_WORDS = 30
_LIST_PARTINGS = "; ", r",? (?:and|or) (?=[^,]*$)|, (?!\w{1,4}\.)"
_PLAUSIBLE, _CLEAR, _NAME_SHARE = 0.3, 0.85, 0.4


async def read_field(
    inquiry: Inquiry, excerpt: Excerpt, ranking: PageRanking, field: Field
) -> FieldEntry | None:
    """Returns None to leave the field to the vision model."""
    each, question = field.item if field.kind == "array" else field, question_for(field)
    if each is None or each.kind in ("array", "object") or not pipeline.can_read(inquiry, question):
        return None
    expected = Expected(
        partial(is_of_type, each, excerpt.table.contents.notation), each is not field
    )
    if not (reading := await pipeline.read(inquiry, excerpt, question, expected=expected)):
        return None
    # A description in unusual words may only distract, so the name alone has a say in a doubt.
    is_described = question.startswith(f"{field.label}: ") and field.kind != "boolean"
    is_doubtful = is_described and reading.options[0].chance < _CLEAR
    if is_doubtful and (named := await pipeline.read(inquiry, excerpt, field.label, "", expected)):
        reading = pipeline.blended(reading, named, _NAME_SHARE)
    best, reply = reading.options[0], weighing.withheld_if_unlikely(reading.best, _PLAUSIBLE)
    if not reply.text and ("enum" in each.schema or weighing.needs_looking(reading, ranking)):
        return None
    if not reply.text:
        return None, {field.pointer: _support(reply)}
    read = typed if each is field else _as_list
    value, support = read(excerpt, best.result, best.chance, each)
    if not (await fits_schema(inquiry, value, field) or (value is None and support.review)):
        value, support = None, replace(support, confidence=0.0, review=[SCHEMA_MISMATCH], unit="")
    supports = {field.pointer: support}
    for number, part in enumerate(value if isinstance(value, list) else ()):
        own = [x for x in support.evidence if str(part) in x.text]
        is_paired = len(support.evidence) == len(best.result.cited) > 1
        places = support.evidence[number : number + 1] if is_paired else own
        supports[f"{field.pointer}/{number}"] = replace(support, evidence=places)
    return value, supports


def question_for(field: Field) -> str:
    """Words a field as the training questions do: by its name, and then by its description."""
    description = str(field.schema.get("description", "")).strip()
    if description.endswith("?"):
        return description
    subject = " ".join(description.split()[:_MAX_SUBJECT_WORDS]) * (description != field.label)
    return ": ".join(filter(None, (field.label, subject))) + "?" * (field.kind == "boolean")


def is_of_type(field: Field, notation: Notation, result: Result) -> bool:
    first = result.printed
    if field.is_number and first and (first.day or first.kind in ("sentence", "lines")):
        return False
    if result.text.endswith(":") or (field.is_date and len(find_dates(result.text)) > 1):
        return False  # It is a label, or a period.
    with suppress(NotationError):  # A value with two readings is of the type, and is doubted later.
        return values.parse(*_to_parse(result, field, notation)) is not None
    return True


def typed(
    excerpt: Excerpt, result: Result, chance: float, field: Field
) -> tuple[object, FieldSupport]:
    """Parses a result as the field's type. If that fails, the value is None."""
    support = _support(excerpt.reply(result, chance))
    text, _, notation, stored = _to_parse(result, field, excerpt.table.contents.notation)
    try:
        value = values.parse(text, field, notation, stored)
    except NotationError as doubt:
        return None, replace(support, confidence=0.0, review=[str(doubt)], unit="")
    if value is None:
        return None, replace(support, confidence=0.0, unit="")
    support = replace(support, unit=_unit(excerpt, result) if field.is_number else "")
    return value, with_review_reasons(support, values.doubts(text, value, field, notation, stored))


def _support(reply: Reply) -> FieldSupport:
    return FieldSupport(
        reply.confidence, reply.evidence, reply.basis, reply.review, reply.calculation
    )


def _to_parse(result: Result, field: Field, notation: Notation) -> tuple[str, Field, Notation, str]:
    """A currency's sign gives its code, and a date takes the time that is printed beside it."""
    first = result.printed
    text = CODES_BY_SIGN.get(result.text, result.text)
    if "enum" in field.schema:
        text = _choice_in((text, *(x.statement for x in result.cited[:1])), field) or text
    elif first and field.schema.get("format") == "date-time":
        text = " ".join((text, *(x[0] for y in first.beside[:1] if (x := re.match(TIME, y)))))
    is_computed = not first and result.basis == "computed"
    return text, field, _COMPUTED if is_computed else notation, first.stored if first else ""


def _choice_in(texts: tuple[str, ...], field: Field) -> str | None:
    """Finds the one choice of an enum in the first of these texts that has any."""
    for text in texts:
        choices = map(str, field.schema["enum"])
        named = [x for x in choices if re.search(rf"(?i)(?<!\w){re.escape(x)}(?!\w)", text)]
        if named := [x for x in named if not any(x != y and x in y for y in named)]:
            return named[0] if len(named) == 1 else None
    return None


def _unit(excerpt: Excerpt, result: Result) -> str:
    """A bill's amount takes the bill's currency, if it has just one."""
    is_money = all(x.is_checked or TOTAL.search("".join(x.label[:1])) for x in result.cited)
    is_open = result.unit == "$" or (not result.unit and is_money and CENTS.search(result.text))
    return (excerpt.table.contents.currency if is_open else "") or result.unit


def _as_list(
    excerpt: Excerpt, result: Result, chance: float, item: Field
) -> tuple[object, FieldSupport]:
    support, texts = _support(excerpt.reply(result, chance)), [x.text for x in result.cited]
    if len(texts) < 2 or result.basis != "quoted":
        parting = next((x for x in _LIST_PARTINGS if re.search(x, result.text)), _LIST_PARTINGS[0])
        texts = [re.sub("^(?:and|or) ", "", x) for x in re.split(parting, result.text) if x]
    try:
        return [values.parse(x, item, excerpt.table.contents.notation) for x in texts], support
    except NotationError as doubt:
        return None, replace(support, confidence=0.0, review=[str(doubt)])
