"""Ask a document from Python, with no server."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

from mplug_docowl.documents.parsing import assemble
from mplug_docowl.options import DEFAULT_MODEL
from mplug_docowl.parsed import Parsed
from mplug_docowl.protocol import (
    Answer,
    Box,
    Detail,
    Done,
    Event,
    Extraction,
    FileRef,
    PageRead,
    Progress,
    Request,
    Task,
    Turn,
)
from mplug_docowl.session import File, Session, local_file


class DocumentQA:
    """A model that loads, in a child process, at the first question. Threads may share it.

    `options` are the command line's model flags, such as `exact=True` or `device="cpu"`.
    A call's `locale`, such as `de_DE`, takes the place of that option.
    `on_progress` is given a short description as work goes on. Failures raise `DocOwlError`.
    """

    def __init__(
        self,
        model: File = DEFAULT_MODEL,
        *,
        on_progress: Callable[[str], object] | None = None,
        **options: Any,
    ) -> None:
        self._session = Session(str(model), **options)
        self._on_progress = on_progress

    def ask(
        self,
        file: File,
        question: str = "",
        *,
        pages: str | None = None,
        detail: Detail = "auto",
        task: Task = "answer",
        region: Box | None = None,
        locale: str | None = None,
    ) -> Answer:
        turn = Turn("user", (local_file(file, detail), question))
        request = Request("ask", (turn,), pages=pages, task=task, region=region, locale=locale)
        answer = self._run(request).answer
        assert answer
        return answer

    def extract(
        self,
        file: File | FileRef,
        schema: dict[str, Any],
        *,
        pages: str | None = None,
        detail: Detail = "auto",
        locale: str | None = None,
    ) -> Extraction:
        """A caller that has hashed the file with `local_file` may pass that, to spare a read."""
        ref = (
            replace(file, detail=detail) if isinstance(file, FileRef) else local_file(file, detail)
        )
        turn = Turn("user", (ref,))
        request = Request("extract", (turn,), schema=schema, pages=pages, locale=locale)
        extraction = self._run(request).extraction
        assert extraction
        return extraction

    def parse(self, file: File, *, pages: str | None = None) -> Parsed:
        """The file's structure. It needs no model."""
        request = Request("parse", (Turn("user", (local_file(file),)),), pages=pages)
        return assemble(x.page for x in self._events(request) if isinstance(x, PageRead))

    def close(self) -> None:
        """Frees the model and ends the child processes."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, request: Request) -> Done:
        *_, done = self._events(request)
        assert isinstance(done, Done)
        return done

    def _events(self, request: Request) -> Iterator[Event]:
        for event in self._session.stream(request):
            if self._on_progress and isinstance(event, Progress):
                self._on_progress(str(event))
            yield event
