"""Puts a schema's field to the reader as a question, and gives the answer the field's type."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mplug_docowl.answers import weighing
from mplug_docowl.answers.filling.record import Supports
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.protocol import FieldSupport
from mplug_docowl.qa import pipeline, values
from mplug_docowl.qa.executor import Result
from mplug_docowl.qa.field_values import SCHEMA_MISMATCH, as_value, fits_schema
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.reply import Reply
from mplug_docowl.retrieval.ranking import PageRanking

FieldEntry = tuple[object, Supports]
"""This is a field's value, with the support of that and of each part of it."""

_COMPUTED = Notation(".", is_english=True)  # A computed answer is written in this notation.
_MAX_SUBJECT_WORDS = 30
_LIST_PARTINGS = "; ", r",? (?:and|or) (?=[^,]*$)|, "
_PLAUSIBLE = 0.3


async def read_field(
    inquiry: Inquiry, ranking: PageRanking, field: Field, notation: Notation
) -> FieldEntry | None:
    """Returns None to leave the field to the vision model."""
    each = field.item if field.kind == "array" else field
    if each is None or each.kind in ("array", "object"):
        return None
    question, accepts = _question(field), partial(_is_of_type, each, notation)
    if not (
        reading := await pipeline.read(inquiry, ranking, question, "", accepts, field.question)
    ):
        return None
    result, reply = reading.options[0].result, reading.reply(reading.options[0])
    is_found = bool(reply.text) and reply.confidence >= _PLAUSIBLE
    if not is_found and (
        "enum" in each.schema or weighing.needs_looking(reading, ranking, question, reply)
    ):
        return None
    reply = weighing.withheld_if_unlikely(reply)
    support = FieldSupport(
        reply.confidence,
        reply.evidence,
        reply.basis,
        reply.review,
        reply.calculation,
        reply.unit or "",
    )
    if not reply.text:
        return None, {field.pointer: support}
    if each is not field:
        return await _as_list(inquiry, reply, support, field, notation)
    text = _choice_in(result, field) or reply.text
    value, support = await as_value(inquiry, text, support, field, _notation_of(result, notation))
    return value, {field.pointer: support if field.is_number else replace(support, unit="")}


def _question(field: Field) -> str:
    """Words a field as the training questions do: by its name, and then by its description."""
    description = str(field.schema.get("description", "")).strip()
    if description.endswith("?") or (field.kind == "array" and not description):
        return field.question
    subject = " ".join(description.split()[:_MAX_SUBJECT_WORDS])
    return ": ".join(filter(None, (field.label, subject))) + "?" * (field.kind == "boolean")


def _notation_of(result: Result, notation: Notation) -> Notation:
    is_copied = bool(result.cited) and result.cited[0].text == result.text
    return notation if is_copied or result.basis != "computed" else _COMPUTED


def _choice_in(result: Result, field: Field) -> str | None:
    """Finds the one choice of an enum that the answer has, or else that its line has."""
    for text in (result.text, *(x.statement for x in result.cited[:1])):
        choices = map(str, field.schema.get("enum", ()))
        named = [x for x in choices if re.search(rf"(?i)(?<!\w){re.escape(x)}(?!\w)", text)]
        if named := [x for x in named if not any(x != y and x in y for y in named)]:
            return named[0] if len(named) == 1 else None
    return None


def _is_of_type(field: Field, notation: Notation, result: Result) -> bool:
    if "enum" in field.schema:
        return _choice_in(result, field) is not None
    if field.is_number and any(x.day or x.kind == "sentence" for x in result.cited[:1]):
        return result.basis == "computed"
    stored = "".join(x.stored for x in result.cited[:1] if x.text == result.text)
    with suppress(NotationError):  # A value with two readings is of the type, and is doubted later.
        return values.parse(result.text, field, _notation_of(result, notation), stored) is not None
    return True


async def _as_list(
    inquiry: Inquiry, reply: Reply, whole: FieldSupport, field: Field, notation: Notation
) -> FieldEntry:
    assert field.item
    parting = next((x for x in _LIST_PARTINGS if re.search(x, reply.text)), _LIST_PARTINGS[0])
    texts = [re.sub("^(?:and|or) ", "", x) for x in re.split(parting, reply.text) if x]
    try:
        value = [values.parse(text, field.item, notation) for text in texts]
    except NotationError as doubt:
        return None, {field.pointer: replace(whole, confidence=0.0, review=[str(doubt)])}
    if not await fits_schema(inquiry, value, field):
        return None, {field.pointer: replace(whole, confidence=0.0, review=[SCHEMA_MISMATCH])}
    parts = {
        f"{field.pointer}/{number}": replace(
            whole, evidence=[x for x in reply.evidence if text in x.text]
        )
        for number, text in enumerate(texts)
    }
    return value, {field.pointer: whole} | parts
