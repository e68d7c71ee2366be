"""Keeps one model available through a disposable engine process.

The request and its tokens so far live here, outside the engine. So a lazy load, an idle unload
and a crash are all met in one way: start an engine and replay.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.llm.base import Generation, ModelProfile, Render
from mplug_docowl.llm.engine_messages import Forget, Int8Failed, Ready, Report
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.llm.local.process import EngineDied, EngineProcess
from mplug_docowl.llm.managed import ManagedModel
from mplug_docowl.protocol import Done, Emit, PageRead, Progress, Token

_CRASH_LOOP_DEATHS = 3  # This many engine deaths in a row count as a crash loop.
_STABLE_UPTIME_S = 60  # An engine that lived this long was not in a crash loop.
_MAX_BACK_OFF_S = 60
_DEATHS_BEFORE_ISOLATION = (
    2  # After this many engine deaths with no new token, a prompt runs alone.
)
_MAX_DEATHS_ALONE = 3  # After this many such deaths while it runs alone, the prompt fails.
_POLL_S = 0.02

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Neighbours:
    """The callbacks through which a model shares memory with a worker's other models.

    `allowance` returns the bytes that it may use, or None if there is no limit. `make_room` tries
    to free memory, and returns whether it did.
    """

    allowance: Callable[[], int | None]
    make_room: Callable[[], Awaitable[bool]]


class LocalModel(ManagedModel):
    def __init__(
        self, options: EngineOptions, stall_timeout_s: float, neighbours: Neighbours | None = None
    ) -> None:
        super().__init__()
        self.options = options
        self._stall_timeout_s = stall_timeout_s
        self._neighbours = neighbours
        self._supervisor: asyncio.Task[None] | None = None
        # This is set while no engine is expected soon, so that callers fail at once.
        self._fails_fast = False
        self._num_failures = 0
        self._admission_lock = asyncio.Lock()
        self._num_running = 0

    def start(self) -> None:
        if self._supervisor is None:
            self.state, self.progress = "loading", Progress("loading")
            self._supervisor = asyncio.create_task(self._supervise())

    async def unload(self) -> None:
        supervisor, self._supervisor = self._supervisor, None
        self.state, self.failure, self._fails_fast = "idle", None, False
        if supervisor:
            supervisor.cancel()
            await asyncio.wait([supervisor])

    def forget(self, sha256s: Set[str]) -> None:
        if self.process:
            self.process.channel.send(Forget(frozenset(sha256s)))

    async def load(self, emit: Emit) -> ModelProfile:
        if self._fails_fast and self.failure and self.failure.code == "insufficient_memory":
            await self.unload()  # A caller is waiting, so other models may make room.
        reported = None
        while self.state != "ready" or not self.ready:
            self.start()
            if self._fails_fast and self.failure:
                raise DocOwlError(self.failure.code, self.failure.message)
            if self.progress != reported:
                emit(reported := self.progress)
            await asyncio.sleep(_POLL_S)
        return self.ready.profile

    async def generate(self, generation: Generation, render: Render, emit: Emit) -> Done:
        output: list[Token] = []
        num_deaths = num_deaths_alone = 0

        def record(event: Progress | Token | PageRead) -> None:
            nonlocal num_deaths, num_deaths_alone
            if isinstance(event, Token):
                output.append(event)
                num_deaths = num_deaths_alone = 0
            emit(event)

        while True:
            is_alone = num_deaths >= _DEATHS_BEFORE_ISOLATION
            async with self._admit(is_alone):
                await self.load(emit)
                assert self.process
                replay = replace(generation, resume=(*generation.resume, *output))
                try:
                    result = await self.process.channel.run(replay, render, record)
                except EngineDied as how:
                    num_deaths += 1
                    num_deaths_alone += is_alone
                    if num_deaths_alone >= _MAX_DEATHS_ALONE:
                        message = f"this request failed {num_deaths} times, also alone: {how}"
                        raise DocOwlError("request_crashed_engine", message) from None
                else:
                    self._num_failures = 0
                    return result

    @asynccontextmanager
    async def _admit(self, is_alone: bool) -> AsyncIterator[None]:
        """Admits a prompt. One that `is_alone` waits for the others and keeps new ones out."""
        async with self._admission_lock:
            if is_alone:
                while self._num_running:
                    await asyncio.sleep(_POLL_S)
                yield
                return
        self._num_running += 1
        try:
            yield
        finally:
            self._num_running -= 1

    async def _supervise(self) -> None:
        """Restarts the engine whenever it ends, with a back-off after repeated failures."""
        num_failed_loads = 0
        while True:
            cause, has_loaded, is_refusal = await self._run_engine()
            needs_room = cause.code == "insufficient_memory" and self.num_users
            if needs_room and self._neighbours and await self._neighbours.make_room():
                continue
            log.warning("%s: %s", self.options.model, cause)
            self._num_failures += 1
            num_failed_loads = 0 if has_loaded else num_failed_loads + 1
            self._fails_fast = is_refusal or num_failed_loads >= _CRASH_LOOP_DEATHS
            if self._fails_fast or self._num_failures >= _CRASH_LOOP_DEATHS:
                self.state, self.failure = "failed", cause
                doublings = self._num_failures - (0 if is_refusal else _CRASH_LOOP_DEATHS)
                await asyncio.sleep(min(2 ** min(doublings, 9), _MAX_BACK_OFF_S))
            self._fails_fast = False
            self.restarts += 1

    async def _run_engine(self) -> tuple[DocOwlError, bool, bool]:
        """Runs one engine until it ends.

        It returns why the engine ended, whether it had loaded, and whether it refused to load.
        """
        loaded_at: float | None = None
        reported_error: DocOwlError | None = None

        def on_report(report: Report) -> None:
            nonlocal loaded_at, reported_error
            if isinstance(report, Ready):
                loaded_at = loaded_at or time.monotonic()
                self.ready, self.state, self.failure = report, "ready", None
                self.family, self.used_at = report.profile.family, time.monotonic()
                # The next engine need not try flex attention again.
                if report.attention == "sdpa" and not report.degraded:
                    self.options = replace(self.options, attention="sdpa")
            elif isinstance(report, Progress):
                self.progress = report
            elif isinstance(report, Int8Failed):
                self.degrade(report.reason)
                self.options = replace(self.options, load_8bit=False)
            elif isinstance(report, DocOwlError):
                reported_error = report

        self.progress = Progress("loading")
        allowance = self._neighbours.allowance() if self._neighbours else None
        try:
            process = self.process = await EngineProcess.start(
                replace(self.options, max_bytes=allowance), self._stall_timeout_s
            )
        except OSError as error:
            cause = f"the engine could not be started ({describe(error)})"
            return DocOwlError("model_load_failed", cause), False, True
        try:
            await process.listen(on_report)
        except EngineDied as death:
            how = f"{death}: {reported_error}" if reported_error else str(death)
            if self.state == "ready":
                self.state = "loading"
            process.channel.fail_all(EngineDied(how))
        finally:
            if self.process is process:
                self.process = None
            await process.stop()
        if loaded_at and time.monotonic() - loaded_at > _STABLE_UPTIME_S:
            self._num_failures = 0
        if reported_error and not loaded_at:
            return reported_error, False, True
        return DocOwlError("model_load_failed", how), bool(loaded_at), False
