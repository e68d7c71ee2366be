"""Runs the engine's main loop, which loads a model and serves commands until told to stop."""

import logging
import queue
import time
from collections.abc import Callable, Set
from functools import partial
from typing import Protocol

import torch

from mplug_docowl.engine.generation_job import GenerationJob
from mplug_docowl.engine.native_runner import NativeRunner
from mplug_docowl.engine.transformers_runner import TransformersRunner
from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.llm.base import Generation, ModelProfile
from mplug_docowl.llm.engine_messages import (
    Cancel,
    Command,
    EngineReply,
    Forget,
    Int8Failed,
    Outcome,
    Pixels,
    Pulse,
    Ready,
    Report,
)
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.modeling import loader
from mplug_docowl.modeling.checkpoint import Checkpoint
from mplug_docowl.modeling.compiler import KernelFailure
from mplug_docowl.modeling.import_checks import probe_flex_import
from mplug_docowl.modeling.transformers_family import TransformersFamily
from mplug_docowl.modeling.vocabulary import Vocabulary
from mplug_docowl.protocol import Progress
from mplug_docowl.system import heap
from mplug_docowl.system.hub import find_model
from mplug_docowl.system.storage import DiskCache

_PULSE_S = 0.25

log = logging.getLogger(__name__)


class Runner(Protocol):
    """Computes the jobs of one loaded model, a step at a time."""

    profile: ModelProfile
    vocabulary: Vocabulary

    @property
    def has_work(self) -> bool: ...

    def add(self, job: GenerationJob) -> None: ...

    def step(self) -> None: ...

    def forget(self, sha256s: Set[str]) -> None: ...

    def close(self) -> None: ...


class Engine:
    """Serves one model. `run` occupies one thread, and `post` may be called from any other."""

    def __init__(self, options: EngineOptions, report: Callable[[Report], None]) -> None:
        self._options = options
        self._report = report
        self._inbox: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._jobs: dict[str, GenerationJob] = {}
        self._disk = DiskCache(options.cache_dir / "pages", options.disk_cache_mb << 20)
        self._fallbacks: list[str] = []
        self._announced: Ready | None = None
        self._pulsed_at = 0.0

    def post(self, command: Command | None) -> None:
        """Queues a command for the engine's thread. None ends the run."""
        if isinstance(command, Cancel) and (job := self._jobs.get(command.id)):
            # The job is marked at once, since the runner may be inside a long call.
            job.is_over = True
        self._inbox.put(command)

    @torch.inference_mode()
    def run(self) -> None:
        """Loads the model and serves commands.

        Any fault is reported and ends the run, because the parent can start another engine.
        """
        try:
            runner = self._load()
            heap.trim()
            while self._take_commands(runner):
                runner.step()
                self._jobs = {id_: job for id_, job in self._jobs.items() if not job.is_over}
            runner.close()
        except KernelFailure as error:
            self._report(Int8Failed(f"the int8 kernel failed ({describe(error)}); using floats"))
        except DocOwlError as error:
            self._report(error)
        except Exception as error:
            log.exception("the engine failed")
            self._report(DocOwlError("model_load_failed", describe(error)))

    def _load(self) -> Runner:
        options = self._options
        folder = find_model(
            options.model,
            lambda *counts: self._pulse(Progress("downloading", *counts)),
            options.revision,
            self._fall_back,
        )
        checkpoint = Checkpoint(folder)
        may_use_flex = options.attention in ("auto", "flex")
        flex_problem = probe_flex_import() if may_use_flex else lambda: None
        runtime = self._runtime = loader.choose_runtime(options, self._fall_back, self._pulse)
        is_native = options.backend == "auto" and loader.native_family(checkpoint)
        if options.backend != "native" and not is_native:
            loader.settle_attention(runtime, options, flex_problem())
            return TransformersRunner(
                TransformersFamily(checkpoint, options, runtime, self._fall_back)
            )
        family = loader.load_family(
            checkpoint, options, runtime, self._fall_back, self._pulse, owns_process=True
        )
        loader.settle_attention(runtime, options, flex_problem())
        self._runtime = family.decoder.runtime
        fingerprint = loader.fingerprint(checkpoint, options, self._runtime.precision)
        return NativeRunner(family, options, self._disk, fingerprint, self._fall_back)

    def _take_commands(self, runner: Runner) -> bool:
        """Takes all waiting commands, and waits for one while there is nothing else to do."""
        is_trimmed = False
        while True:
            self._announce(runner)
            self._pulse()
            try:
                command = self._inbox.get(block=not runner.has_work, timeout=_PULSE_S)
            except queue.Empty:
                if runner.has_work:
                    return True
                if not is_trimmed:
                    heap.trim()
                    is_trimmed = True
            else:
                if command is None:
                    return False
                self._dispatch(command, runner)

    def _dispatch(self, command: Command, runner: Runner) -> None:
        if isinstance(command, Forget):
            runner.forget(command.sha256s)
            self._disk.forget(command.sha256s)
            return
        if isinstance(command, Generation):
            send = partial(self._reply, command.id)
            self._jobs[command.id] = GenerationJob(command, runner.vocabulary, send)
        if (job := self._jobs.get(command.id)) is None:
            return
        if isinstance(command, Cancel):
            job.is_over = True
        elif isinstance(command, Pixels):
            job.images[command.key] = command.image
            job.awaited.discard(command.key)
        try:
            if not job.awaited and not job.is_over:
                runner.add(job)
        except DocOwlError as error:
            job.fail(error)
        except Exception as error:  # No shared state has been touched yet.
            log.exception("a prompt could not be built")
            job.fail(DocOwlError("internal_error", describe(error)))
        if job.is_over:
            del self._jobs[command.id]

    def _reply(self, job_id: str, outcome: Outcome) -> None:
        self._report(EngineReply(job_id, outcome))

    def _pulse(self, report: Report | None = None) -> None:
        """Sends a heartbeat, or `report` in its place, at most once every `_PULSE_S`."""
        if (now := time.monotonic()) - self._pulsed_at >= _PULSE_S:
            self._pulsed_at = now
            self._report(report or Pulse())

    def _fall_back(self, reason: str) -> None:
        log.warning("%s", reason)
        self._fallbacks.append(reason)

    def _announce(self, runner: Runner) -> None:
        """Sends `Ready` if it differs from the last one that was sent."""
        precision = self._runtime.precision
        ready = Ready(
            runner.profile,
            self._runtime.attention.name,
            str(precision.device),
            str(precision.dtype).removeprefix("torch."),
            precision.int8.name if precision.int8 else None,
            tuple(filter(None, [*self._fallbacks, self._disk.problem])),
        )
        if ready != self._announced:
            self._announced = ready
            self._report(ready)
