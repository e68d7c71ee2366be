"""One browser tab's document and conversation."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from controller.ui import views
from controller.ui.client import Json

T = TypeVar("T")


class Stopped(Exception):
    """The user stopped the work."""


@dataclass
class Exchange:
    question: str
    task: str
    shown: str = ""  # HTML
    result: Json | None = None


@dataclass
class Visit:
    file_id: str = ""
    num_pages: int = 1
    exchanges: list[Exchange] = field(default_factory=list)
    evidence: list[Json] = field(default_factory=list)
    # Gradio's own cancelling may repaint the last update over whatever follows it.
    _stop: asyncio.Event = field(default_factory=asyncio.Event)

    def chat(self) -> list[Json]:
        return [
            {"role": role, "content": html}
            for x in self.exchanges
            for role, html in (("user", views.text(x.question or x.task)), ("assistant", x.shown))
        ]

    def turn_to(self, number: float | None) -> tuple[str, int]:
        """The viewer, and the page number's box."""
        page = min(max(int(number or 1), 1), self.num_pages)
        viewer = views.sheet(self.file_id, page, self.evidence)
        return viewer if self.file_id else views.NO_DOCUMENT, page

    def stop(self) -> None:
        self._stop.set()
        self._stop = asyncio.Event()

    def clear(self) -> None:
        self.stop()
        self.exchanges, self.evidence = [], []

    async def until_stopped(self, work: Coroutine[Any, Any, T]) -> T:
        return await _unless(self._stop, work)

    async def stream(self, events: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        async def advance() -> T | None:
            return await anext(events, None)

        stop = self._stop
        async with aclosing(events):
            while (event := await _unless(stop, advance())) is not None:
                yield event


async def _unless(stop: asyncio.Event, work: Coroutine[Any, Any, T]) -> T:
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        stopping.cancel()
        await asyncio.gather(working, return_exceptions=True)
    if stop.is_set():
        raise Stopped
    return working.result()
