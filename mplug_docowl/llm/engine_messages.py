"""Defines the messages to and from an engine. This module needs no torch."""

from dataclasses import dataclass

from PIL.Image import Image

from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.base import Generation, ModelProfile
from mplug_docowl.protocol import Done, Progress, Token


@dataclass(frozen=True)
class Pixels:
    id: str
    key: str
    image: Image


@dataclass(frozen=True)
class Cancel:
    id: str


@dataclass(frozen=True)
class Forget:
    """Drops all that was computed from the files with these hashes."""

    sha256s: frozenset[str]


Command = Generation | Pixels | Cancel | Forget


@dataclass(frozen=True)
class NeedPixels:
    key: str


Outcome = Progress | Token | Done | NeedPixels | DocOwlError


@dataclass(frozen=True)
class EngineReply:
    id: str
    outcome: Outcome


@dataclass(frozen=True)
class Pulse:
    """A heartbeat, which shows that the engine's main loop is making progress."""


@dataclass(frozen=True)
class Ready:
    """The engine sends this once the model is loaded, and again whenever a field changes."""

    profile: ModelProfile
    attention: str
    device: str
    dtype: str
    int8: str | None
    degraded: tuple[str, ...]


@dataclass(frozen=True)
class Int8Failed:
    """The engine is about to exit, and its successor should use floats."""

    reason: str


Report = Pulse | Progress | Ready | EngineReply | Int8Failed | DocOwlError
"""A bare `Progress` or `DocOwlError` is about the engine itself."""
