"""Keeps the keys and values of prompts, so that a page is read once.

A position's label is its token id, or for a picture the full hash of its content and settings.
Positions are reused only as far as every label before them is equal.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import torch

from mplug_docowl.models.kv import BLOCK, KVCache, as_bytes
from mplug_docowl.models.llama import Llama
from mplug_docowl.storage import DiskCache, digest

Label = int | str

_MIN_SHARED = 16  # a shorter prefix is quicker to compute than to look after
_MAX_PENDING_WRITES = 2


@dataclass(eq=False)
class Prefix:
    """The first `cache.length` labels are computed. The first `page_end` are its page."""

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
        segments = {segment for p in self._prefixes for segment in (p.cache.page, p.cache.own)}
        return sum(segment.data.nbytes for segment in segments)

    @property
    def has_idle(self) -> bool:
        return not all(prefix.is_in_use for prefix in self._prefixes)

    def bytes_for(self, num_positions: int) -> int:
        return (num_positions + BLOCK) * self._decoder.cache_bytes_per_position

    def acquire(self, labels: list[Label], page_end: int) -> Prefix:
        """A prefix for the caller alone, with as much as is known. The last label never is."""

        def match(prefix: Prefix) -> tuple[bool, int]:
            length = min(_shared_length(prefix.labels, labels), prefix.cache.length)
            return 0 < prefix.page_end == page_end <= length, min(length, len(labels) - 1)

        source = max(self._prefixes, key=match, default=None)
        has_page, length = match(source) if source else (False, 0)
        # A question is always computed in one piece, so that a cache hit changes no rounding.
        if page_end <= length < page_end + 8 * _MIN_SHARED:
            length = page_end
        if not has_page and length < _MIN_SHARED:
            source = None
        if source and not source.is_in_use and source.page_end == page_end <= length:
            self._prefixes.remove(source)  # only an old question and answer are lost
        if source and has_page:
            cache = KVCache(source.cache.page, len(labels))
        else:
            self.shrink(self._max_bytes - self.bytes_for(len(labels)))
            cache = self._decoder.new_cache(len(labels), page_end)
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
        key, page = self._disk_key(prefix), prefix.cache.page.data
        if key not in self._disk:
            return False
        staged = page.cpu()
        if not self._disk.read_into(key, [as_bytes(staged)]):
            page.zero_()
            return False
        page.copy_(staged)
        prefix.cache.length = prefix.page_end
        return True

    def _store(self, prefix: Prefix) -> None:
        key, page = self._disk_key(prefix), prefix.cache.page.data
        if not prefix.page_end or key in self._pending or key in self._disk:
            return
        if len(self._pending) < _MAX_PENDING_WRITES and self._disk.could_hold(page.nbytes):
            self._pending.add(key)
            writing = self._writer.submit(self._write, key, page)
            writing.add_done_callback(lambda _: self._pending.discard(key))

    def _write(self, key: str, page: torch.Tensor) -> None:
        if page.is_cuda:  # on a stream of its own, the copy holds up no answer
            aside = torch.cuda.Stream(page.device)
            aside.wait_stream(torch.cuda.default_stream(page.device))
            with torch.cuda.stream(aside):
                page = page.cpu()
        self._disk.put(key, [as_bytes(page.cpu())])
