"""Keeps glibc from holding on to memory that has been freed. Elsewhere it does nothing."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD = -3

ENVIRONMENT = {
    # Otherwise each large temporary goes back to the kernel, and is faulted in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "1",  # what one thread has freed, another can use
}
"""For a process that computes, and calls `trim` between its tasks."""


def trim() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def map_large_blocks() -> None:
    """From now on each gets memory of its own, which goes back to the kernel when it is freed."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 << 10)
