"""How many threads may compute at once. Every pool, in every process, is sized from here."""

import os
from functools import cache

import loky


@cache
def budget() -> int:
    """The physical cores within the affinity and a container's quota, or $OMP_NUM_THREADS."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return (given.isdecimal() and int(given)) or int(loky.cpu_count(only_physical_cores=True))


def environment() -> dict[str, str]:
    """For a child, whose libraries would each count the host's processors."""
    pools = ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS")
    # NumPy's products are small here, and OpenBLAS's threads spin on cores that others need.
    return dict.fromkeys(pools, str(budget())) | {"OPENBLAS_NUM_THREADS": "1"}
