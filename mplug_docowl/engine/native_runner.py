"""Runs the steps that the scheduler chooses on a natively implemented model."""

import logging
from collections.abc import Callable, Set

import torch
from torch import Tensor

from mplug_docowl.engine.decode import DecodeStep, accept_token
from mplug_docowl.engine.generation_job import GenerationJob
from mplug_docowl.engine.image_cache import ImageCache
from mplug_docowl.engine.prefix_cache import PrefixCache
from mplug_docowl.engine.scheduler import LARGE_STEP, SMALL_STEP, Scheduler
from mplug_docowl.engine.sequence import Sequence
from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.modeling.family import Family
from mplug_docowl.modeling.memory import free_bytes, is_out_of_memory
from mplug_docowl.protocol import Progress
from mplug_docowl.system import heap
from mplug_docowl.system.storage import DiskCache

# These are the prefix cache's default sizes. Older pages come back from the disk cache, so more are
# kept in memory when there is none.
_CACHED_POSITIONS, _CACHED_WITHOUT_DISK = 2000, 8000

log = logging.getLogger(__name__)


class NativeRunner:
    def __init__(
        self,
        family: Family,
        options: EngineOptions,
        disk: DiskCache,
        fingerprint: str,
        on_fallback: Callable[[str], None],
    ) -> None:
        self.profile = family.profile
        self.vocabulary = family.vocabulary
        self._family = family
        decoder = self._decoder = family.decoder
        self._device = decoder.runtime.precision.device
        num_cached = _CACHED_POSITIONS if options.disk_cache_mb else _CACHED_WITHOUT_DISK
        max_bytes = num_cached * decoder.cache_bytes_per_position
        if options.memory_cache_mb is not None:
            max_bytes = options.memory_cache_mb << 20
        elif self._device.type == "cuda":  # On a GPU, the disk is slower than another prefill.
            max_bytes = max(max_bytes, free_bytes(self._device) // 8)
        self._image_cache = ImageCache(family, disk, fingerprint)
        self._prefix_cache = PrefixCache(decoder, disk, fingerprint, max_bytes)
        self._decode = DecodeStep(decoder, options.speculate, on_fallback)
        step_size = SMALL_STEP if self._device.type == "cpu" else LARGE_STEP
        self._scheduler = Scheduler(options.max_batch, step_size, self._can_allocate)

    @property
    def has_work(self) -> bool:
        return bool(self._scheduler.sequences)

    def add(self, job: GenerationJob) -> None:
        """Hands a job to the scheduler, or asks for the pixels that it lacks.

        In the second case it must be called again once they have arrived.
        """
        pictures, cache = {p.key: p for p in job.prompt.pictures if p.has_pixels}, self._image_cache
        in_use = {k: e for s in self._scheduler.sequences for k, e in s.encodings.items()}
        found = {key: in_use.get(key) or cache.find(p) for key, p in pictures.items()}
        job.ask_for_pixels({key for key, encoding in found.items() if encoding is None})
        if job.awaited:
            return
        encodings = {k: e or cache.cut(pictures[k], job.images[k]) for k, e in found.items()}
        job.images.clear()
        sequence = Sequence(job, encodings)
        items = self._family.prompt(job.prompt.messages, {k: e.grid for k, e in encodings.items()})
        sequence.lay_out(items, self._family.slot_length)
        if not sequence.labels:
            raise DocOwlError("invalid_request", "the prompt is empty")
        job.begin(sequence.ids.tolist(), self._family.context_length)
        if not job.is_over:
            for token_id in job.output:
                sequence.append(token_id)
            job.send(Progress("generating"))
            self._scheduler.sequences.append(sequence)

    def step(self) -> None:
        self._retire()
        try:
            if batch := self._scheduler.schedule_decode():
                self._decode(batch)
                self._retire()
            if sequence := self._scheduler.schedule_prefill():
                self._prefill(sequence)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            self._shed_load()
        self._retire()

    def forget(self, sha256s: Set[str]) -> None:
        self._retire()  # A cancelled sequence would otherwise be cached afterwards.
        self._image_cache.forget(sha256s)
        self._prefix_cache.forget(sha256s)

    def close(self) -> None:
        self._prefix_cache.close()

    def _can_allocate(self, sequence: Sequence) -> bool:
        return 2 * self._prefix_cache.bytes_for(len(sequence.labels)) < free_bytes(self._device)

    def _retire(self) -> None:
        for sequence in self._scheduler.retire():
            self._release(sequence)

    def _release(self, sequence: Sequence) -> None:
        if sequence.is_decoding:
            self._decode.forget()
        if sequence.prefix:
            self._prefix_cache.release(sequence.prefix)
        sequence.prefix, sequence.is_decoding = None, False

    def _prefill(self, sequence: Sequence) -> None:
        job = sequence.job
        for picture in job.prompt.pictures:
            if picture.has_pixels and (encoding := sequence.encodings[picture.key]).slots is None:
                self._image_cache.advance(picture, encoding, self._scheduler.step_size.num_tiles)
                return
        if sequence.prefix is None:
            self._admit(sequence)
        batch = [sequence]
        while sibling := self._scheduler.schedule_same_prefix(batch):
            batch.append(self._admit(sibling))
        pieces = [
            s.embed(self._family, s.num_computed, self._scheduler.chunk_end(s)) for s in batch
        ]
        counts = [len(x) for x, _ in pieces]
        spans = [(s.cache, count) for s, count in zip(batch, counts, strict=True)]
        is_image = pieces[0][1]  # A batch of several sequences has no image positions.
        hidden = self._decoder.extend(torch.cat([x for x, _ in pieces]), spans, is_image)
        for member, states in zip(batch, hidden.split(counts), strict=True):
            if member.num_computed == len(member.labels):
                self._finish_prefill(member, states[-1:])

    def _admit(self, sequence: Sequence) -> Sequence:
        sequence.prefix = self._prefix_cache.acquire(
            sequence.labels, sequence.num_shared, sequence.text_keys
        )
        sequence.job.num_cached_tokens = sequence.num_computed
        return sequence

    def _finish_prefill(self, sequence: Sequence, last_hidden: Tensor) -> None:
        job = sequence.job
        if job.num_cached_tokens < sequence.num_shared:
            # This frees the page's temporaries before OCR needs room for the next page.
            heap.trim()
        if not job.max_tokens:
            job.finish("length")
            return
        accept_token(sequence, self._decoder.head(last_hidden)[0])
        sequence.is_decoding = True

    def _shed_load(self) -> None:
        """Recovers from running out of memory.

        It frees idle caches first, then preempts a sequence, then prefills in smaller pieces. If
        none of these is possible, it fails a job.
        """
        scheduler, running = self._scheduler, self._scheduler.running
        for sequence in running:  # The failed step may have added positions with no token.
            sequence.cache.length = min(sequence.num_computed, len(sequence.labels) - 1)
        bytes_before = self._prefix_cache.num_bytes
        if not self._prefix_cache.has_idle and (preempted := scheduler.preempt()):
            self._release(preempted)
        self._prefix_cache.shrink(0)
        is_stuck = self._prefix_cache.num_bytes == bytes_before and not scheduler.shrink_step()
        if is_stuck and (victim := running[0] if running else scheduler.schedule_prefill()):
            message = "there is not enough memory for this request, even alone"
            victim.job.fail(DocOwlError("out_of_memory", f"{message}; try `detail: low`"))
        log.warning("out of memory with %d sequences running; shedding load", len(running))
        torch.cuda.empty_cache()
