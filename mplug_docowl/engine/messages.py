"""What goes into an engine and what comes out. This module needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from PIL.Image import Image

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Done, Progress, Role, Sampling, Token


@dataclass(frozen=True)
class EngineOptions:
    """The fields that are also settings are described in `mplug_docowl.options`."""

    model: str
    cache_dir: Path
    backend: str = "auto"
    attention: str = "auto"
    device: str = "auto"
    dtype: str = "auto"
    exact: bool = False
    load_8bit: bool | None = None
    grid: str | None = None
    global_tile: bool | None = None
    skip_paper: bool = True
    speculate: bool = True
    max_batch: int = 8
    memory_cache_mb: int | None = None
    disk_cache_mb: int = 4096
    max_bytes: int | None = None  # this engine's share of the operator's memory limit


@dataclass(frozen=True)
class Traits:
    """What callers must know about a model in order to prompt it."""

    family: Literal["idefics3", "docowl1.5", "docowl2", "transformers"]
    context_length: int
    tile_side: int | None = None
    max_pictures: int | None = None
    is_tunable: bool = False  # measured to gain from the page's text and from fewer tiles

    @property
    def is_docowl(self) -> bool:
        return self.family.startswith("docowl")


@dataclass(frozen=True)
class Picture:
    """A picture by name. The engine asks for its pixels only if it has not seen it before.

    `key` determines the pixels and `max_tiles`, which is None for the authors' own tiling.
    `text` follows the picture in the prompt and is cached with it.
    """

    key: str
    max_tiles: int | None = None
    text: str = ""


@dataclass(frozen=True)
class Message:
    role: Role
    parts: tuple[str | Picture, ...]


@dataclass(frozen=True)
class Generation:
    """With `max_tokens` 0 it only reads the prompt; with `count_only`, it only measures it."""

    id: str
    messages: tuple[Message, ...]
    sampling: Sampling
    schema: dict[str, Any] | None = None
    resume: tuple[int, ...] = ()
    count_only: bool = False

    @property
    def pictures(self) -> list[Picture]:
        return [p for message in self.messages for p in message.parts if isinstance(p, Picture)]


@dataclass(frozen=True)
class Pixels:
    id: str
    key: str
    image: Image


@dataclass(frozen=True)
class Cancel:
    id: str


Command = Generation | Pixels | Cancel


@dataclass(frozen=True)
class NeedPixels:
    key: str


Outcome = Progress | Token | Done | NeedPixels | DocOwlError


@dataclass(frozen=True)
class Reply:
    id: str
    outcome: Outcome


@dataclass(frozen=True)
class Pulse:
    """The engine's own loop is getting on."""


@dataclass(frozen=True)
class Ready:
    """Sent once the model is loaded, and again whenever any of this changes."""

    traits: Traits
    attention: str
    device: str
    dtype: str
    int8: str | None
    degraded: tuple[str, ...]


@dataclass(frozen=True)
class Int8Failed:
    """The engine is about to exit, and its successor should use floats."""

    reason: str


Report = Pulse | Progress | Ready | Reply | Int8Failed | DocOwlError
"""A bare `Progress` or `DocOwlError` is about the engine itself."""
