"""Fills what it can of a record from the pages' structure, and leaves the rest to the model."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mplug_docowl.answers.confidence import copied_confidence
from mplug_docowl.answers.fields import Field, item_fields
from mplug_docowl.answers.filling.filled import Filled
from mplug_docowl.answers.filling.items import items_from
from mplug_docowl.answers.filling.scalars import Labels
from mplug_docowl.answers.inquiry import Inquiry
from mplug_docowl.answers.lookup.stage import with_whole_tables
from mplug_docowl.answers.notation import Notation
from mplug_docowl.documents.page import PageRef
from mplug_docowl.documents.parsing import assemble
from mplug_docowl.protocol import Evidence, FieldSupport, FileRef
from mplug_docowl.retrieval.ranking import Ranking
from mplug_docowl.structure import Page, Table

_FEW_PAGES, _PAGES_TRIED = 12, 3

Supports = dict[str, FieldSupport]


@dataclass
class Source:
    """Some pages of one file."""

    file: FileRef
    pages: Sequence[Page]
    notation: Notation
    labels: Labels
    tables: list[Table]

    @staticmethod
    def pages_for(inquiry: Inquiry, ranking: Ranking) -> tuple[PageRef, ...]:
        """All of a short file; of a long one, the likeliest."""
        own = [ref for ref in ranking.pages if ref.file == ranking.pages[0].file]
        return tuple(
            sorted(own[: None if len(own) <= _FEW_PAGES else _PAGES_TRIED], key=lambda x: x.number)
        )

    @classmethod
    async def read(cls, inquiry: Inquiry, refs: Sequence[PageRef]) -> "Source":
        pages = await with_whole_tables(inquiry, refs)

        def study() -> "Source":
            notation = Notation.of("\n".join(page.text for page in pages), inquiry.locale)
            return cls(
                refs[0].file, pages, notation, Labels(pages, notation), assemble(pages).tables
            )

        return await asyncio.to_thread(study)

    def fill(self, field: Field) -> tuple[object, Supports] | None:
        """Its value, and the support of that and of each cell in it, by JSON Pointer."""
        if field.kind != "array":
            filled = self.labels.fill(field)
            return (filled.value, {field.pointer: self._support(filled)}) if filled else None
        properties = item_fields(field)
        if not properties or not (items := items_from(self.tables, properties, self.notation)):
            return None
        names = [each.path[-1] for each in properties]
        cells = {
            replace(field, path=(*field.path, str(number), name)).pointer: self._support(filled)
            for number, item in enumerate(items)
            for name, filled in item.items()
        }
        value = [
            {name: item[name].value if name in item else None for name in names} for item in items
        ]
        return value, {field.pointer: _together(cells.values())} | cells

    def _support(self, filled: Filled) -> FieldSupport:
        evidence: list[Evidence] = [
            PageRef(self.file, filled.page).evidence(filled.box, filled.text)
        ]
        if filled.value is None:
            return FieldSupport(0.0, evidence, "quoted" if filled.text else "none", filled.review)
        is_clear = filled.is_clear and not filled.review
        return FieldSupport(
            copied_confidence(is_clear, self.pages, evidence), evidence, "quoted", filled.review
        )


def _together(cells: Iterable[FieldSupport]) -> FieldSupport:
    parts = list(cells)
    evidence = [place for part in parts for place in part.evidence]
    review = list(dict.fromkeys(reason for part in parts for reason in part.review))
    return FieldSupport(min(part.confidence for part in parts), evidence, "quoted", review)
