"""Keeps the keys and values of prompts, so that a page is read once.

A position's label is its token id, or for a picture the full hash of its content and settings.
Positions are reused only as far as every label before them is equal.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch

from mplug_docowl.models.kv import KVCache, as_bytes
from mplug_docowl.models.llama import Llama
from mplug_docowl.storage import DiskCache, digest

Label = int | str

_SPARE_POSITIONS = 256
_MIN_SHARED = 16  # a shorter prefix is quicker to compute than to look after
_MAX_PENDING_WRITES = 2


@dataclass(eq=False)
class Prefix:
    """The first `cache.length` labels are computed. The first `page_end` never change."""

    labels: list[Label]
    page_end: int
    cache: KVCache = field(repr=False)
    is_in_use: bool = True


def _shared_length(a: list[Label], b: list[Label]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


class Prefixes:
    """Idle prefixes are dropped, oldest first, while all together exceed `max_bytes`."""

    def __init__(self, decoder: Llama, disk: DiskCache, fingerprint: str, max_bytes: int) -> None:
        self._decoder = decoder
        self._disk = disk
        self._fingerprint = fingerprint
        self._max_bytes = max_bytes
        self._prefixes: list[Prefix] = []
        self._writer = ThreadPoolExecutor(1)
        self._pending: set[str] = set()

    @property
    def num_bytes(self) -> int:
        return sum(prefix.cache.data.nbytes for prefix in self._prefixes)

    def bytes_for(self, num_positions: int) -> int:
        return (num_positions + _SPARE_POSITIONS) * self._decoder.cache_bytes_per_position

    def acquire(self, labels: list[Label], page_end: int) -> Prefix:
        """A prefix for the caller alone, with as much as is known. The last label never is."""

        def shared(prefix: Prefix) -> int:
            return min(_shared_length(prefix.labels, labels), prefix.cache.length, len(labels) - 1)

        def can_take(prefix: Prefix) -> bool:  # only an old question and answer would be lost
            is_free = not prefix.is_in_use and prefix.page_end <= page_end
            return is_free and shared(prefix) >= max(prefix.page_end, _MIN_SHARED)

        matches = [(shared(p), p) for p in self._prefixes]
        length, source = max(matches, key=lambda match: match[0], default=(0, None))
        # A question is always computed in one piece, so that a cache hit changes no rounding.
        if page_end <= length < page_end + 8 * _MIN_SHARED:
            length = page_end
        if taken := next((p for n, p in matches if n >= length and can_take(p)), None):
            length = max(length, taken.page_end)
            taken.labels, taken.page_end, taken.is_in_use = list(labels), page_end, True
            taken.cache.length = length
            return taken
        if length < _MIN_SHARED:
            source = None
        self.shrink(self._max_bytes - self.bytes_for(len(labels)))
        cache = self._decoder.new_cache(len(labels) + _SPARE_POSITIONS)
        prefix = Prefix(list(labels), page_end, cache)
        if not (length < page_end and self._restore(prefix)) and source:
            cache.copy_prefix(source.cache, length)
        self._prefixes.append(prefix)
        return prefix

    def release(self, prefix: Prefix) -> None:
        prefix.is_in_use = False
        self._prefixes.remove(prefix)
        if prefix.cache.length >= max(prefix.page_end, _MIN_SHARED):
            self._prefixes.append(prefix)
            self._store(prefix)
        self.shrink(self._max_bytes)

    def shrink(self, max_bytes: int) -> None:
        for prefix in [p for p in self._prefixes if not p.is_in_use]:
            if self.num_bytes > max_bytes:
                self._prefixes.remove(prefix)

    def close(self) -> None:
        self._writer.shutdown()

    def _disk_key(self, prefix: Prefix) -> str:
        return digest("prefix", self._fingerprint, prefix.labels[: prefix.page_end])

    def _restore(self, prefix: Prefix) -> bool:
        key, data = self._disk_key(prefix), prefix.cache.data
        if key not in self._disk:
            return False
        page = data[:, :, :, : prefix.page_end]
        staged = page if page.is_cpu else torch.empty(page.shape, dtype=page.dtype)
        if not self._disk.read_into(key, _buffers(staged)):
            return False
        page.copy_(staged)
        prefix.cache.length = prefix.page_end
        return True

    def _store(self, prefix: Prefix) -> None:
        key = self._disk_key(prefix)
        if not prefix.page_end or key in self._pending or key in self._disk:
            return
        if len(self._pending) < _MAX_PENDING_WRITES:
            self._pending.add(key)
            page = prefix.cache.data[:, :, :, : prefix.page_end].cpu()
            writing = self._writer.submit(self._disk.put, key, list(_buffers(page)))
            writing.add_done_callback(lambda _: self._pending.discard(key))


def _buffers(page: torch.Tensor) -> Iterator[Any]:
    """Each head's positions lie together in memory, so nothing is copied."""
    return (as_bytes(head) for head in page.flatten(0, 2))
