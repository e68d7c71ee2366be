"""Prints a typed paper, cleanly or with the faults of OCR, and reads it back as the server does."""

import re
from random import Random

from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.layout.analysis import lay_out
from mplug_docowl.document.lexicon import is_numeric
from mplug_docowl.document.marks import Mark, Marks
from mplug_docowl.document.structure import Page
from training.written import Paper, with_ticks

_SIZE, _PITCH, _MARGIN = 18, 0.6, 50  # The pitch is a share of the font's size.
_TEXT = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(r"\s*[-=_*~ ]{8,}")
_LOOK_ALIKES = dict(zip("OoIlieaSBnrtE", "00l1lcosBmnlF", strict=True))
_NUM_TOP_LINES = 6


def typed_page(paper: Paper, random: Random, is_scan: bool) -> Page:
    return lay_out(_Typewriter(paper, random, is_scan).marks, 1)


class _Typewriter:
    def __init__(self, paper: Paper, random: Random, is_scan: bool) -> None:
        self._random, self._is_scan = random, is_scan
        labels = [label for _, label in paper.questions]
        self._answers = " ".join(text for label in labels for text in label.operands)
        unlabelled = {x.operands[0] for x in labels if x.operation == "select" and not x.name}
        self._char = random.choice([_PITCH, 0.54, 0.5]) * _SIZE
        self._lost_spaces = random.choice([0, 0.05, 0.3]) * is_scan
        leading, y = random.uniform(1.2, 1.65) * _SIZE, float(_MARGIN)
        width = max(map(len, paper.lines)) * _PITCH * _SIZE
        self.marks = Marks((int(width) + 2 * _MARGIN, 0))
        for number, line in enumerate(paper.lines):
            if _RULE.fullmatch(line):
                self.marks.rules += [Rect(_MARGIN, y + 5, _MARGIN + width, y + 5)] * (not is_scan)
                y += leading * 0.7
                continue
            # A name at the top is often set larger.
            is_name = line.strip() in unlabelled and not re.search(r"\d", line)
            is_large = number < _NUM_TOP_LINES and random.random() < (0.45 if is_name else 0.08)
            scale = random.uniform(1.2, 1.7) if is_large and "  " not in line.strip() else 1
            for match in _TEXT.finditer(line):
                self._put(match, y, scale)
            y += leading * scale
        self.marks.size = self.marks.size[0], int(y) + _MARGIN

    def _put(self, match: re.Match[str], y: float, scale: float) -> None:
        random, text = self._random, with_ticks(match[0])
        start, end = (_MARGIN + n * _PITCH * _SIZE for n in match.span())
        x = end - len(text) * self._char if is_numeric(text) else start
        y += random.uniform(-0.12, 0.12) * _SIZE * self._is_scan
        text = re.sub(r"\.{4,}", lambda dots: " " * len(dots[0]), text) if self._is_scan else text
        text = re.sub(
            r"(?<=[^\W\d]) (?=\w)", lambda _: " " * (random.random() > self._lost_spaces), text
        )
        for word in re.finditer(r"\S+", text):
            left, right = (x + n * self._char for n in word.span())
            self.marks.words.append(
                Mark(left, y, right, y + _SIZE * scale, self._misread(word[0]), False)
            )

    def _misread(self, word: str) -> str:
        if not self._is_scan or word in self._answers or self._random.random() > 0.06:
            return word
        place = self._random.randrange(len(word))
        return word[:place] + _LOOK_ALIKES.get(word[place], word[place]) + word[place + 1 :]
