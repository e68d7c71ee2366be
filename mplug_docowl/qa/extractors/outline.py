"""Works out which rows of a table belong to which: by sections, indents and sums."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise, takewhile

from mplug_docowl.document.lexicon import NO_VALUE, TOTAL
from mplug_docowl.document.notation.dates import YEAR
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.totals import TableRow, judge_totals

_INDENT = 0.003  # This is a share of the page's width.
_MAX_DEPTH, _MAX_PARTS = 5, 60
_MAX_ROWS = 200  # In a longer table some row is the sum of its neighbours by chance.
_MIN_DIGITS = 7  # So many digits must agree before a sum is more than chance.
_ROUNDING = Decimal("0.0002")


class RowOutline:
    """Sets `section` and `is_total` on a table's cells.

    `entries` are the rows that are neither totals nor headings, and `sections` gives the name of
    the section that each is in.
    """

    def __init__(self, rows: dict[int, list[Candidate]], stub: int, headings: set[int]) -> None:
        self._rows = rows
        self._names = {
            row: x for row, cells in rows.items() for x in cells if x.cell and x.cell[2] == stub
        }
        self._headings = {row for row in headings if row in rows}
        self._figures = {row: self._figures_of(row) for row in rows}
        self.sections: dict[int, Candidate] = {}
        self._mark_sections()
        self._link_names()
        totals, self.doubts = self._named_totals()
        if len(rows) <= _MAX_ROWS:
            leading = self._sums(list(rows)[::-1], totals)
            totals |= leading | self._sums([row for row in rows if row not in leading], totals)
        for cell in (cell for row in totals for cell in rows[row]):
            cell.is_total = True
        self.entries = [row for row in rows if row not in totals and row not in self._headings]
        self.sections = {row: self.sections[row] for row in self.entries if row in self.sections}

    @staticmethod
    def without_total_column(series: list[int], rows: list[dict[int, Candidate]]) -> list[int]:
        """Leaves out a first or last column that the others add up to, and marks its cells."""
        for total in (series[-1], series[0]) if len(series) > 2 else ():
            figures = [[row[n].number or 0 for n in series if n in row] for row in rows]
            own = [row[total].number or 0 if total in row else 0 for row in rows]
            holds = [sum(x) == 2 * y for x, y in zip(figures, own, strict=True) if y]
            if len(holds) > 1 and sum(holds) > 0.8 * len(holds):
                for row in (row for row in rows if total in row):
                    row[total].is_total = True
                return [n for n in series if n != total]
        return series

    def _figures_of(self, row: int) -> dict[int, Decimal]:
        cells = (x for x in self._rows[row] if x is not self._names.get(row) and x.unit != "%")
        return {x.cell[2]: x.number for x in cells if x.cell and x.number is not None}

    def _mark_sections(self) -> None:
        """Keeps a stack of the open sections, each with how many others open straight after it."""
        stack: list[tuple[Candidate, int]] = []
        parents: list[Candidate] = []
        ends = self._closing_rows()
        for row, cells in self._rows.items():
            name = self._name_of(row)
            closed = (n for n, (section, _) in enumerate(stack) if ends.get(section, row) < row)
            stack = stack[: next(closed, None)]
            if name and row in self._headings:
                following = range(row + 1, row + _MAX_DEPTH)
                depth = len(list(takewhile(self._headings.__contains__, following)))
                stack = [
                    (section, own)
                    for section, own in stack[-_MAX_DEPTH:]
                    if own > depth or section in ends or _holds(section, name)
                ]
            if name:
                parents = [x for x in parents[-_MAX_DEPTH:] if _is_set_in(name, x)]
            owners = list(dict.fromkeys([*parents[::-1], *(x for x, _ in stack[::-1])]))
            if owners:
                self.sections[row], texts = owners[0], tuple(x.text for x in owners)
                for cell in cells:
                    cell.section = texts
            if name and row in self._headings:
                stack.append((name, depth))
            if name and name.number is None and name.day is None:
                parents.append(name)

    def _closing_rows(self) -> dict[Candidate, int]:
        """Finds each section's last row, whose name ends as the section's does: "Total assets"."""
        found: dict[Candidate, int] = {}
        words = {row: re.findall(r"\w+", x.text.lower()) for row, x in self._names.items()}
        for row in self._headings if len(self._rows) <= _MAX_ROWS else ():
            ending = re.findall(r"\w+", self._rows[row][0].text.lower())[-2:]
            later = (n for n in words if row < n <= row + _MAX_PARTS and n not in self._headings)
            own = [n for n in later if ending and words[n][1:][-len(ending) :] == ending]
            # An entry may end so too, as "Other assets" does, but the closing row is a total.
            closing = (
                n for n in own if n + 1 in self._headings or TOTAL.search(self._names[n].text)
            )
            if (end := next(closing, own[-1] if own else None)) is not None:
                found[self._rows[row][0]] = end
        return found

    def _link_names(self) -> None:
        names = {row: self._name_of(row) for row in self._rows}
        link([name for name in names.values() if name])
        sections = [name for row, name in names.items() if name and row in self._headings]
        for row, name in names.items():
            if name and name.neighbours is not None:
                if row in self.sections:
                    name.neighbours["section"] = self.sections[row]
                later = sections[sections.index(name) + 1 :] if row in self._headings else []
                if outside := next((x for x in later if name.text not in x.section), None):
                    name.neighbours["next_section"] = outside

    def _name_of(self, row: int) -> Candidate | None:
        return self._rows[row][0] if row in self._headings else self._names.get(row)

    def _named_totals(self) -> tuple[set[int], list[str]]:
        """Judges the rows that are called totals, or have no name, by the table's arithmetic."""
        judged, names = [], []
        for row, cells in self._rows.items():
            words = [x for x in cells if x.number is None and not NO_VALUE.fullmatch(x.text)]
            called = next((x for x in words[:2] if TOTAL.search(x.text)), None)
            is_nameless = not words and row not in self._names
            details = frozenset(x.cell[2] for x in words if x.cell and x is not called)
            is_suspect = bool(called or is_nameless) and row not in self._headings
            entry = TableRow(self._figures[row], details, is_suspect, not is_nameless)
            is_plain = not entry.figures or not called or len(called.text.split()) == 1
            judged.append(replace(entry, is_plain=is_plain, is_section=row in self._headings))
            names.append((called or cells[0]).text if not is_nameless else "")
        if not any(row.is_suspect for row in judged):
            return set(), []
        verdicts, numbers = judge_totals(judged), list(self._rows)
        suspects = {n for n, row in enumerate(judged) if row.is_suspect}
        return {numbers[n] for n in suspects - verdicts.entries}, verdicts.reasons(names)

    def _sums(self, rows: list[int], named: set[int]) -> set[int]:
        """Finds the rows that are the sum of those met just before. A sum replaces its parts."""
        met: list[int] = []
        sums = set()
        for row in (row for row in rows if self._figures[row]):
            if count := self._count_parts(row, met[: -_MAX_PARTS - 1 : -1], row in named):
                if name := self._names.get(row):
                    for cell in (cell for part in met[-count:] for cell in self._rows[part]):
                        cell.section += (name.text,) * (name.text not in cell.section)
                del met[-count:]
                sums.add(row)
            met.append(row)
        return sums

    def _count_parts(self, row: int, nearest: list[int], is_named: bool) -> int:
        wanted = dict(list(self._figures[row].items())[-3:])
        digits = sum(len(value.as_tuple().digits) for value in wanted.values() if value)
        if not digits or (digits < _MIN_DIGITS and not is_named):
            return 0
        left, num_parts = dict(wanted), 0
        for count, part in enumerate(nearest, 1):
            figures = self._figures[part]
            left = {n: x - figures.get(n, 0) for n, x in left.items()}
            num_parts += any(figures.get(n) for n in left)
            if num_parts > 1 and all(abs(left[n]) <= _ROUNDING * abs(wanted[n]) for n in left):
                return count
        return 0


def link(names: list[Candidate]) -> None:
    """Tells each of a run of names which ones stand before it and after it."""
    for before, after in pairwise(names):
        before.neighbours = (before.neighbours or {}) | {"after": after}
        after.neighbours = {"before": before}


def _is_set_in(name: Candidate, other: Candidate) -> bool:
    return name.regions[0].box[0] > other.regions[0].box[0] + _INDENT


def _holds(section: Candidate, name: Candidate) -> bool:
    """Tells whether a new section lies within an open one. A year holds all up to the next year."""
    is_dated = re.search(YEAR, section.text) and not re.search(YEAR, name.text)
    return bool(is_dated) or _is_set_in(name, section)
