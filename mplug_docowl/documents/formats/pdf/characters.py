"""The characters that a PDF page draws, seen or not, and the words that they make."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from bidi import get_display

from mplug_docowl.documents.formats.pdf.legibility import cleaned
from mplug_docowl.documents.geometry import Rect, Size, around
from mplug_docowl.documents.lexicon import RIGHT_TO_LEFT, SYMBOL_FONTS, TICK_CHARS
from mplug_docowl.documents.marks import Mark
from mplug_docowl.errors import DocOwlError

_MAX_CHARS = 1_000_000  # of one page
_UNITS = 1_000_000  # pdfium maps to whole device pixels, so the device is made large
_ASCENT = 0.78  # of a font's size
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(slots=True, eq=False)
class Run:
    """One of the page's text objects: a font, a size and a baseline, in the page's own units."""

    handle: Any
    font: str
    is_bold: bool
    size: float
    origin: tuple[float, float]
    degrees: int  # anticlockwise


@dataclass(slots=True, eq=False)
class Char(Rect):
    """Its rectangle is the room that it takes in its line, and `glyph` is that of its ink."""

    text: str
    glyph: Rect
    run: Run
    is_sideways: bool
    follows_space: bool


class Frame:
    """From the page's own units to the pixels of its picture, turned by `quarters` clockwise."""

    def __init__(self, page: pdfium.PdfPage, size: Size, quarters: int) -> None:
        self.size, self.quarters = size, quarters
        self.degrees = (page.get_rotation() + 90 * quarters) % 360  # of text that is then level
        to_device = pdfium.PdfPosConv(page, (0, 0, _UNITS, _UNITS, quarters)).to_bitmap
        (x, y), (x1, y1), (x2, y2) = to_device(0, 0), to_device(100, 0), to_device(0, 100)
        across, down = size[0] / _UNITS, size[1] / _UNITS
        self._x = (x1 - x) * across / 100, (x2 - x) * across / 100, x * across
        self._y = (y1 - y) * down / 100, (y2 - y) * down / 100, y * down
        self.scale = math.hypot(*self._y[:2])

    def rect(self, left: float, bottom: float, right: float, top: float) -> Rect:
        (a, b, c), (d, e, f) = self._x, self._y
        x0, x1 = a * left + b * top + c, a * right + b * bottom + c
        y0, y1 = d * left + e * top + f, d * right + e * bottom + f
        if x1 < x0:
            x0, x1 = x1, x0
        return Rect(x0, y0, x1, y1) if y0 < y1 else Rect(x0, y1, x1, y0)


def address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


class Characters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page, self._text = page, page.get_textpage()
        if self._text.count_chars() > _MAX_CHARS:
            raise DocOwlError("limit_exceeded", f"a page has over {_MAX_CHARS:,} characters")
        self._found = list(self._read())

    @property
    def quarters(self) -> int:
        """Turns clockwise that make nearly all of the text level."""
        counts = Counter(run.degrees for _, _, run, _ in self._found)
        for degrees, count in counts.most_common(1):
            if degrees % 90 == 0 and count > 0.7 * len(self._found):
                return int(degrees - self._page.get_rotation()) // 90 % 4
        return 0

    def placed(self, frame: Frame) -> list[Char]:
        text, room, chars = self._text.raw, raw.FS_RECTF(), []
        left, right, bottom, top = (ctypes.c_double() for _ in range(4))

        @cache
        def level(run: Run) -> tuple[float, float] | None:
            if abs((run.degrees - frame.degrees + 180) % 360 - 180) > 10:
                return None
            return frame.rect(*run.origin, *run.origin).top, run.size * frame.scale

        for index, char, run, follows_space in self._found:
            raw.FPDFText_GetLooseCharBox(text, index, room)
            raw.FPDFText_GetCharBox(text, index, left, right, bottom, top)
            place = frame.rect(room.left, room.bottom, room.right, room.top)
            glyph = frame.rect(left.value, bottom.value, right.value, top.value)
            # Some fonts misstate their height, and some (Type 3) their size.
            if (line := level(run)) and 0.5 * line[1] < place.height < 3 * line[1]:
                is_on_it = run.degrees % 90 == 0 and place.top < line[0] < place.bottom + 1
                baseline = line[0] if is_on_it else place.y + 0.28 * line[1]
                place.top = baseline - _ASCENT * line[1]
                place.bottom = place.top + line[1]
            chars.append(Char(*place.edges, char, glyph, run, not line, follows_space))
        return chars

    def _read(self) -> Iterator[tuple[int, str, Run, bool]]:
        text, runs, follows_space = self._text.raw, {}, False
        for index in range(self._text.count_chars()):
            char = chr(min(raw.FPDFText_GetUnicode(text, index), 0x10FFFF))
            if char.isspace():
                follows_space |= char not in "\r\n"
            elif handle := raw.FPDFText_GetTextObject(text, index):
                if (key := address(handle)) not in runs:
                    runs[key] = self._run(handle, index)
                # pdfium marks a hyphen at a line's end with one of the first two.
                char = "-" if char in "\x02\ufffe\xad" else char
                yield index, char, runs[key], follows_space
                follows_space = False

    def _run(self, handle: Any, index: int) -> Run:
        text, matrix = self._text.raw, raw.FS_MATRIX()
        x, y, name = ctypes.c_double(), ctypes.c_double(), ctypes.create_string_buffer(128)
        raw.FPDFText_GetMatrix(text, index, matrix)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        raw.FPDFFont_GetBaseFontName(raw.FPDFTextObj_GetFont(handle), name, len(name))
        font, size = name.value.decode("latin-1").lower(), raw.FPDFText_GetFontSize(text, index)
        is_bold = bool(re.search("bold|black|heavy|demi|cmbx", font))
        degrees = round(math.degrees(math.atan2(size * matrix.b, size * matrix.a))) % 360
        size = abs(size) * math.hypot(matrix.c, matrix.d)
        return Run(handle, font, is_bold, size, (x.value, y.value), degrees)


def split_words(chars: list[Char]) -> list[list[Char]]:
    """A sideways line stays whole."""
    words: list[list[Char]] = []
    for char in chars:
        if words and _goes_on(words[-1][-1], char):
            words[-1].append(char)
        else:
            words.append([char])
    return words


def _goes_on(last: Char, char: Char) -> bool:
    gap = -char.overlap_x(last)
    if char.is_sideways or last.is_sideways:
        reach = 0.5 * max(char.width, char.height)
        is_near = gap < reach and -char.overlap_y(last) < reach
        return is_near and char.run.degrees == last.run.degrees
    if _is_raised(char, last) and gap < 0.1 * last.height:  # pdfium may put a space before it
        return True
    if char.follows_space or char.text in TICK_CHARS or last.text in TICK_CHARS:
        return False
    if char.run is last.run:
        return gap < 0.3 * char.height
    is_level = char.overlap_y(last) > 0.4 * min(char.height, last.height)
    is_symbol = SYMBOL_FONTS.search(last.run.font) and not last.text.isascii()
    return is_level and gap < 0.2 * max(char.height, last.height) and not is_symbol


def as_mark(word: list[Char]) -> Mark:
    main = max(word, key=lambda char: char.height)
    if main.is_sideways or abs(word[-1].y - word[0].y) > 2 * main.height:  # or written downward
        text = "".join(" " * char.follows_space + char.text for char in word).strip()
        return Mark(*around(word).edges, cleaned(text), is_sideways=True)
    text = "".join(_spelling(char, main) for char in word)
    if RIGHT_TO_LEFT.search(text):  # files differ in the order that they draw it in
        seen = "".join(char.text for char in sorted(word, key=lambda char: round(char.x, 1)))
        text = str(get_display(seen, base_dir="R"))
    left, right = min(char.left for char in word), max(char.right for char in word)
    return Mark(left, main.top, right, main.bottom, cleaned(text), main.run.is_bold)


def _spelling(char: Char, main: Char) -> str:
    """A footnote's number must not become another digit of the figure before it."""
    return char.text.translate(_RAISED) if _is_raised(char, main) else char.text


def _is_raised(char: Char, main: Char) -> bool:
    is_smaller = char.run is not main.run and char.height < 0.85 * main.height
    return is_smaller and main.top < char.bottom < main.bottom - 0.25 * main.height
