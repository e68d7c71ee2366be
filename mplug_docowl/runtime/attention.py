"""Three attention kernels that agree, and the choice among them.

Queries are [heads, T, d]; keys and values are [kv_heads, S, d]; the result is [heads, T, d].
`mask` is [T, S] and true where a query may look.
"""

import logging
import time
import warnings
from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from mplug_docowl.errors import describe
from mplug_docowl.runtime.memory import is_out_of_memory

Kernel = Callable[[Tensor, Tensor, Tensor, Tensor | None], Tensor]

_SCORES_PER_BLOCK = 1 << 18  # per head: few enough to stay in a core's cache

log = logging.getLogger(__name__)


def _fold(q: Tensor, k: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Lines up the query heads that share a key head, so that each key is read once."""
    group = len(q) // len(k)
    if mask is not None and group > 1:
        mask = mask.repeat(group, 1)
    return q.reshape(len(k), -1, q.shape[-1]), mask


def eager(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    folded, mask = _fold(q * q.shape[-1] ** -0.5, k, mask)
    bias = None if mask is None else torch.where(mask, 0.0, -torch.inf).to(q.dtype)
    num_rows = folded.shape[1]
    is_small = num_rows <= 32 or q.device.type != "cpu"
    heads = len(k) if is_small else 2
    rows = num_rows if is_small else max(32, _SCORES_PER_BLOCK // k.shape[1])
    out = torch.empty_like(folded)
    for head in range(0, len(k), heads):
        h = slice(head, head + heads)
        for row in range(0, num_rows, rows):
            r = slice(row, row + rows)
            scores = folded[h, r] @ k[h].mT
            if bias is not None:
                scores += bias[r]
            out[h, r] = scores.softmax(-1, dtype=torch.float32).to(q.dtype) @ v[h]
    return out.reshape(q.shape)


def sdpa(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    folded, mask = _fold(q, k, mask)
    return F.scaled_dot_product_attention(folded[None], k[None], v[None], mask).reshape(q.shape)


@cache
def _flex_function(device_type: str) -> Callable[..., Tensor]:
    from torch.nn.attention.flex_attention import flex_attention

    # Compiling for the CPU would take minutes and a C++ compiler.
    function: Callable[..., Tensor] = flex_attention
    return torch.compile(function, dynamic=True) if device_type == "cuda" else function


def flex(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    def hide(score: Tensor, _batch: Tensor, _head: Tensor, row: Tensor, column: Tensor) -> Tensor:
        return score if mask is None else torch.where(mask[row, column], score, -torch.inf)

    with warnings.catch_warnings(action="ignore"):  # that it is not compiled
        function = _flex_function(q.device.type)
        return function(q[None], k[None], v[None], score_mod=hide, enable_gqa=True)[0]


KERNELS: dict[str, Kernel] = {"flex": flex, "sdpa": sdpa, "eager": eager}
_NEXT_SAFER = {"flex": "sdpa", "sdpa": "eager"}


def sample_inputs(
    device: torch.device, dtype: torch.dtype, length: int = 16
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    generator = torch.Generator().manual_seed(0)
    q, k, v = (torch.randn(n, length, 64, generator=generator).to(device, dtype) for n in (8, 4, 4))
    return q, k, v, torch.ones(length, length, dtype=torch.bool, device=device).tril()


class Attention:
    """The kernel in use. One that raises gives way to the next safer one, and says why."""

    def __init__(self, name: str, on_fallback: Callable[[str], None]) -> None:
        self.name = name
        self._on_fallback = on_fallback

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
        try:
            return KERNELS[self.name](q, k, v, mask)
        except Exception as error:
            if self.name not in _NEXT_SAFER or is_out_of_memory(error):
                raise
            failed, self.name = self.name, _NEXT_SAFER[self.name]
            self._on_fallback(f"{failed} attention failed ({describe(error)}); using {self.name}")
            return self(q, k, v, mask)

    def settle(self, flex_problem: str | None, device: torch.device, dtype: torch.dtype) -> None:
        """Turns the wish in `name`, which may be `auto`, into a kernel that has run here."""
        if self.name in ("auto", "flex") and flex_problem:
            self._on_fallback(f"{flex_problem}; using eager attention")
            self.name = "eager"
        elif self.name == "auto":
            is_flex = device.type == "cuda" and _flex_is_faster(device, dtype)
            self.name = "flex" if is_flex else "sdpa"
        self(*sample_inputs(device, dtype))


def _flex_is_faster(device: torch.device, dtype: torch.dtype) -> bool:
    inputs = sample_inputs(device, dtype, length=1024)

    def time_s(kernel: Kernel) -> float:
        kernel(*inputs).sum().item()
        start = time.perf_counter()
        for _ in range(10):
            out = kernel(*inputs)
        out.sum().item()  # waits for the device
        return time.perf_counter() - start

    try:
        return time_s(flex) < time_s(sdpa)
    except Exception as error:
        log.warning("flex attention could not be timed: %s", describe(error))
        return False
