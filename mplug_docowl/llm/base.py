"""Defines the interface of every model: its prompts, its calls and its profile."""

import math
import re
import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from PIL.Image import Image, Resampling

from mplug_docowl.document.structure import Box
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, Done, Emit, Role, Sampling, Task, Token

DEFAULT_MAX_TOKENS = 1024

CHAT_PROMPTS: Mapping[Task, str] = {
    "answer": "{question} Give a very brief answer.",
    "explain": "{question} Explain your answer.",
    "text": "Transcribe all the text in this image.",
    "markdown": "Convert the table or chart in this image to a Markdown table.",
    "region": "Transcribe all the text in this image.",
}
"""These prompts suit a model that follows instructions."""

Trust = Literal["low", "high"]


@dataclass(frozen=True)
class Tiling:
    """How much of a picture a model is given, in square tiles of `side` pixels.

    `budgets` has the most tiles for each `detail` that the model can honour, or None for its
    authors' own tiling. Under `auto`, large print gets fewer, down to `min_tiles`.
    """

    side: int
    budgets: Mapping[Detail, int | None]
    min_tiles: int | None = None

    def honours(self, detail: Detail) -> bool:
        """Returns whether the model can be given a picture at this `detail`."""
        return detail == "original" or detail in self.budgets

    def budget(self, detail: Detail) -> int | None:
        """Returns the most tiles for this `detail`, or None for the authors' own tiling."""
        return None if detail == "original" else self.budgets.get(detail, self.budgets["auto"])

    def shrink(self, image: Image, max_tiles: int | None) -> Image:
        """Scales a picture down to the area of `max_tiles`, for a model that cuts its own tiles."""
        scale = self.side * math.sqrt((max_tiles or math.inf) / (image.width * image.height))
        if scale >= 1:
            return image
        width, height = (max(1, round(side * scale)) for side in image.size)
        return image.resize((width, height), Resampling.LANCZOS)


BY_AREA = Tiling(512, {"low": 1, "auto": 6, "high": 12})
"""This tiling suits a model whose number of tokens grows with a picture's size."""


@dataclass(frozen=True)
class BoxFormat:
    """How a model reads and writes a bounding box: four integers up to `scale`, after `tag`."""

    tag: str
    scale: int

    def write(self, box: Box) -> str:
        return ",".join(str(round(edge * self.scale)) for edge in box)

    def read(self, text: str) -> list[Box]:
        boxes = []
        pattern = re.escape(self.tag) + r"\s*,".join([r"\s*(-?\d{1,9})"] * 4)
        for edges in re.findall(pattern, text):
            a, b, c, d = (round(min(max(int(x) / self.scale, 0.0), 1.0), 5) for x in edges)
            boxes.append((min(a, c), min(b, d), max(a, c), max(b, d)))
        return boxes


@dataclass(frozen=True)
class ModelProfile:
    """What callers must know about a model in order to prompt it. Each family declares one."""

    family: str
    """The family is only a label for `/status`. Nothing may depend on it."""
    tiling: Tiling
    prompts: Mapping[Task, str] = field(default_factory=lambda: CHAT_PROMPTS)
    """Each task's prompt may hold `{question}` and `{box}`.

    Without a prompt for `find`, the page's text is searched.
    """
    takes_page_text: bool = True
    """This says whether the model gains from page text and from cropping to the content."""
    trust: Trust = "low"
    """With `low` the page's text corrects the model. With `high` the model's reading stands."""
    pages_per_prompt: int = 1
    """A question is asked of this many pages at once."""
    max_pictures: int | None = None
    box_format: BoxFormat | None = None
    """This is None if the model can neither read nor write bounding boxes."""
    drops_alpha: bool = False
    """This says whether the model's authors discard transparency, which `--exact` then does too."""
    caches_pictures: bool = True
    """This says whether showing the model a page ahead of the question saves time."""
    reads_text_alone: bool = False
    """This says whether, for plain print, the model answers as well without the pixels."""


@dataclass(frozen=True)
class Picture:
    """A reference to a picture. A model asks for its pixels only if it has not seen it before.

    `key` determines the pixels and `max_tiles`, which is None for the authors' own tiling. `text`
    follows the picture in the prompt and is cached with it. For a model that `reads_text_alone` it
    may be all there is.
    """

    key: str
    max_tiles: int | None = None
    text: str = ""
    has_pixels: bool = True


@dataclass(frozen=True)
class Message:
    role: Role
    parts: tuple[str | Picture, ...]


@dataclass(frozen=True)
class Generation:
    """A prompt to answer.

    With `max_tokens` 0 the prompt is only prefilled, and with `count_only` it is only measured.
    """

    messages: tuple[Message, ...]
    sampling: Sampling
    schema: dict[str, Any] | None = None
    resume: tuple[Token, ...] = ()  # These tokens were already delivered and are not sent again.
    count_only: bool = False
    is_streamed: bool = True  # Unless it is streamed, its tokens may be held back until the end.
    id: str = field(default_factory=lambda: secrets.token_hex(8), kw_only=True)

    @property
    def pictures(self) -> list[Picture]:
        return [p for message in self.messages for p in message.parts if isinstance(p, Picture)]


class SchemaNotFollowed(DocOwlError):
    """The output broke the schema, on a model that can be checked but not constrained."""


Render = Callable[[str], Awaitable[Image]]
"""This callback returns the pixels of the picture with this key."""


class Model(Protocol):
    """A vision-language model.

    Any failure is a `DocOwlError`, and cancelling a call stops its work.
    """

    is_known_to_be_small: bool = False  # Its trust is low, which is known without loading it.

    async def load(self, emit: Emit) -> ModelProfile: ...

    async def generate(self, generation: Generation, render: Render, emit: Emit) -> Done: ...

    def degrade(self, reason: str) -> None:
        """Reports a fallback, once, in the log and in `/status`."""
