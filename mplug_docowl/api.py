"""Ask a document from Python, with no server."""

import asyncio
import hashlib
import os
import threading
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Self, TypeVar

from mplug_docowl.answers.service import serve
from mplug_docowl.documents.shelf import Shelf
from mplug_docowl.engine.supervisor import Supervisor
from mplug_docowl.errors import DocOwlError
from mplug_docowl.options import DEFAULT_MODEL, Options
from mplug_docowl.protocol import (
    Answer,
    Box,
    Detail,
    Done,
    Emit,
    Extraction,
    FileRef,
    Progress,
    Request,
    Task,
    Turn,
)

T = TypeVar("T")
File = str | os.PathLike[str]


def local_file(file: File, detail: Detail = "auto") -> FileRef:
    """A reference whose id is its path. Only this process's own callers may make one."""
    path = Path(file).expanduser().absolute()
    try:
        with path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise DocOwlError("file_not_found", f"{file}: {error.strerror}") from None
    return FileRef(str(path), sha256, path.name, detail)


class DocumentQA:
    """A model that loads, in a child process, at the first question. Its methods may be called from several threads.

    `options` are the command line's model flags, such as `exact=True` or `device="cpu"`.
    `on_progress` is given a short description, on another thread, as work goes on.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        on_progress: Callable[[str], object] | None = None,
        **options: Any,
    ) -> None:
        settings = Options(**options)
        self._shelf = Shelf(settings)
        self._model = Supervisor(settings.for_engine(model), settings.stall_timeout)
        self._on_progress = on_progress
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def ask(
        self,
        file: File,
        question: str = "",
        *,
        pages: str | None = None,
        detail: Detail = "auto",
        task: Task = "answer",
        region: Box | None = None,
    ) -> Answer:
        turn = Turn("user", (local_file(file, detail), question))
        answer = self._run(Request("ask", (turn,), pages=pages, task=task, region=region)).answer
        assert answer
        return answer

    def extract(
        self, file: File, schema: dict[str, Any], *, pages: str | None = None, detail: Detail = "auto"
    ) -> Extraction:
        turn = Turn("user", (local_file(file, detail),))
        extraction = self._run(Request("extract", (turn,), schema=schema, pages=pages)).extraction
        assert extraction
        return extraction

    def close(self) -> None:
        """Frees the model and ends the helper processes."""
        if not self._loop.is_closed():
            self._wait(self._model.unload())
            self._wait(self._shelf.rest())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, request: Request, emit: Emit | None = None) -> Done:
        def report(event: object) -> None:
            if self._on_progress and isinstance(event, Progress):
                self._on_progress(str(event))

        return self._wait(
            serve(request, self._model, self._shelf, lambda file: Path(file.id), emit or report)
        )

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # on Ctrl-C
