"""Gives one request access to its model and its documents."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from PIL.Image import Image

from mplug_docowl.config import Options
from mplug_docowl.document.document import Document
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.document.resources import NUM_DECODERS, Resources
from mplug_docowl.document.structure import Box, Page
from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.base import Generation, Message, Model, ModelProfile, Picture
from mplug_docowl.protocol import (
    Done,
    Emit,
    FileRef,
    PageRead,
    Progress,
    Request,
    Token,
    Turn,
    Usage,
)
from mplug_docowl.qa.page_prompt import TEXT_CHARS, PagePrompt, build_page_prompt
from mplug_docowl.retrieval.ranking import PageRanking, Ranker
from mplug_docowl.system.concurrency import map_concurrently
from mplug_docowl.system.storage import derived_key

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Inquiry:
    request: Request
    resources: Resources
    model: Model
    documents: dict[FileRef, Document]
    selected: list[PageRef]  # These are the pages that the request allows, file by file.
    emit: Emit
    usage: Usage = field(default_factory=Usage)
    pages_read: dict[PageRef, None] = field(default_factory=dict)  # This is an ordered set.
    profile: ModelProfile = field(init=False)  # `load_model` sets this.

    @property
    def options(self) -> Options:
        return self.resources.options

    @property
    def locale(self) -> str | None:
        return self.request.locale or self.options.locale

    @property
    def may_copy(self) -> bool:
        """Tells whether answers may come from parsed text, and not only from the model."""
        return not self.options.exact and all(x.detail != "original" for x in self.documents)

    async def load_model(self) -> None:
        if hasattr(self, "profile"):
            return
        self.profile = await self.model.load(self.emit)
        for file in self.documents:
            if not self.profile.tiling.honours(file.detail):
                reason = f"this model has no `detail: {file.detail}`; using `auto` in its place"
                self.model.degrade(reason)

    async def is_model_trusted(self) -> bool:
        """Tells whether the model reads better than the reader. Only an unknown one is loaded."""
        if not self.model.is_known_to_be_small:
            await self.load_model()
        return not self.model.is_known_to_be_small and self.profile.trust == "high"

    async def page(self, ref: PageRef) -> Page:
        return await self.documents[ref.file].page(ref.number)

    async def pages(self, refs: Sequence[PageRef]) -> dict[PageRef, Page]:
        return dict(zip(refs, await map_concurrently(self.page, refs, NUM_DECODERS), strict=True))

    async def in_batches(self, ask: Callable[[T], Awaitable[R]], items: Sequence[T]) -> list[R]:
        """Runs prompts about one page, concurrently if the model caches the page's image."""
        at_once = self.options.max_batch if self.profile.caches_pictures else 1
        return await map_concurrently(ask, items, at_once)

    async def rank(self, pages: list[PageRef], question: str) -> PageRanking:
        """Orders pages by how likely each is to hold the answer. The index is cached."""
        if len(pages) == 1:
            return PageRanking(pages)
        numbers = by_file(pages)

        async def build() -> Ranker:
            documents = {file: self.documents[file] for file in numbers}
            summaries = {f: await d.summaries(numbers[f], self.emit) for f, d in documents.items()}
            num_pages = {file: document.outline.num_pages for file, document in documents.items()}
            return await asyncio.to_thread(Ranker, summaries, num_pages)

        key = derived_key((file.sha256 for file in numbers), "ranker", numbers)
        if self.resources.store.is_computing(key):
            # Another request is building the index. Sharing its pages gives this one progress too.
            for file in numbers:
                await self.documents[file].summaries(numbers[file], self.emit)
        ranker = await self.resources.store.remember(key, build, lambda made: made.num_bytes)
        return await asyncio.to_thread(ranker.rank, question)

    async def generate(
        self,
        turns: Sequence[Turn],
        pages: Sequence[PageRef],
        question: str,
        *,
        stream: bool = False,
        max_tokens: int | None = None,
        schema: dict[str, Any] | None = None,
        region: Box | None = None,
        seeks_words: bool = False,
    ) -> tuple[Done, list[Token]]:
        """Prompts the model with each page in its file's place in the turns.

        Only one generation of a request may `stream`. The page text that we added is shortened
        before a prompt is called too long.
        """
        tokens = list(self.request.resume) if stream else []
        sampling = self.request.sampling
        if max_tokens is not None:
            sampling = replace(sampling, max_tokens=max_tokens)

        def on_event(event: Progress | Token | PageRead) -> None:
            if isinstance(event, Token):
                tokens.append(event)
            if stream or isinstance(event, Progress):
                self.emit(event)

        async def render(key: str) -> Image:
            return await next(s for s in page_prompts.values() if s.picture.key == key).render()

        if self.profile.takes_page_text and not self.options.exact:
            turns = list(map(_files_first, turns))
        max_chars = TEXT_CHARS
        while True:
            page_prompts = await self._page_prompts(pages, question, max_chars, region, seeks_words)
            generation = Generation(
                _messages(turns, page_prompts),
                sampling,
                schema,
                tuple(tokens),
                count_only=self.request.kind == "count",
                is_streamed=stream,
            )
            self._check_pictures(len(generation.pictures))
            try:
                done = await self.model.generate(generation, render, on_event)
            except DocOwlError as error:
                longest = max((len(picture.text) for picture in generation.pictures), default=0)
                if error.code != "context_length_exceeded" or not longest:
                    raise
                max_chars = min(max_chars, longest) // 2
            else:
                self.usage += done.usage
                return done, tokens

    async def _page_prompts(
        self,
        pages: Sequence[PageRef],
        question: str,
        max_chars: int,
        region: Box | None,
        seeks_words: bool,
    ) -> dict[PageRef, PagePrompt]:
        page_prompts = {}
        for page in pages:
            self.emit(Progress("reading"))
            self.pages_read[page] = None
            page_prompts[page] = await build_page_prompt(
                self.documents[page.file],
                page.number,
                self.profile,
                question,
                max_chars,
                region,
                seeks_words,
            )
        return page_prompts

    def _check_pictures(self, count: int) -> None:
        if (limit := self.profile.max_pictures) is not None and count > limit:
            raise DocOwlError(
                "limit_exceeded",
                f"the request has {count} pictures, and this model takes {limit} in a conversation",
            )


def by_file(pages: Iterable[PageRef]) -> dict[FileRef, list[int]]:
    numbers: dict[FileRef, list[int]] = {}
    for page in pages:
        numbers.setdefault(page.file, []).append(page.number)
    return numbers


def _files_first(turn: Turn) -> Turn:
    """Moves a turn's files before its text, so that a page stays cached for the next question.

    Several texts may each refer to the picture beside them, so their order is kept.
    """
    if turn.role == "raw" or sum(isinstance(part, str) for part in turn.parts) != 1:
        return turn
    return replace(turn, parts=tuple(sorted(turn.parts, key=lambda part: isinstance(part, str))))


def _messages(
    turns: Sequence[Turn], page_prompts: dict[PageRef, PagePrompt]
) -> tuple[Message, ...]:
    messages = []
    for turn in turns:
        parts: list[str | Picture] = []
        for part in turn.parts:
            if isinstance(part, str):
                parts.append(part)
            else:
                parts += (s.picture for page, s in page_prompts.items() if page.file == part)
        if turn is turns[-1] and turn.role == "user" and isinstance(parts[-1], str):
            parts[-1] = "".join(s.reminder for s in page_prompts.values()) + parts[-1]
        messages.append(Message(turn.role, tuple(parts)))
    return tuple(messages)
