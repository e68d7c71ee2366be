"""Lays out a job's prompt, position by position."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from mplug_docowl.engine.generation_job import GenerationJob
from mplug_docowl.engine.image_cache import Encoding
from mplug_docowl.engine.prefix_cache import Label, Prefix
from mplug_docowl.modeling.family import CachePoint, Family, ImageSlot, PromptItem
from mplug_docowl.modeling.kv_cache import KVCache

_PICTURE = -1


@dataclass(eq=False)
class Sequence:
    job: GenerationJob
    encodings: dict[str, Encoding]
    labels: list[Label] = field(default_factory=list)
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    slots: dict[int, ImageSlot] = field(default_factory=dict)  # The keys are first positions.
    num_shared: int = 0
    prefix: Prefix | None = None
    is_decoding: bool = False

    def lay_out(self, items: list[PromptItem], slot_length: int) -> None:
        for item in items:
            if isinstance(item, ImageSlot):
                self.slots[len(self.labels)] = item
                self.labels += [item] * slot_length
            elif isinstance(item, CachePoint):
                self.num_shared = len(self.labels)
            else:
                self.labels.append(item)
        # The last position is always computed, because its logits are needed.
        self.num_shared = min(self.num_shared, len(self.labels) - 1)
        self.ids = np.array([n if isinstance(n, int) else _PICTURE for n in self.labels])

    def append(self, token_id: int) -> None:
        self.labels.append(token_id)
        self.ids = np.append(self.ids, token_id)
        if self.prefix:
            self.prefix.labels.append(token_id)

    @property
    def cache(self) -> KVCache:
        assert self.prefix
        return self.prefix.cache

    @property
    def is_running(self) -> bool:
        """Returns whether the sequence holds a KV cache."""
        return self.prefix is not None

    @property
    def num_computed(self) -> int:
        return self.prefix.cache.length if self.prefix else 0

    @property
    def text_keys(self) -> frozenset[str]:
        """Returns the keys of the text-only pictures, which have no label of their own."""
        return frozenset(x.key for x in self.job.prompt.pictures if not x.has_pixels)

    @property
    def ends_in_text(self) -> bool:
        """Returns whether all pictures are encoded and lie in the shared segment."""
        is_encoded = all(encoding.slots is not None for encoding in self.encodings.values())
        return is_encoded and _PICTURE not in self.ids[self.num_shared :]

    @property
    def num_tiles_left(self) -> int:
        return sum(len(encoding.tiles) for encoding in self.encodings.values())

    def embed(self, family: Family, start: int, end: int) -> tuple[Tensor, Tensor | None]:
        """Returns a span's embeddings, and a mask of its picture positions if it has any."""
        ids = torch.from_numpy(self.ids[start:end]).to(family.decoder.runtime.precision.device)
        x, is_image = family.decoder.embed(ids.clamp_min(0)), None
        for first, slot in self.slots.items():
            low, high = max(first, start), min(first + family.slot_length, end)
            if low < high:
                vectors = self.encodings[slot.picture_key].slots
                assert vectors is not None
                x[low - start : high - start] = vectors[slot.number, low - first : high - first]
                is_image = ids == _PICTURE
        return x, is_image
