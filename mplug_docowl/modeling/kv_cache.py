"""Stores the keys and values of one sequence."""

from typing import Any

import torch
from torch import Tensor

BLOCK = 32
"""A sequence's own positions are attended to in whole blocks, with the unused ones masked."""


def as_bytes(tensor: Tensor) -> Any:
    """Returns a contiguous CPU tensor's own memory as a buffer, whatever its dtype."""
    return tensor.view(torch.uint8).numpy()


def whole_blocks(num_positions: int) -> int:
    return -(-num_positions // BLOCK) * BLOCK


class Segment:
    """A run of positions. `data` is [layers, 2, kv_heads, capacity, d], and starts as zeros."""

    def __init__(self, data: Tensor) -> None:
        self.data = data
        self.capacity = data.shape[3]
        self.layers = data.unbind()
        self._pairs = [layer.unbind() for layer in self.layers]

    def blank(self, capacity: int) -> "Segment":
        layers, _, heads, _, d = self.data.shape
        return Segment(self.data.new_zeros(layers, 2, heads, capacity, d))

    def first(self, layer: int, count: int) -> tuple[Tensor, ...]:
        """Returns a layer's keys and values for the first `count` positions."""
        if count == self.capacity:
            return self._pairs[layer]
        return self.layers[layer].narrow(2, 0, count).unbind()


class KVCache:
    """A `shared` segment, and then positions of the sequence's `own`. The first `length` are valid.

    A full shared segment never changes, so all the sequences that begin alike hold the same one.
    """

    def __init__(self, shared: Segment, capacity: int) -> None:
        self.shared = shared
        self.own = shared.blank(whole_blocks(max(capacity - shared.capacity, 0)))
        self.length = 0

    @property
    def capacity(self) -> int:
        return self.shared.capacity + self.own.capacity

    def reserve(self, length: int) -> None:
        if length > self.capacity:
            grown = self.own.blank(whole_blocks(length - self.shared.capacity))
            grown.data[:, :, :, : self.own.capacity] = self.own.data
            self.own = grown

    def copy_prefix(self, source: "KVCache", length: int) -> None:
        for target, target_start in self._segments():
            for origin, origin_start in source._segments():
                start = max(target_start, origin_start)
                end = min(target_start + target.capacity, origin_start + origin.capacity, length)
                if start < end and target is not origin:
                    copied = origin.data.narrow(3, start - origin_start, end - start)
                    target.data.narrow(3, start - target_start, end - start).copy_(copied)
        self.length = length

    def _segments(self) -> list[tuple[Segment, int]]:
        return [(self.shared, 0), (self.own, self.shared.capacity)]
