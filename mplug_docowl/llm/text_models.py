"""Runs the text models in a process of their own. Without them, questions still get an answer."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.text_messages import Bounds, Judgement, Passage, TextCheckpoint
from mplug_docowl.protocol import Emit, Progress
from mplug_docowl.system.hub import bytes_fetched, find_model
from mplug_docowl.system.sandbox import Sandbox, SandboxRole

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_RETRY_AFTER_S, _DOWNLOAD_TIMEOUT_S = 60, 1800
_INFERENCE_ROLE = SandboxRole("text", "model_load_failed", is_slow_to_start=True)
_DOWNLOAD_ROLE = SandboxRole("fetch", "model_load_failed", is_slow_to_start=True)

log = logging.getLogger(__name__)


class NoTextModel(Exception):
    """The text model is turned off or has failed."""


def _ignore_event(_event: object) -> None:
    pass


def _folder(name: str) -> Path:
    return find_model(name, lambda done, total: None)


def _judge(checkpoint: TextCheckpoint, question: str, passages: list[Passage]) -> list[Judgement]:
    """Runs in the text models' process, as `_span_bounds` does."""
    from mplug_docowl.modeling.text.reader import load_reranker

    return load_reranker(checkpoint).judge(question, passages)


def _span_bounds(checkpoint: TextCheckpoint, question: str, texts: Sequence[str]) -> list[Bounds]:
    from mplug_docowl.modeling.text.heads import span_bounds

    return span_bounds(checkpoint, question, texts)


class TextModels:
    """Fetches and loads each model at its first use. A name of None turns that model off.

    A call to a model that is off, or that has failed, raises `NoTextModel`.
    """

    def __init__(
        self,
        reader_model: str | None,
        rerank_model: str | None,
        span_model: str | None,
        timeout_s: float,
        is_int8: bool,
        cache_dir: Path,
    ) -> None:
        self._reader_model = reader_model
        self._rerank_model, self._span_model = rerank_model, span_model
        self._is_int8, self._cache_dir = is_int8, cache_dir
        self._sandbox = Sandbox(_INFERENCE_ROLE, 1, timeout_s)
        self._fetcher = Sandbox(_DOWNLOAD_ROLE, 1, _DOWNLOAD_TIMEOUT_S)
        self._folders: dict[str, Path] = {}
        self._emit: Emit = _ignore_event
        self._fetch_lock = asyncio.Lock()
        # Each failed model has the time of its next try and the reason for its failure.
        self._failures: dict[str, tuple[float, str]] = {}

    @property
    def problems(self) -> list[str]:
        return [problem for _, problem in self._failures.values()]

    @property
    def has_reader(self) -> bool:
        return self._is_available(self._reader_model)

    @property
    def has_span_model(self) -> bool:
        return self._is_available(self._span_model)

    def reporting(self, emit: Emit) -> "TextModels":
        """Returns a view of the same models that tells one request of their downloads."""
        view = copy(self)
        view._emit = emit
        return view

    async def read(
        self, function: Callable[[TextCheckpoint, *Arguments], T], *arguments: *Arguments
    ) -> T:
        """Runs a function of the reader's checkpoint in the models' process."""
        return await self._call(self._reader_model, function, *arguments)

    async def judge(self, question: str, passages: list[Passage]) -> list[Judgement]:
        return await self._call(self._rerank_model, _judge, question, passages) if passages else []

    async def span_bounds(self, question: str, texts: Sequence[str]) -> list[Bounds]:
        return await self._call(self._span_model, _span_bounds, question, texts) if texts else []

    async def rest(self) -> None:
        """Ends the idle child processes, to give their memory back."""
        await self._sandbox.rest()
        await self._fetcher.rest()

    def _is_available(self, name: str | None) -> bool:
        return name is not None and time.monotonic() >= self._failures.get(name, (0, ""))[0]

    async def _call(
        self,
        name: str | None,
        function: Callable[[TextCheckpoint, *Arguments], T],
        *arguments: *Arguments,
    ) -> T:
        if name is None or not self._is_available(name):
            raise NoTextModel
        try:
            folder = self._folders.get(name) or await self._fetch(name, self._emit)
            checkpoint = TextCheckpoint(folder, self._is_int8, self._cache_dir)
            result = await self._sandbox.call(function, checkpoint, *arguments)
        except DocOwlError as error:
            is_reader = name == self._reader_model
            effect = "the vision model answers alone" if is_reader else "answers are poorer"
            problem = f"the text model {name} failed ({error}); {effect}"
            if name not in self._failures:
                log.warning("%s", problem)
            self._failures[name] = time.monotonic() + _RETRY_AFTER_S, problem
            self._folders.pop(name, None)
            await self.rest()  # Only a new process clears a half-failed import.
            raise NoTextModel from None
        self._failures.pop(name, None)
        return result

    async def _fetch(self, name: str, emit: Emit) -> Path:
        reporter = asyncio.create_task(_report_download(name, emit))
        try:
            async with self._fetch_lock:
                if name not in self._folders:
                    self._folders[name] = await self._fetcher.call(_folder, name)
                    await self._fetcher.rest()
                return self._folders[name]
        finally:
            reporter.cancel()
            emit(Progress("reading"))


async def _report_download(name: str, emit: Emit) -> None:
    before = await asyncio.to_thread(bytes_fetched, name)
    while True:
        await asyncio.sleep(0.25)
        if (now := await asyncio.to_thread(bytes_fetched, name)) > before:
            emit(Progress("downloading", before := now))
