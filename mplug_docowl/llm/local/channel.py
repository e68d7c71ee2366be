"""Routes an engine's replies to the prompts that wait for them, in the parent process."""

import asyncio
from collections.abc import Callable

from mplug_docowl.llm.base import Generation, Render
from mplug_docowl.llm.engine_messages import (
    Cancel,
    Command,
    EngineReply,
    NeedPixels,
    Outcome,
    Pixels,
)
from mplug_docowl.protocol import Done, Emit


class EngineChannel:
    def __init__(self, send: Callable[[Command], None]) -> None:
        self.send = send
        # Each queue holds at most one answer's tokens.
        self._streams: dict[str, asyncio.Queue[Outcome | Exception]] = {}
        self._failure: Exception | None = None

    def deliver(self, reply: EngineReply) -> None:
        if stream := self._streams.get(reply.id):
            stream.put_nowait(reply.outcome)

    def fail_all(self, error: Exception) -> None:
        """Makes every present and future stream raise `error`, after the events it already has."""
        self._failure = self._failure or error
        for stream in self._streams.values():
            stream.put_nowait(self._failure)

    async def run(self, prompt: Generation, render: Render, emit: Emit) -> Done:
        if self._failure:
            raise self._failure
        stream = self._streams[prompt.id] = asyncio.Queue()
        try:
            self.send(prompt)
            while not isinstance(outcome := await stream.get(), Done):
                if isinstance(outcome, Exception):
                    raise outcome
                if isinstance(outcome, NeedPixels):
                    self.send(Pixels(prompt.id, outcome.key, await render(outcome.key)))
                else:
                    emit(outcome)
            return outcome
        finally:
            del self._streams[prompt.id]
            self.send(Cancel(prompt.id))
