"""The boundary for ordinary blocking code: an event loop on a thread, with one model."""

import asyncio
import hashlib
import os
import threading
import weakref
from collections.abc import Coroutine, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mplug_docowl.answers.service import serve
from mplug_docowl.documents.resources import Resources
from mplug_docowl.errors import DocOwlError
from mplug_docowl.generation import ModelProfile
from mplug_docowl.options import Options
from mplug_docowl.protocol import Detail, Done, Event, FileRef, Request, as_events
from mplug_docowl.supervisor.factory import create_model
from mplug_docowl.supervisor.managed import ManagedModel

T = TypeVar("T")
File = str | os.PathLike[str]


def local_file(file: File, detail: Detail = "auto") -> FileRef:
    """A reference whose id is its path. Only a `Session` takes an id for one."""
    path = Path(file).expanduser().absolute()
    try:
        with path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise DocOwlError("file_not_found", f"{file}: {error.strerror}") from None
    return FileRef(str(path), sha256, path.name, detail)


class Session:
    """Its child processes end on `close`, when it is collected, or when the program exits."""

    def __init__(self, model: str, **options: Any) -> None:
        settings = Options(**options)
        self._resources = Resources(settings)
        self._model = create_model(model, settings)
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.close = weakref.finalize(
            self, _close, self._loop, thread, self._model, self._resources
        )

    def load(self) -> ModelProfile:
        return self._wait(self._model.load(lambda _: None))

    def stream(self, request: Request) -> Iterator[Event]:
        work = partial(serve, request, self._model, self._resources, lambda file: Path(file.id))
        events = as_events(work)

        async def advance() -> Event | None:
            return await anext(events, None)

        # If the caller leaves early, the loop's finaliser closes `events` and so cancels the work.
        while event := self._wait(advance()):
            yield event

    def run(self, request: Request) -> Done:
        *_, done = self.stream(request)
        assert isinstance(done, Done)
        return done

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if not self.close.alive:
            work.close()
            raise DocOwlError("shutting_down", "this model has been closed")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # on Ctrl-C


def _close(
    loop: asyncio.AbstractEventLoop,
    thread: threading.Thread,
    model: ManagedModel,
    resources: Resources,
) -> None:
    async def shut_down() -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await model.unload()  # not sooner: a second cancelling would cut the engine's last write
        await resources.rest()
        loop.stop()

    asyncio.run_coroutine_threadsafe(shut_down(), loop)
    if thread is not threading.current_thread():
        thread.join()
        loop.close()
