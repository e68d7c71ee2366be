"""One file, read on demand."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar, TypeVarTuple

from PIL.Image import Image
from pydantic import TypeAdapter

from mplug_docowl.documents.formats import dispatch
from mplug_docowl.documents.layout.margins import content_box
from mplug_docowl.documents.layout.rows import with_recognised
from mplug_docowl.documents.page import Outline, Page, PageSummary, Row
from mplug_docowl.documents.resources import Resources
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Emit, FileRef, Progress
from mplug_docowl.storage import derived_key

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
    resources: Resources
    outline: Outline = Outline(0, False)  # noqa: RUF009

    @classmethod
    async def open(cls, file: FileRef, path: Path, resources: Resources) -> Self:
        """Refuses at once what could not be read later, as far as that can be told."""
        document = cls(file, path, resources)

        async def check() -> Outline:
            outline = await document._decode(dispatch.outline)
            if not 0 < outline.num_pages <= resources.options.max_pages:
                raise DocOwlError(
                    "limit_exceeded",
                    f"{file.name}: it has {outline.num_pages} pages; the limit is "
                    f"{resources.options.max_pages} (--max-pages)",
                )
            if not outline.is_pdf:
                await document.image(1)
            return outline

        key = document._key("outline")
        document.outline = await resources.store.remember(key, check, lambda _: 0)
        return document

    async def image(
        self, number: int, budget: int = PIXEL_BUDGET, drop_alpha: bool = False
    ) -> Image:
        limit = self.resources.options.max_pixels
        return await self.resources.store.remember(
            self._key("image", number, budget, drop_alpha),
            lambda: self._decode(dispatch.render, number, budget, limit, drop_alpha),
            lambda image: 4 * image.width * image.height,
        )

    async def page(self, number: int) -> Page:
        async def read() -> Page:
            rows: tuple[Row, ...] = ()
            needs_ocr = True
            if self.outline.is_pdf:
                rows, needs_ocr = await self._decode(dispatch.read_text, number)
            image = await self.image(number)
            if needs_ocr:
                recognised = await self.resources.ocr.recognise(image)
                rows = await asyncio.to_thread(with_recognised, rows, recognised)
            return Page(image.size, await asyncio.to_thread(content_box, image, rows), rows)

        return await self.resources.store.persist(self._key("page", number), _PAGE, read)

    async def summaries(self, numbers: list[int], emit: Emit) -> dict[int, PageSummary]:
        """Each page is stored as it is done, so cancelled work is not lost."""
        summaries = await self._text_layers(numbers, emit)
        scanned = [number for number in numbers if summaries[number].needs_ocr]
        for done, number in enumerate(scanned if self.resources.ocr.variant.is_working else []):
            emit(Progress("indexing", done, len(scanned)))
            summaries[number] = replace(summaries[number], text=(await self.page(number)).text)
        return summaries

    async def _text_layers(self, numbers: list[int], emit: Emit) -> dict[int, PageSummary]:
        if not self.outline.is_pdf:
            return dict.fromkeys(numbers, PageSummary("", needs_ocr=True))
        summaries: dict[int, PageSummary] = {}

        async def read(batch: list[int]) -> None:
            compute = partial(self._decode, dispatch.summarise, batch)
            found = await self.resources.store.persist(
                self._key("text", batch), _SUMMARIES, compute
            )
            summaries.update(zip(batch, found, strict=True))
            emit(Progress("indexing", len(summaries), len(numbers)))

        for start in range(0, len(numbers), _PAGES_PER_BATCH):
            await read(numbers[start : start + _PAGES_PER_BATCH])
        return summaries

    def _key(self, *parts: object) -> str:
        return derived_key([self.file.sha256], *parts)

    async def _decode(self, function: Callable[[Path, *Arguments], T], *arguments: *Arguments) -> T:
        try:
            return await self.resources.decoders.call(function, self.path, *arguments)
        except DocOwlError as error:
            raise DocOwlError(error.code, f"{self.file.name}: {error}") from None
