"""Continuous batching over our own models.

A step gives every writing sequence a token, then does one small piece of reading (a tile, or a
chunk of prompt) for the sequence that is nearest to its first token.
"""

import logging
from collections.abc import Callable

import torch

from mplug_docowl.engine.decoding import Decoding, accept
from mplug_docowl.engine.job import Job
from mplug_docowl.engine.messages import EngineOptions
from mplug_docowl.engine.prefixes import Prefixes
from mplug_docowl.engine.sequence import Sequence
from mplug_docowl.engine.views import Views
from mplug_docowl.errors import DocOwlError
from mplug_docowl.models.family import Family
from mplug_docowl.protocol import Progress
from mplug_docowl.runtime.memory import free_bytes, is_out_of_memory
from mplug_docowl.storage import DiskCache

_CACHED_POSITIONS = 1600  # by default: a long page or two short ones; others come from the disk
_POSITIONS_PER_TILE = 300  # how much prompt takes as long as a tile, for ordering only
_MIN_CHUNK = 64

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
        self.traits = family.traits
        self.vocabulary = family.vocabulary
        self._family = family
        decoder = family.decoder
        self._device = decoder.runtime.precision.device
        max_bytes = _CACHED_POSITIONS * decoder.cache_bytes_per_position
        if options.memory_cache_mb is not None:
            max_bytes = options.memory_cache_mb << 20
        elif self._device.type == "cuda":  # where the disk is slower than reading the page again
            max_bytes = max(max_bytes, free_bytes(self._device) // 8)
        self._views = Views(family, disk, fingerprint)
        self._prefixes = Prefixes(decoder, disk, fingerprint, max_bytes)
        self._decoding = Decoding(decoder, options.speculate, on_fallback)
        self._sequences: list[Sequence] = []
        self._max_batch = self._batch_limit = options.max_batch
        self._tiles_per_step, self._chunk = (1, 256) if self._device.type == "cpu" else (32, 2048)

    @property
    def has_work(self) -> bool:
        return bool(self._sequences)

    def add(self, job: Job) -> None:
        """May only ask for pixels, in which case it is called again when they have come."""
        pictures = {picture.key: picture for picture in job.generation.pictures}
        shared = {k: v for sequence in self._sequences for k, v in sequence.views.items()}
        found = {key: shared.get(key) or self._views.find(p) for key, p in pictures.items()}
        job.ask_for_pixels({key for key, view in found.items() if view is None})
        if job.awaited:
            return
        views = {k: v or self._views.cut(pictures[k], job.images[k]) for k, v in found.items()}
        job.images.clear()
        sequence = Sequence(job, views)
        items = self._family.prompt(job.generation.messages, {k: v.grid for k, v in views.items()})
        sequence.lay_out(items, self._family.slot_length)
        if not sequence.labels:
            raise DocOwlError("invalid_request", "the prompt is empty")
        job.begin(len(sequence.labels), self.traits.context_length)
        if not job.is_over:
            for token_id in job.output:
                sequence.append(token_id)
            job.send(Progress("generating"))
            self._sequences.append(sequence)

    def step(self) -> None:
        self._retire()
        try:
            if batch := [sequence for sequence in self._sequences if sequence.is_decoding]:
                self._decoding.step(batch)
                self._retire()
            if sequence := self._next_to_read():
                self._read(sequence)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            self._shed_load()
        self._retire()

    def close(self) -> None:
        self._prefixes.close()

    def _retire(self) -> None:
        for sequence in [s for s in self._sequences if s.job.is_over]:
            self._sequences.remove(sequence)
            self._release(sequence)
        if not self._sequences:
            self._batch_limit = self._max_batch

    def _release(self, sequence: Sequence) -> None:
        if sequence.is_decoding:
            self._decoding.forget()
        if sequence.prefix:
            self._prefixes.release(sequence.prefix)
        sequence.prefix, sequence.is_decoding = None, False

    def _next_to_read(self) -> Sequence | None:
        reading = [sequence for sequence in self._sequences if not sequence.is_decoding]
        running = [sequence for sequence in self._sequences if sequence.prefix]

        def may_go_on(sequence: Sequence) -> bool:
            if sequence.prefix or not running:
                return True
            page = sequence.labels[: sequence.page_end]
            # Whoever is reading the same page will finish it for both.
            if any(s.num_computed < s.page_end and s.labels[: s.page_end] == page for s in running):
                return False
            needed = self._prefixes.bytes_for(len(sequence.labels))
            return len(running) < self._batch_limit and 2 * needed < free_bytes(self._device)

        def work_left(sequence: Sequence) -> int:
            start = sequence.num_computed
            if not sequence.prefix and not sequence.num_tiles_left:
                start = sequence.page_end  # its tiles are known, so probably its page is too
            return sequence.num_tiles_left * _POSITIONS_PER_TILE + len(sequence.labels) - start

        return next(filter(may_go_on, sorted(reading, key=work_left)), None)

    def _read(self, sequence: Sequence) -> None:
        job = sequence.job
        for picture in job.generation.pictures:
            if (view := sequence.views[picture.key]).slots is None:
                self._views.advance(picture, view, self._tiles_per_step)
                return
        if sequence.prefix is None:
            sequence.prefix = self._prefixes.acquire(sequence.labels, sequence.page_end)
            job.num_cached_tokens = sequence.num_computed
        start, decoder = sequence.num_computed, self._family.decoder
        boundary = sequence.page_end if start < sequence.page_end else len(sequence.labels)
        # Later positions attend to more, so fewer of them fit in a tile's time.
        chunk = max(min(self._chunk, 4 * self._chunk**2 // (start + 512)), _MIN_CHUNK)
        end = boundary if boundary - start < chunk * 9 // 8 else start + chunk
        x, is_image = sequence.embed(self._family, start, end)
        hidden = decoder.extend(x, [(sequence.cache, end - start)], is_image)
        if end < len(sequence.labels):
            return
        if job.max_tokens:
            accept(sequence, decoder.head(hidden[-1:])[0])
            sequence.is_decoding = True
        else:
            job.finish("length")

    def _shed_load(self) -> None:
        """Frees idle caches, then batch-mates' places, then reads in smaller pieces."""
        running = [sequence for sequence in self._sequences if sequence.prefix]
        for sequence in running:  # the failed step may have added positions with no token
            sequence.cache.length = min(sequence.num_computed, len(sequence.labels) - 1)
        held = self._prefixes.num_bytes
        if len(running) > 1 and not self._prefixes.has_idle:
            self._batch_limit = len(running) - 1
            self._release(running[-1])
        self._prefixes.shrink(0)
        if self._prefixes.num_bytes == held:
            if self._tiles_per_step > 1:
                self._tiles_per_step, self._chunk = 1, 256
            elif victim := running[0] if running else self._next_to_read():
                message = "there is not enough memory for this request, even alone"
                victim.job.fail(DocOwlError("out_of_memory", f"{message}; try `detail: low`"))
        log.warning("out of memory with %d sequences running; shedding load", len(running))
        torch.cuda.empty_cache()
