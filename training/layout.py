"""Prints a written paper in a random layout, and reads it back as the server would."""

import html
import re
from random import Random

from mplug_docowl.document.backends import plain_text
from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.layout.analysis import lay_out
from mplug_docowl.document.lexicon import is_numeric
from mplug_docowl.document.marks import TICKED, UNTICKED, Mark, Marks
from mplug_docowl.document.structure import Page
from mplug_docowl.document.typeset.pagination import paginate
from mplug_docowl.document.typeset.structure import build_structure
from training.written import Run, cells_of, pair_of, runs_of

_WIDTH, _HEIGHT, _MARGIN, _SIZE = 1400, 1900, 70, 18
_CHAR, _LEADING = 0.48, 1.35  # These are shares of the font's size.


def from_html(text: str) -> list[Page]:
    pages = paginate(plain_text.read(text.encode()))
    return [build_structure(page, number, None) for number, page in enumerate(pages, 1)]


def pages_of(lines: list[str], random: Random) -> list[Page]:
    if random.random() < 0.15:
        return from_html(as_html(lines))
    return [lay_out(marks, n) for n, marks in enumerate(_Printer(random).print(runs_of(lines)), 1)]


def as_html(lines: list[str]) -> str:
    return '<!doctype html><meta charset="utf-8">' + "".join(map(_run_as_html, runs_of(lines)))


def _run_as_html(run: Run) -> str:
    kind, lines = run[0], [html.escape(line, quote=False) for line in run[1]]
    if kind == "|":
        tags = ["th"] + ["td"] * len(lines)
        rows = (
            "".join(f"<{t}>{x}</{t}>" for x in cells_of(y))
            for t, y in zip(tags, lines, strict=False)
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
    if kind == "item":
        return f"<ul>{''.join(f'<li>{line[2:]}</li>' for line in lines)}</ul>"
    if kind == "#":
        return "".join(f"<h2>{line.lstrip('# ')}</h2>" for line in lines)
    lines = [line.replace(" ::", ":") for line in lines]
    return f"<p>{('</p><p>' if kind == 'prose' else '<br>').join(lines)}</p>"


class _Printer:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._pages = [Marks((_WIDTH, _HEIGHT))]
        self._y = float(_MARGIN)
        self._has_bold = random.random() < 0.6  # A scan's text has no weight.
        self._colon = random.choice([":", ""])

    def print(self, runs: list[Run]) -> list[Marks]:
        blocks: list[list[Run]] = [[]]
        for run in runs:
            if run[0] and not (run[0] == "#" and blocks[-1]):
                blocks[-1].append(run)
            elif run[0] or [kind for kind, _ in blocks[-1]] not in ([], ["#"]):
                blocks.append([run] * bool(run[0]))
        blocks = list(filter(None, blocks))
        while blocks:
            is_shared = len(blocks) > 1 and all(map(_is_narrow, blocks[:2]))
            count = 2 if is_shared and self._random.random() < 0.55 else 1
            num_lines = max(
                sum(len(x) // 140 + 1.4 for _, y in z for x in y) for z in blocks[:count]
            )
            if self._y + num_lines * _SIZE * 2 > _HEIGHT - _MARGIN and self._pages[-1].words:
                self._pages.append(Marks((_WIDTH, _HEIGHT)))
                self._y = _MARGIN
            top, bottom, width = self._y, self._y, (_WIDTH - 2 * _MARGIN) / count
            for side in range(count):
                self._y = top
                for kind, lines in blocks.pop(0):
                    self._run(kind, lines, _MARGIN + side * width, width - 60 * (count - 1))
                bottom = max(bottom, self._y)
            self._y = bottom + _SIZE * self._random.uniform(0.9, 2.2)
            self._pages[-1].size = _WIDTH, max(_HEIGHT, int(self._y) + _MARGIN)
        return self._pages

    def _run(self, kind: str, lines: list[str], left: float, width: float) -> None:
        if kind == "|":
            self._table([cells_of(x) for x in lines if re.search(r"[^-|: ]", x)], left, width)
        elif kind == "pair":
            self._pairs(list(map(pair_of, lines)), left, width)
        for line in lines if kind not in ("|", "pair") else ():
            if kind == "#":
                size = _SIZE * (1.15 if line.startswith("##") else self._random.uniform(1.1, 1.7))
                self._line(line.lstrip("# "), left, width, size, is_bold=True)
            else:
                self._line(f"• {line[2:]}" if kind == "item" else line, left, width)
                self._y += _SIZE * 0.8 * (kind == "prose")

    def _pairs(self, pairs: list[list[str]], left: float, width: float) -> None:
        random = self._random
        style = random.choice(["inline", "aligned", "aligned", "far", "numbered", "boxes", "boxes"])
        longest, widest = (max(len(x[n]) for x in pairs) * _CHAR * _SIZE + 45 for n in (0, 1))
        if style == "boxes":
            across = min(int(width // max(longest, widest)), random.randint(2, 6))
        else:
            fitting = max(int(width // (longest + widest + 110 * (style == "numbered"))), 1)
            across = min(fitting, random.choice([1, 2, 4]), (len(pairs) + 1) // 2)
        if not across or any(TICKED in x or UNTICKED in x for _, x in pairs):
            style, across = "inline", 1
        step, size = width / across, _SIZE * random.choice([0.75, 1])
        rules, is_ruled = self._pages[-1].rules, style != "inline" and random.random() < 0.25
        for start in range(0, len(pairs), across):
            top = bottom = self._y
            for number, (label, value) in enumerate(pairs[start : start + across]):
                x, self._y = left + number * step + 6 * is_ruled, top + 5 * is_ruled
                if style == "boxes":
                    self._line(label, x, step, size, is_bold=size == _SIZE)
                    self._line(value, x, step)
                    self._y += 0.5 * _SIZE
                else:
                    end = self._label(label, x, style, str(start + number + 1), longest)
                    if style in ("far", "numbered") and is_numeric(value):
                        end = max(end, x + min(step, 800) - 50 - len(value) * _CHAR * _SIZE)
                    self._line(value, end, max(x + step - end, 200))
                bottom = max(bottom, self._y)
            if is_ruled:
                rules += (Rect(left, y, left + width, y) for y in (top, bottom))
                rules += (
                    Rect(left + n * step, top, left + n * step, bottom) for n in range(across + 1)
                )
            self._y = bottom

    def _label(self, label: str, x: float, style: str, number: str, longest: float) -> float:
        """Prints a label, and returns where its value may start."""
        if style == "inline":
            return self._put(f"{label}:", x)
        if style == "numbered":  # As on a tax form, the line's number is repeated by its box.
            self._put(f"{number} {label}", x)
            return self._put(number, x + longest + 25) + 40
        self._put(label + self._colon, x)
        return x + longest

    def _table(self, rows: list[list[str]], left: float, width: float) -> None:
        count = max(map(len, rows), default=0)
        chars = [max(len(x[n]) for x in rows if n < len(x)) + 5 for n in range(count)]
        size = min(_SIZE, width / (sum(chars) * _CHAR or 1))
        scale = self._random.uniform(size * _CHAR, width / (sum(chars) or 1))
        edges = [left + scale * sum(chars[:n]) for n in range(count + 1)]
        is_ruled, rules, top = self._random.random() < 0.35, self._pages[-1].rules, self._y
        for number, row in enumerate(rows):
            if is_ruled:
                rules.append(Rect(edges[0], self._y, edges[-1], self._y))
            self._y += 0.3 * size
            for column, text in enumerate(row):
                is_right = column and is_numeric(rows[-1][min(column, len(rows[-1]) - 1)])
                x = (
                    edges[column + 1] - (len(text) + 1) * _CHAR * size
                    if is_right
                    else edges[column] + 6
                )
                self._put(text, x, size, is_bold=not number)
            self._y += 1.25 * size
        if is_ruled:
            rules.append(Rect(edges[0], self._y, edges[-1], self._y))
            rules += (Rect(x, top, x, self._y) for x in edges)
        self._y += 0.7 * _SIZE

    def _line(
        self, text: str, left: float, width: float, size: float = _SIZE, is_bold: bool = False
    ) -> None:
        x = left
        for word in text.split():
            if x > left and x + len(word) * _CHAR * size > left + width:
                x, self._y = left, self._y + _LEADING * size
            x = self._put(word, x, size, is_bold)
        self._y += _LEADING * size

    def _put(self, text: str, x: float, size: float = _SIZE, is_bold: bool = False) -> float:
        for word in text.split():
            end = x + max(len(word) * _CHAR, word in (TICKED, UNTICKED)) * size
            mark = Mark(x, self._y, end, self._y + size, word, is_bold and self._has_bold)
            self._pages[-1].words.append(mark)
            x = end + 0.3 * size
        return x


def _is_narrow(block: list[Run]) -> bool:
    return all(len(line) < 66 for _, lines in block for line in lines)
