"""Fills each field of a schema: as a bill or a table has it, by the reader, or from the pixels."""

import asyncio
import json
from collections import defaultdict
from itertools import combinations
from typing import Any, NamedTuple

from mplug_docowl.answers.field_asking import ask_for
from mplug_docowl.answers.field_reading import FieldEntry, read_field
from mplug_docowl.answers.filling.record import SourcePages, Supports
from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.json_schema.pointers import put_at
from mplug_docowl.protocol import Done, Evidence, Extraction, FieldSupport, Progress, Usage
from mplug_docowl.qa.field_values import ABSENT, SCHEMA_MISMATCH, fits_schema, with_review_reasons
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.omissions import omissions
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.retrieval.terms import terms

_SETTLED = 0.9  # A bill's field that is this sure is not put to the reader.


class _Open(NamedTuple):
    """A field that is left to the vision model."""

    field: Field
    ranking: PageRanking
    notation: Notation


async def extract(inquiry: Inquiry, fields: list[Field]) -> Done:
    sources: dict[tuple[PageRef, ...], SourcePages] = {}
    entries: dict[str, FieldEntry] = {}
    copied: set[str] = set()
    left: dict[PageRef, list[_Open]] = defaultdict(list)

    is_trusted = await inquiry.is_model_trusted()

    def tell_progress() -> None:
        inquiry.emit(Progress("reading", len(entries), len(fields), unit="field"))

    async def see(each: _Open) -> None:
        tell_progress()
        value, support = await ask_for(inquiry, each.ranking, each.field, each.notation)
        entries[each.field.pointer] = value, {each.field.pointer: support}

    for field in fields:
        tell_progress()
        ranking = await inquiry.rank(inquiry.selected, f"{field.label} {field.question}")
        if (refs := SourcePages.pages_for(inquiry, ranking)) not in sources:
            sources[refs] = await SourcePages.read(inquiry, refs)
        notation = sources[refs].notation
        entry = None
        # A model of high trust finds a single value better than the reader does.
        if inquiry.may_copy and (field.kind == "array" or not is_trusted):
            entry = own = await _copied(inquiry, sources[refs], field)
            if not (is_trusted or (own and _is_settled(own, field))):
                entry = _better(own, await read_field(inquiry, ranking, field, notation), field)
            if own and entry and entry[0] == own[0]:
                copied.add(field.pointer)
        if entry:
            entries[field.pointer] = entry
        else:
            left[ranking.pages[0]].append(_Open(field, ranking, notation))
    for first, *others in left.values():
        await inquiry.load_model()
        await see(first)  # alone, or each would be asked for the page's pixels
        await inquiry.in_batches(see, others)
    if inquiry.may_copy and not is_trusted:
        entries |= {x: (None, {x: ABSENT}) for x in _borrowed(fields, entries, copied)}
    data: dict[str, Any] = {}
    support: Supports = {}
    is_open = {x for x, (value, _) in entries.items() if value is None or x not in copied}
    left_out = await omissions(inquiry) if is_open and inquiry.may_copy else []
    for field in fields:
        value, parts = entries[field.pointer]
        if field.pointer in is_open:
            parts[field.pointer] = with_review_reasons(parts[field.pointer], left_out)
        put_at(data, field.pointer, value)
        support |= parts
    pages = sorted({page.number for page in inquiry.pages_read})
    extraction = Extraction(data, support, pages, inquiry.usage)
    return Done(json.dumps(data), "stop", Usage(), extraction=extraction)


async def _copied(inquiry: Inquiry, source: SourcePages, field: Field) -> FieldEntry | None:
    if not (copied := await asyncio.to_thread(source.fill, field)):
        return None
    value, supports = copied
    if value is not None and not await fits_schema(inquiry, _without_gaps(value), field):
        if field.kind != "array":
            return None
        supports[field.pointer] = with_review_reasons(supports[field.pointer], [SCHEMA_MISMATCH])
    for number in dict.fromkeys(place.page for place in supports[field.pointer].evidence):
        inquiry.pages_read[PageRef(source.file, number)] = None
    return copied


def _is_settled(entry: FieldEntry, field: Field) -> bool:
    """Tells whether a value is sure, or has a doubt of which the reader would know nothing."""
    support = entry[1][field.pointer]
    is_blank = entry[0] is None and bool(support.evidence)
    return (
        field.kind == "array" or is_blank or bool(support.review) or support.confidence >= _SETTLED
    )


def _better(copied: FieldEntry | None, read: FieldEntry | None, field: Field) -> FieldEntry | None:
    """A bill's own finding stands, even that of nothing, unless the reader is sure of another."""
    if not (copied and read):
        return copied or read
    is_agreed = copied[0] == read[0]
    confidence = read[1][field.pointer].confidence
    if is_agreed and confidence > copied[1][field.pointer].confidence:
        return read
    return read if read[0] is not None and confidence >= _SETTLED else copied


def _without_gaps(value: object) -> object:
    """A row's empty cell is null whatever its type is."""
    if isinstance(value, dict):
        return {name: cell for name, cell in value.items() if cell is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value


def _borrowed(fields: list[Field], entries: dict[str, FieldEntry], copied: set[str]) -> set[str]:
    """The fields for which a model took the very value, in the very place, of an unrelated one."""

    def support(field: Field) -> FieldSupport:
        return entries[field.pointer][1][field.pointer]

    filled = [x for x in fields if entries[x.pointer][0] is not None and not x.needs_grammar]
    filled.sort(key=lambda x: (x.pointer not in copied, -support(x).confidence))
    return {
        weaker.pointer
        for stronger, weaker in combinations(filled, 2)
        if weaker.pointer not in copied
        and entries[weaker.pointer][0] == entries[stronger.pointer][0]
        and _is_one_place(support(stronger).evidence, support(weaker).evidence)
        and not _are_related(stronger, weaker)
    }


def _is_one_place(a: list[Evidence], b: list[Evidence]) -> bool:
    if not a or not b or (a[0].file_id, a[0].page) != (b[0].file_id, b[0].page):
        return False
    return Rect(*a[0].box).holds(Rect(*b[0].box)) or Rect(*b[0].box).holds(Rect(*a[0].box))


def _are_related(a: Field, b: Field) -> bool:
    """One's name has all of the other's: `total` and `total_due`, but not two kinds of date."""
    first, second = set(terms(a.label)), set(terms(b.label))
    return first <= second or second <= first
