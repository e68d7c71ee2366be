"""Pictures as the decoder sees them, cached in memory and on disk."""

from dataclasses import dataclass

import torch
from cachetools import LRUCache
from PIL.Image import Image
from safetensors.torch import load, save
from torch import Tensor

from mplug_docowl.engine.messages import Picture
from mplug_docowl.models.family import Family
from mplug_docowl.models.tiles import Grid
from mplug_docowl.runtime import heap
from mplug_docowl.storage import DiskCache, digest

_MEMORY_BYTES = 48 << 20


@dataclass
class View:
    """A picture on its way from `tiles`, through `features`, to `slots`."""

    grid: Grid
    tiles: list[Image]
    features: list[Tensor]
    slots: Tensor | None = None  # [slots, slot_length, D]


class Views:
    def __init__(self, family: Family, disk: DiskCache, fingerprint: str) -> None:
        self._family = family
        self._disk = disk
        self._fingerprint = fingerprint
        self._memory: LRUCache[str, View] = LRUCache(_MEMORY_BYTES, _size)

    def find(self, picture: Picture) -> View | None:
        if view := self._memory.get(picture.key):
            return view
        if stored := self._disk.get(self._disk_key(picture)):
            tensors = load(stored)
            slots = tensors["slots"].to(self._family.decoder.runtime.precision.device)
            return self._remember(picture, View(Grid(*tensors["grid"].tolist()), [], [], slots))
        return None

    def cut(self, picture: Picture, image: Image) -> View:
        grid, tiles = self._family.cut(image, picture.max_tiles)
        heap.trim()  # of the picture's larger copies
        return View(grid, tiles, [])

    def advance(self, picture: Picture, view: View, max_tiles: int) -> None:
        """Encodes the next few tiles, and completes the view after the last."""
        if tiles := view.tiles[:max_tiles]:
            view.features += self._family.encode(tiles)
            del view.tiles[:max_tiles]
        if not view.tiles:
            view.slots = self._family.join(torch.stack(view.features), view.grid)
            view.features.clear()
            heap.trim()  # before the page's keys and values take their room
            self._remember(picture, view)
            stored = save({"grid": torch.tensor(view.grid), "slots": view.slots.cpu()})
            self._disk.put(self._disk_key(picture), [stored])

    def _disk_key(self, picture: Picture) -> str:
        return digest("view", self._fingerprint, picture.key)

    def _remember(self, picture: Picture, view: View) -> View:
        if _size(view) <= self._memory.maxsize:
            self._memory[picture.key] = view
        return view


def _size(view: View) -> int:
    return 0 if view.slots is None else view.slots.nbytes
