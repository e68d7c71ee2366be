"""The keys and values of one sequence."""

from typing import Any

import torch
from torch import Tensor


def as_bytes(tensor: Tensor) -> Any:
    """A contiguous CPU tensor's own memory as a buffer, whatever its dtype."""
    return tensor.view(torch.uint8).numpy()


class KVCache:
    """`data` is [layers, 2, kv_heads, capacity, d]; its first `length` positions are valid."""

    def __init__(self, data: Tensor) -> None:
        self.length = 0
        self._adopt(data)

    def _adopt(self, data: Tensor) -> None:
        self.data = data
        self.layers = data.unbind()

    @property
    def capacity(self) -> int:
        return self.data.shape[3]

    def reserve(self, length: int) -> None:
        if length > self.capacity:
            shape = list(self.data.shape)
            shape[3] = length + max(256, length // 4)
            grown = self.data.new_empty(shape)
            grown[:, :, :, : self.length] = self.data[:, :, :, : self.length]
            self._adopt(grown)

    def copy_prefix(self, source: "KVCache", length: int) -> None:
        self.data[:, :, :, :length] = source.data[:, :, :, :length]
        self.length = length
