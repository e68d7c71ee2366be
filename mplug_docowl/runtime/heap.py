"""Keeps glibc from holding on to memory that has been freed. Elsewhere it does nothing."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 32 << 20

ENVIRONMENT = {
    # Otherwise each large temporary goes back to the kernel, and is faulted in again.
    "MALLOC_MMAP_THRESHOLD_": str(_LARGE_BYTES),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "1",  # what one thread has freed, another can use
}


def trim() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def map_large_blocks() -> None:
    """From now on each gets memory of its own, which goes back to the kernel when it is freed."""
    _set_mmap_threshold(256 << 10)


@contextmanager
def outside_heap() -> Iterator[None]:
    """For what will be kept long. Among temporaries it would leave holes that they then dirty."""
    map_large_blocks()
    try:
        yield
    finally:
        _set_mmap_threshold(_LARGE_BYTES)


def _set_mmap_threshold(num_bytes: int) -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, num_bytes)
