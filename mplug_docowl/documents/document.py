"""One file, read on demand."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar, TypeVarTuple

from PIL.Image import Image
from pydantic import TypeAdapter

from mplug_docowl.documents import decoding
from mplug_docowl.documents.margins import content_box
from mplug_docowl.documents.page import Line, Outline, Page, PageSummary, Row, rows_by_position
from mplug_docowl.documents.ranking import Ranker
from mplug_docowl.documents.shelf import Shelf
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Emit, FileRef, Progress

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

PIXEL_BUDGET = 6_000_000
_PAGES_PER_BATCH = 50
_PAGE = TypeAdapter(Page)
_SUMMARIES = TypeAdapter(list[PageSummary])


@dataclass
class Document:
    file: FileRef
    path: Path
    shelf: Shelf
    outline: Outline = Outline(0, False)  # noqa: RUF009

    @classmethod
    async def open(cls, file: FileRef, path: Path, shelf: Shelf) -> Self:
        """Refuses at once what could not be read later, as far as that can be told."""
        document = cls(file, path, shelf)

        async def check() -> Outline:
            outline = await document._decode(decoding.outline)
            if not 0 < outline.num_pages <= shelf.options.max_pages:
                raise DocOwlError(
                    "limit_exceeded",
                    f"{file.name}: it has {outline.num_pages} pages; the limit is "
                    f"{shelf.options.max_pages} (--max-pages)",
                )
            if not outline.is_pdf:
                await document.image(1)
            return outline

        document.outline = await shelf.remember(("outline", file.sha256), check, lambda _: 0)
        return document

    async def image(
        self, number: int, budget: int = PIXEL_BUDGET, drop_alpha: bool = False
    ) -> Image:
        limit = self.shelf.options.max_pixels
        return await self.shelf.remember(
            ("image", self.file.sha256, number, budget, drop_alpha),
            lambda: self._decode(decoding.render, number, budget, limit, drop_alpha),
            lambda image: 4 * image.width * image.height,
        )

    async def page(self, number: int) -> Page:
        async def read() -> Page:
            rows: tuple[Row, ...] = ()
            needs_ocr = True
            if self.outline.is_pdf:
                rows, needs_ocr = await self._decode(decoding.read_text, number)
            image = await self.image(number)
            if needs_ocr:
                rows = _merged(rows, await self.shelf.recognise(image))
            return Page(image.size, await asyncio.to_thread(content_box, image, rows), rows)

        return await self.shelf.store(("page", self.file.sha256, number), _PAGE, read)

    async def ranker(self, numbers: list[int], emit: Emit) -> Ranker:
        """Each page is stored as it is done, so cancelled work is not lost."""

        async def build() -> Ranker:
            summaries = await self._summaries(numbers, emit)
            scanned = [number for number in numbers if summaries[number].needs_ocr]
            for done, number in enumerate(scanned if self.shelf.may_have_ocr else []):
                emit(Progress("indexing", done, len(scanned)))
                summaries[number] = replace(summaries[number], text=(await self.page(number)).text)
            pages = {number: summaries[number] for number in numbers}
            return await asyncio.to_thread(Ranker, pages, self.outline.num_pages)

        key = ("ranker", self.file.sha256, numbers)
        return await self.shelf.remember(key, build, lambda ranker: ranker.num_bytes)

    async def _summaries(self, numbers: list[int], emit: Emit) -> dict[int, PageSummary]:
        if not self.outline.is_pdf:
            return dict.fromkeys(numbers, PageSummary("", needs_ocr=True))
        summaries: dict[int, PageSummary] = {}

        async def read(batch: list[int]) -> None:
            compute = partial(self._decode, decoding.summarise, batch)
            found = await self.shelf.store(("text", self.file.sha256, batch), _SUMMARIES, compute)
            summaries.update(zip(batch, found, strict=True))
            emit(Progress("indexing", len(summaries), len(numbers)))

        for start in range(0, len(numbers), _PAGES_PER_BATCH):
            await read(numbers[start : start + _PAGES_PER_BATCH])
        return summaries

    async def _decode(self, function: Callable[[Path, *Arguments], T], *arguments: *Arguments) -> T:
        try:
            return await self.shelf.decoder.call(function, self.path, *arguments)
        except DocOwlError as error:
            raise DocOwlError(error.code, f"{self.file.name}: {error}") from None


def _merged(rows: tuple[Row, ...], recognised: list[Line]) -> tuple[Row, ...]:
    """The text layer, then what only OCR saw."""
    known = [line for row in rows for line in row]

    def is_known(line: Line) -> bool:
        left, top, right, bottom = line.box
        covered = sum(
            max(0, min(right, other.box[2]) - max(left, other.box[0]))
            for other in known
            if top < other.middle < bottom
        )
        return covered > 0.4 * (right - left)

    return rows + rows_by_position(line for line in recognised if not is_known(line))
