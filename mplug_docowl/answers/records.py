"""Fills each field of a schema: from a table, as the reader finds it, or from the pixels."""

import json
from collections import defaultdict
from itertools import combinations
from typing import Any, NamedTuple

from mplug_docowl.answers.arrays import read_table
from mplug_docowl.answers.field_asking import ask_for
from mplug_docowl.answers.field_reading import FieldEntry, Supports, read_field
from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.json_schema.pointers import put_at
from mplug_docowl.protocol import Done, Evidence, Extraction, FieldSupport, Progress, Usage
from mplug_docowl.qa import pipeline
from mplug_docowl.qa.field_values import ABSENT, with_review_reasons
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.omissions import omissions
from mplug_docowl.qa.pipeline import Excerpt
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.retrieval.terms import terms

_LIKELY = 0.6


class _Open(NamedTuple):
    """A field that is left to the vision model."""

    field: Field
    ranking: PageRanking
    notation: Notation


async def extract(inquiry: Inquiry, fields: list[Field]) -> Done:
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
        excerpt = await pipeline.excerpt_of(inquiry, ranking)
        if entry := inquiry.may_copy and await _read(inquiry, excerpt, ranking, field, is_trusted):
            entries[field.pointer] = entry
            copied.add(field.pointer)
        else:
            left[ranking.pages[0]].append(_Open(field, ranking, excerpt.table.contents.notation))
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


async def _read(
    inquiry: Inquiry, excerpt: Excerpt, ranking: PageRanking, field: Field, is_trusted: bool
) -> FieldEntry | None:
    """A model of high trust finds a single value better than the reader does, but no long table."""
    entry = await read_table(inquiry, excerpt, field) if field.kind == "array" else None
    if entry := entry or (
        None if is_trusted else await read_field(inquiry, excerpt, ranking, field)
    ):
        pipeline.note_as_read(inquiry, ranking, excerpt)
    return entry


def _borrowed(fields: list[Field], entries: dict[str, FieldEntry], copied: set[str]) -> set[str]:
    """Finds doubtful fields that took the very value, in the very place, of an unrelated one."""

    def support(field: Field) -> FieldSupport:
        return entries[field.pointer][1][field.pointer]

    filled = [x for x in fields if entries[x.pointer][0] is not None and not x.needs_grammar]
    filled.sort(key=lambda x: (x.pointer not in copied, -support(x).confidence))
    return {
        weaker.pointer
        for stronger, weaker in combinations(filled, 2)
        if (weaker.pointer not in copied or support(weaker).confidence < _LIKELY)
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
