"""Keeps glibc from holding on to memory that has been freed. Elsewhere it does nothing."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES, _HUGE_BYTES = 256 << 10, 32 << 20

ENVIRONMENT = {
    # Otherwise each large temporary goes back to the kernel, and is faulted in again.
    "MALLOC_MMAP_THRESHOLD_": str(_HUGE_BYTES),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "1",  # what one thread has freed, another can use
}
"""For a process that computes, and calls `trim` between its tasks."""
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""For one whose large temporaries come fresh from the kernel: faults took half of its time."""


def trim() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def map_large_blocks(min_bytes: int = _LARGE_BYTES) -> None:
    """From now on each gets memory of its own, which goes back to the kernel when it is freed."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, min_bytes)


@contextmanager
def without_holes(min_bytes: int = _LARGE_BYTES) -> Iterator[None]:
    """Slower, but what is kept does not end up among freed blocks that later work would dirty."""
    map_large_blocks(min_bytes)
    try:
        yield
    finally:
        map_large_blocks(_HUGE_BYTES)
