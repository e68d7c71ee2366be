"""Makes candidates of labelled values and short lines, each with its neighbours on the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mplug_docowl.document.geometry import Rect, union
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.dates import PERIOD
from mplug_docowl.document.notation.units import unit_of
from mplug_docowl.document.structure import Box, Line, Page, Word
from mplug_docowl.qa.candidate import Candidate, CandidateKind, Region
from mplug_docowl.qa.extractors.strips import strips_of
from mplug_docowl.retrieval.sentences import is_prose

_MAX_LINES = 1500  # A page with more is a long table, whose cells have their headings.
_WIDE_GAP = 1.5  # This is in line heights.
_MAX_RUN, _MAX_RUN_WORDS = 5, 9
_MAX_CONTEXT_CHARS, _MAX_NEIGHBOURS = 160, 24
_MAX_LABEL_CHARS = 110  # A longer one is several lines of a form, which layout took for one cell.


def line_candidates(
    pages: Sequence[Page], cells: Sequence[Candidate], notation: Notation
) -> Iterator[Candidate]:
    """Yields what the cells do not hold already. A cell that is a labelled value gets its label."""
    by_page: dict[int, list[Candidate]] = defaultdict(list)
    for cell in cells:
        by_page[cell.regions[0].page].append(cell)
    for page in pages:
        if page.values or any(not block.table for block in page.blocks):
            for candidate in _Neighbours(page).candidates(by_page[page.number]):
                candidate.typed(notation)
                if candidate.number is not None:
                    candidate.unit = unit_of(candidate.text, candidate.label[:1])
                yield candidate


class _Neighbours:
    """Finds the lines to the left of, to the right of, over and under any box of a page."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._loose: list[Line] = []
        self._tabled: list[Line] = []
        self._titles: list[tuple[Box, str]] = []
        lines: list[Line] = []
        for block in page.blocks:
            own = [line for row in block.rows for line in row]
            if block.table and not page.is_typeset:
                own = [part for line in own for part in _printed_lines(line, page)]
            own = [line for line in own if line.text.strip(" .")]
            lines += own if len(own) < _MAX_LINES else ()
            self._loose += () if block.table or is_prose(block) else own
            self._tabled += (
                own if block.table and not page.is_typeset and len(own) < _MAX_LINES else ()
            )
            if block.kind in ("heading", "caption"):
                self._titles.append((block.box, _clipped(block.text)))
        self._loose += _cut_apart(page, lines)
        self._lines = lines
        self._edges = np.array([line.box for line in lines] or np.empty((0, 4))).T
        self._is_worded = np.array([sum(map(str.isalpha, x.text)) > 2 for x in lines], bool)

    def candidates(self, cells: list[Candidate]) -> Iterator[Candidate]:
        found = [self._of_line(line) for line in self._loose]
        by_text: dict[str, list[Candidate]] = {}
        for candidate in (*cells, *found):
            by_text.setdefault(candidate.text, []).append(candidate)
        # What layout took for one table may be a form, or two tables side by side.
        unplaced = []
        for line in self._tabled:
            own = self._of_line(line)
            twins = [x for x in by_text.get(own.text, ()) if _overlaps(x, line.box)]
            is_heading = bool(twins) and twins[0].kind == "heading"
            if twins and own.label and len("".join(twins[0].label[:1])) > _MAX_LABEL_CHARS:
                twins[0].label, twins[0].heading, twins[0].section = own.label, (), ()
            if not twins or (
                own.label and not is_heading and own.label[0].rstrip(": ") not in _names(twins[0])
            ):
                unplaced += [line] * (not twins)
                found.append(own)
                by_text.setdefault(own.text, []).insert(0, own)
        for pair in self._page.values:
            text, label = " ".join(pair.value.split()), _clipped(pair.label)
            same = (x for x in by_text.get(text, ()) if _overlaps(x, pair.box))
            if not (twin := next(same, None)):
                found.append(twin := self._at("labelled", text, pair.box, pair.label_box))
                twin.stored = pair.stored
            if twin.kind != "cell" or label not in twin.heading:
                twin.kind = "cell" if twin.kind == "cell" else "labelled"
                twin.label = (label, *(x for x in twin.label if x.rstrip(": ") != label))[:2]
        for cell in (cell for cell in cells if not cell.section and len(cells) < _MAX_LINES):
            cell.title += tuple(x for x in self._title(cell.regions[0].box) if x not in cell.title)
        yield from found
        yield from (run for line in self._loose + unplaced for run in self._runs(line))

    def _of_line(self, line: Line) -> Candidate:
        candidate = self._at("line", " ".join(line.text.split()), line.box, line.box)
        if " ".join(word.text for word in line.words) == candidate.text:
            candidate.words = tuple((self._page.number, word) for word in line.words)
        return candidate

    def _at(self, kind: CandidateKind, text: str, box: Box, label_box: Box) -> Candidate:
        whole = union([box, label_box])
        left, right = self._in_row(whole)
        worded = [n for n in left if self._is_worded[n]]
        above = self._in_column(whole, -1)
        heading = [n for n in above if self._is_worded[n] or PERIOD.fullmatch(self._lines[n].text)]
        return Candidate(
            kind,
            text,
            (Region(self._page.number, box, text),),
            label=self._texts(worded[:1]) if label_box == box else (),
            heading=self._texts(heading[:1]),
            section=self._texts(self._openings(whole, above)),
            beside=self._texts(right[:2] + left[:1] + worded[1:2] + self._in_column(whole, 1)[:1]),
            title=self._title(whole),
        )

    def _runs(self, first: Line) -> Iterator[Candidate]:
        """Yields the line with the next few that stand close under it, as in an address."""
        run = [first]
        while len(run) < _MAX_RUN and _may_run_on(run[-1]):
            below = [self._lines[n] for n in self._in_column(run[-1].box, 1)[:1]]
            if not (below and _is_stacked(run[-1].box, below[0].box) and _may_run_on(below[0])):
                return
            run.append(below[0])
            box = union(x.box for x in run)
            yield self._at("lines", _run_text(run), box, box)

    def _in_row(self, box: Box) -> tuple[list[int], list[int]]:
        left, top, right, bottom = self._edges
        shared = np.minimum(bottom, box[3]) - np.maximum(top, box[1])
        is_level = shared > 0.4 * np.minimum(bottom - top, box[3] - box[1])
        middle = (left + right) / 2
        return (
            _nearest(is_level & (middle < box[0]), box[0] - right),
            _nearest(is_level & (middle > box[2]), left - box[2]),
        )

    def _in_column(self, box: Box, step: int) -> list[int]:
        """Returns the lines under a box, or over it for a `step` of -1, from the nearest on."""
        left, top, right, bottom = self._edges
        is_aligned = (left < box[2]) & (right > box[0])
        distance = (top + bottom) / 2 - box[3] if step > 0 else box[1] - (top + bottom) / 2
        return _nearest(is_aligned & (distance > 0), distance)

    def _openings(self, box: Box, above: list[int]) -> list[int]:
        """Returns the top line of the stack of lines that a box is in, and the one over that."""
        count = 0
        for number in above:
            if not _is_stacked(self._lines[number].box, box):
                break
            box, count = self._lines[number].box, count + 1
        return above[max(count - 1, 0) : count + 1]

    def _title(self, box: Box) -> tuple[str, ...]:
        over = [(x[3], text) for x, text in self._titles if x[3] <= box[1] and x[0] < box[2]]
        return (max(over)[1],) if over else ()

    def _texts(self, numbers: list[int]) -> tuple[str, ...]:
        return tuple(_clipped(self._lines[n].text) for n in numbers)


def _printed_lines(cell: Line, page: Page) -> list[Line]:
    """Cuts a cell's text wherever it goes on in another line, or after a wide gap."""
    parts: list[list[Word]] = []
    for word in cell.words:
        left, top, _, bottom = word.box
        last = parts[-1][-1].box if parts else None
        reach = _WIDE_GAP * (bottom - top) * page.size[1] / page.size[0]
        if not (last and last[1] < (top + bottom) / 2 < last[3] and abs(left - last[2]) < reach):
            parts.append([])
        parts[-1].append(word)
    if len(parts) < 2:
        return [cell]
    return [
        Line(" ".join(x.text for x in part), union(x.box for x in part), tuple(part))
        for part in parts
    ]


def _cut_apart(page: Page, lines: list[Line]) -> list[Line]:
    """Finds the runs of words that layout cut into several cells, as it may an IBAN's groups."""
    known = "\n".join(" ".join(line.text.split()) for line in lines)
    is_worth_it = not page.is_typeset and 0 < len(lines) < _MAX_LINES // 3
    groups = (x for strip in (strips_of(page) if is_worth_it else ()) for x in strip)
    return [
        Line(x.text, x.box, x.words) for x in groups if x.text not in known and ". ." not in x.text
    ]


def _run_text(run: list[Line]) -> str:
    """Lines with a figure among them are an address, and are parted by commas."""
    texts = [" ".join(line.text.split()) for line in run]
    comma = "," * any(character.isdigit() for text in texts for character in text)
    return " ".join([*(x + comma * (x[-1] not in ",;-&") for x in texts[:-1]), texts[-1]])


def _names(cell: Candidate) -> list[str]:
    return [_clipped(name).rstrip(": ") for name in cell.label[:1]]


def _nearest(is_kept: np.ndarray, distance: np.ndarray) -> list[int]:
    (kept,) = is_kept.nonzero()
    return kept[distance[kept].argsort(kind="stable")][:_MAX_NEIGHBOURS].tolist()


def _clipped(text: str) -> str:
    """Gives a text that is only context, without a leader's dots or the tail of a long line."""
    return " ".join(word for word in text.split() if word.strip("."))[:_MAX_CONTEXT_CHARS]


def _overlaps(candidate: Candidate, box: Box) -> bool:
    own, other = Rect(*candidate.regions[0].box), Rect(*box)
    return own.overlap_x(other) > 0 and own.overlap_y(other) > 0


def _is_stacked(upper: Box, lower: Box) -> bool:
    return lower[1] - upper[3] < 0.9 * min(upper[3] - upper[1], lower[3] - lower[1])


def _may_run_on(line: Line) -> bool:
    is_short = len(line.text.split()) <= _MAX_RUN_WORDS
    return is_short and ":" not in line.text and any(map(str.isalpha, line.text))
