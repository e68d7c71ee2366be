"""Fills what it can of a record from the pages' structure, and leaves the rest to the model."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from mplug_docowl.answers.filling.bill import Bill
from mplug_docowl.answers.filling.filled import Filled, typed
from mplug_docowl.answers.filling.headed import Headed
from mplug_docowl.answers.filling.items import BAD_SUM, Items, items_from
from mplug_docowl.answers.filling.ledgers import as_ledger
from mplug_docowl.answers.filling.lists import column_of, list_of
from mplug_docowl.answers.filling.realigned import under_headings, without_headings
from mplug_docowl.answers.filling.scalars import Scalars
from mplug_docowl.answers.filling.signatories import parties_of
from mplug_docowl.answers.filling.tags import tags_of
from mplug_docowl.document.lexicon import NO_VALUE
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.document.structure import Page
from mplug_docowl.json_schema.fields import Field, item_fields
from mplug_docowl.protocol import FieldSupport, FileRef
from mplug_docowl.qa.confidence import MOST_IF_FLAGGED, Signs
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.reply import NOT_THERE, Reply
from mplug_docowl.qa.table_values import tables_of, unit_at
from mplug_docowl.qa.whole_tables import with_whole_tables
from mplug_docowl.retrieval.ranking import PageRanking

_PAGES_TRIED = 3
_MAX_UNREAD = 0.1  # the share of a page's lines up to which a value that is not found is absent
_SENTENCE_WORDS = 9  # a line of so many is running text
_NOT_LINES = frozenset({"tax", "pay", "discount"})  # an array of these is not the line items

Supports = dict[str, FieldSupport]


class SourcePages:
    """Some pages of one file. `is_whole` says that the request allows no others."""

    def __init__(
        self, file: FileRef, pages: Sequence[Page], locale: str | None, is_whole: bool
    ) -> None:
        self.file, self.pages = file, pages
        self.notation = Notation.of("\n".join(page.text for page in pages), locale)
        self._is_whole, self._by_number = is_whole, {page.number: page for page in pages}

    @staticmethod
    def pages_for(inquiry: Inquiry, ranking: PageRanking) -> tuple[PageRef, ...]:
        return tuple(ranking.of_best_file(_PAGES_TRIED))

    @classmethod
    async def read(cls, inquiry: Inquiry, refs: Sequence[PageRef]) -> "SourcePages":
        pages = await with_whole_tables(inquiry, refs)
        is_whole = len(pages) == len(inquiry.selected)
        return await asyncio.to_thread(cls, refs[0].file, pages, inquiry.locale, is_whole)

    def fill(self, field: Field) -> tuple[object, Supports] | None:
        """Its value, and the support of that and of each part of it, by JSON Pointer."""
        if field.kind == "array":
            properties = item_fields(field)
            return self._objects(field, properties) if properties else self._values(field)
        filled = None if self._is_prose else self._scalars.fill(field)
        return (filled.value, {field.pointer: self._support(filled)}) if filled else None

    @cached_property
    def _is_prose(self) -> bool:
        """In running text, what looks like a label seldom is one. A bill's terms come after it."""
        first = [line for row in self.pages[0].rows for line in row]
        running = (x for block in self.pages[0].blocks if not block.table for x in block.rows)
        lengths = (sum(len(line.text.split()) for line in row) for row in running)
        in_sentences = sum(length for length in lengths if length >= _SENTENCE_WORDS)
        if in_sentences <= 0.6 * sum(len(line.text.split()) for line in first):
            return False
        total = self._bill.sums.choice("total")
        return not (self._bill.is_one and total and (total.is_checked or total.is_clear))

    @cached_property
    def _bill(self) -> Bill:
        return Bill(self.pages, self.notation)

    @cached_property
    def _scalars(self) -> Scalars:
        is_read = all(
            page.source == "blank" or (page.rows and page.unread_share() < _MAX_UNREAD)
            for page in self.pages
        )
        return Scalars(self.pages, self._bill, self.notation, self._is_whole and is_read)

    @cached_property
    def _tables(self) -> list[Headed]:
        is_ocr = any(page.source == "ocr" for page in self.pages)
        tables = [Headed.of(table, is_ocr) for table in tables_of(self.pages, self.notation)]
        gaps = tuple(dict.fromkeys(reason for table in tables for reason in table.review))
        tables = [as_ledger(table, self.notation) for table in tables]
        has_lines = self._bill.is_one and not any(table.is_ledger for table in tables)
        if has_lines and (lines := under_headings(self._bill.strips)):
            tables.append(replace(lines, review=gaps))
        return tables

    def _objects(self, field: Field, properties: list[Field]) -> tuple[object, Supports] | None:
        if (items := self._items(field, properties)) is None:
            return None
        names = [each.path[-1] for each in properties]
        cells = {
            _pointer(field, number, name): self._support(filled)
            for number, item in enumerate(items.rows)
            for name, filled in item.items()
        }
        doubts = [] if items.adds_up else list(items.review)
        whole = _together(cells.values(), [BAD_SUM] * (items.adds_up is False) + doubts)
        value = [{name: item.get(name, Filled()).value for name in names} for item in items.rows]
        return value, {field.pointer: whole} | cells

    def _items(self, field: Field, properties: list[Field]) -> Items | None:
        titled = [x for x in self._tables if x.is_titled(field.label)]
        copy = partial(
            items_from, properties=properties, notation=self.notation, is_bill=self._bill.is_one
        )
        if items := copy(titled, totals=set(), may_guess=True):
            return items
        if tags_of(field.label) & _NOT_LINES:
            others = [x for x in self._tables if not x.columns_of("quantity")]
            return copy(others, totals=set())
        totals = self._bill.sums.line_totals() if self._bill.is_one else set()
        items = copy(self._tables, totals=totals)
        if items or not totals:
            return items
        items = copy([without_headings(self._bill.strips)], totals=totals)
        return items if items and items.adds_up else None

    def _values(self, field: Field) -> tuple[object, Supports] | None:
        each = field.item
        if each is None or each.needs_grammar:
            return None
        find = parties_of if self._is_prose else list_of
        places, doubts = find(self.pages, each), list[str]()
        if not (places or self._is_prose):
            places, doubts = column_of(self._tables, each, self.notation)
        read = [typed(place, each, self.notation, not self._is_prose) for place in places]
        if not (found := [filled for filled in read if filled.value is not None]):
            return None
        lost = [x.places[0].text for x in read if x.value is None]
        if lost := [text for text in lost if not NO_VALUE.fullmatch(text)]:
            doubts.append(f'{len(lost)} of the cells, such as "{lost[0][:60]}", gave no such value')
        parts = {_pointer(field, n): self._support(filled) for n, filled in enumerate(found)}
        if self._is_prose:  # Names in running text are picked by their form, and one may be missed.
            parts = {
                key: replace(x, confidence=min(x.confidence, MOST_IF_FLAGGED))
                for key, x in parts.items()
            }
        return [x.value for x in found], {field.pointer: _together(parts.values(), doubts)} | parts

    def _support(self, filled: Filled) -> FieldSupport:
        reply = self._reply(filled)
        confidence = 0.0 if filled.value is None else reply.confidence
        return FieldSupport(
            confidence,
            reply.evidence,
            reply.basis,
            reply.review,
            reply.calculation,
            self._unit(filled) if filled.is_number and filled.value is not None else "",
        )

    def _unit(self, filled: Filled) -> str:
        place = filled.places[0]
        if place.unit is not None:
            return place.unit
        own = unit_at(self._by_number[place.page], place.box, place.text)
        return filled.currency if own in ("", "$") and filled.currency else own

    def _reply(self, filled: Filled) -> Reply:
        evidence = [PageRef(self.file, x.page).evidence(x.box, x.text) for x in filled.places]
        if not any(place.text for place in filled.places):
            return replace(NOT_THERE, evidence=evidence)
        own = [self._by_number[number] for number in {place.page for place in filled.places}]
        signs = Signs.of_copy(own, evidence, filled.is_clear, filled.review)
        confidence = replace(signs, checked=filled.is_checked).confidence
        if len(evidence) == 1:
            return Reply(evidence[0].text, "quoted", evidence, confidence, filled.review)
        working = f"{' + '.join(place.text for place in evidence)} = {filled.value}"
        return Reply(str(filled.value), "computed", evidence, confidence, filled.review, working)


def _pointer(array: Field, number: int, *names: str) -> str:
    return replace(array, path=(*array.path, str(number), *names)).pointer


def _together(cells: Iterable[FieldSupport], review: list[str]) -> FieldSupport:
    parts = list(cells)
    evidence = [place for part in parts for place in part.evidence]
    reasons = dict.fromkeys(reason for part in parts for reason in part.review)
    confidence = min(part.confidence for part in parts)
    if review:  # a row may be missing, whatever holds for the others
        confidence = min(confidence, Signs(copied=1, flagged=1).confidence)
    return FieldSupport(confidence, evidence, "quoted", [*reasons, *review])
