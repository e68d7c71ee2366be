"""The caller's end of an engine: sorts its replies by generation. It needs no torch."""

import asyncio
from collections.abc import Awaitable, Callable

from PIL.Image import Image

from mplug_docowl.engine.messages import (
    Cancel,
    Command,
    Generation,
    NeedPixels,
    Outcome,
    Pixels,
    Reply,
)
from mplug_docowl.protocol import Done, Emit

Render = Callable[[str], Awaitable[Image]]
"""Gives the pixels of the picture with this key."""


class Link:
    def __init__(self, send: Callable[[Command], None]) -> None:
        self._send = send
        # Each holds at most one answer's tokens.
        self._streams: dict[str, asyncio.Queue[Outcome | Exception]] = {}
        self._failure: Exception | None = None

    def deliver(self, reply: Reply) -> None:
        if stream := self._streams.get(reply.id):
            stream.put_nowait(reply.outcome)

    def sever(self, error: Exception) -> None:
        """Every stream, now and later, raises `error` after the events that it already has."""
        self._failure = self._failure or error
        for stream in self._streams.values():
            stream.put_nowait(self._failure)

    async def generate(self, generation: Generation, render: Render, emit: Emit) -> Done:
        if self._failure:
            raise self._failure
        stream = self._streams[generation.id] = asyncio.Queue()
        try:
            self._send(generation)
            while not isinstance(outcome := await stream.get(), Done):
                if isinstance(outcome, Exception):
                    raise outcome
                if isinstance(outcome, NeedPixels):
                    self._send(Pixels(generation.id, outcome.key, await render(outcome.key)))
                else:
                    emit(outcome)
            return outcome
        finally:
            del self._streams[generation.id]
            self._send(Cancel(generation.id))
