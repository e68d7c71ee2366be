"""One request's access to its model and its documents."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from PIL.Image import Image

from mplug_docowl.answers.presenting import TEXT_CHARS, Shown, present
from mplug_docowl.documents.document import Document
from mplug_docowl.documents.ranking import Ranking
from mplug_docowl.documents.references import select_pages
from mplug_docowl.engine.messages import Generation, Message, Picture, Traits
from mplug_docowl.engine.supervisor import Supervisor
from mplug_docowl.errors import DocOwlError
from mplug_docowl.options import Options
from mplug_docowl.protocol import Box, Done, Emit, FileRef, Progress, Request, Token, Turn, Usage


@dataclass
class Reader:
    request: Request
    options: Options
    model: Supervisor
    traits: Traits
    documents: dict[FileRef, Document]
    emit: Emit
    usage: Usage = field(default_factory=Usage)
    pages_read: dict[str, list[int]] = field(default_factory=dict)

    def selected_pages(self, file: FileRef) -> list[int]:
        return select_pages(self.request.pages, self.documents[file].outline.num_pages)

    async def rank(self, file: FileRef, question: str) -> Ranking:
        numbers = self.selected_pages(file)
        if len(numbers) == 1:
            return Ranking(numbers)
        return (await self.documents[file].ranker(numbers, self.emit)).rank(question)

    async def generate(
        self,
        turns: Sequence[Turn],
        pages: dict[FileRef, list[int]],
        question: str,
        *,
        stream: bool = False,
        max_tokens: int | None = None,
        schema: dict[str, Any] | None = None,
        region: Box | None = None,
    ) -> tuple[Done, list[Token]]:
        """Shows each file's `pages` in its place. Only one generation of a request may `stream`.

        Text that we added ourselves is shortened before a prompt is called too long.
        """
        tokens = list(self.request.resume) if stream else []
        sampling = self.request.sampling
        if max_tokens is not None:
            sampling = replace(sampling, max_tokens=max_tokens)

        def on_event(event: Progress | Token) -> None:
            if isinstance(event, Token):
                tokens.append(event)
            if stream or isinstance(event, Progress):
                self.emit(event)

        async def render(key: str) -> Image:
            return await next(s for v in shown.values() for s in v if s.picture.key == key).render()

        if self.traits.is_tunable and not self.options.exact:
            turns = list(map(_files_first, turns))
        max_chars = TEXT_CHARS
        while True:
            shown = await self._present(pages, question, max_chars, region)
            generation = Generation(
                secrets.token_hex(8),
                _messages(turns, shown),
                sampling,
                schema,
                tuple(token.id for token in tokens),
                count_only=self.request.kind == "count",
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

    async def _present(
        self, pages: dict[FileRef, list[int]], question: str, max_chars: int, region: Box | None
    ) -> dict[FileRef, list[Shown]]:
        shown: dict[FileRef, list[Shown]] = {file: [] for file in pages}
        for file, numbers in pages.items():
            read = self.pages_read.setdefault(file.id, [])
            read += (number for number in numbers if number not in read)
            for number in numbers:
                self.emit(Progress("reading"))
                document = self.documents[file]
                shown[file].append(
                    await present(document, number, self.traits, question, max_chars, region)
                )
        return shown

    def _check_pictures(self, count: int) -> None:
        if (limit := self.traits.max_pictures) is not None and count > limit:
            raise DocOwlError(
                "limit_exceeded",
                f"the request has {count} pictures, and this model reads {limit} in a conversation",
            )


def _files_first(turn: Turn) -> Turn:
    """A page that comes before its question is cached for the next one.

    Several texts may each refer to the picture beside them, so their order is kept.
    """
    if turn.role == "raw" or sum(isinstance(part, str) for part in turn.parts) != 1:
        return turn
    return replace(turn, parts=tuple(sorted(turn.parts, key=lambda part: isinstance(part, str))))


def _messages(turns: Sequence[Turn], shown: dict[FileRef, list[Shown]]) -> tuple[Message, ...]:
    messages = []
    for turn in turns:
        parts: list[str | Picture] = []
        for part in turn.parts:
            parts += [part] if isinstance(part, str) else [view.picture for view in shown[part]]
        if turn is turns[-1] and turn.role == "user" and isinstance(parts[-1], str):
            parts[-1] = "".join(v.reminder for views in shown.values() for v in views) + parts[-1]
        messages.append(Message(turn.role, tuple(parts)))
    return tuple(messages)
