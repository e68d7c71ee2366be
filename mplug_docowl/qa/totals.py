"""Tells a table's totals from its entries. A total is a row that the others add up to.

Its name only makes a row a suspect: a customer may be called Total, and a total may have no name.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

Figures = dict[int, Decimal]
"""These are a row's amounts by column, without its percentages."""

_NEARLY = Decimal("0.1")  # A sum with a misread or a missing part may be off by this share.
_MAX_SUSPECTS, _MAX_NAMED = 200, 3


@dataclass(frozen=True)
class TableRow:
    """A row of a table's body. One that has no cells besides its name heads a section."""

    figures: Figures
    # These columns hold its dates and words, apart from its name.
    details: frozenset[int] = frozenset()
    is_suspect: bool = False  # It has a name such as totals have, or no name.
    is_named: bool = True
    # Its name is a bare word for a total, and may stand over means or rates.
    is_plain: bool = False
    is_section: bool = False


@dataclass
class Verdicts:
    """The positions of suspect rows, by what they turned out to be. The rest are totals."""

    entries: set[int] = field(default_factory=set)
    doubtful: set[int] = field(default_factory=set)  # Arithmetic does not settle these.

    def reasons(self, names: Sequence[str]) -> list[str]:
        """Words the first doubts for a person, given the name of each row."""
        return [
            f'the row "{names[n][:60]}" is not the sum of others, but was taken for a total'
            if n not in self.entries
            else f'the row "{names[n][:60]}" is not the sum of others, so it counts as an entry'
            for n in sorted(self.doubtful)[:_MAX_NAMED]
        ]


def judge_totals(rows: Sequence[TableRow]) -> Verdicts:
    """Finds the suspect rows that are ordinary entries, in time linear in the table's length."""
    ordinary = [row for row in rows if not (row.is_suspect or row.is_section)]
    counts = Counter(column for row in ordinary for column in row.details)
    usual = {column for column, count in counts.items() if count > len(ordinary) / 2}
    largest: Figures = {}
    for column, value in (item for row in ordinary for item in row.figures.items()):
        largest[column] = max(largest.get(column, value.copy_abs()), abs(value))
    verdicts = Verdicts()
    if len(ordinary) < 2 and not any(row.is_suspect and row.is_named for row in rows):
        return Verdicts(set(range(len(rows))))  # The table has only figures.
    for number, row in enumerate(rows):
        if row.is_suspect and usual and len(row.details) >= max(len(usual) - 1, 1):
            verdicts.entries.add(number)
    sums = _Sums(rows, verdicts.entries)
    last = max((n for n, row in enumerate(rows) if not row.is_suspect), default=0)
    has_total = False
    for number, row in enumerate(rows):
        if not row.is_suspect or number in verdicts.entries:
            continue
        if not any(row.figures.values()):
            verdicts.entries.update([number] * (not row.is_plain))
            continue
        misses = sums.misses(number)
        if min(misses.values(), default=0) == 0:
            has_total = True
            continue
        if has_total and number > last:
            continue  # Tax, payments and what is due follow a bill's first sum.
        around = [*rows[max(number - 1, 0) : number], *rows[number + 1 : number + 2]]
        is_inside = 0 < number < last and not any(x.is_section for x in around)
        is_small = all(abs(x) < largest.get(column, 0) for column, x in row.figures.items())
        is_near = max(misses.values()) < _NEARLY
        if not is_near and (is_inside or (is_small and not row.is_plain)):
            verdicts.entries.add(number)
            sums.admit(number)
        if is_near or not is_inside or (row.is_named and not is_small):
            verdicts.doubtful.add(number)
    if sums.is_borne_out(verdicts.entries):
        verdicts.doubtful -= verdicts.entries
    return verdicts


class _Sums:
    """The running sums of a table's entries, from which any run of them is added at once."""

    def __init__(self, rows: Sequence[TableRow], entries: set[int]) -> None:
        self._rows = rows
        self._running: list[Figures] = [{}]
        for number, row in enumerate(rows):
            is_entry = not row.is_suspect or number in entries
            self._running.append(_added([self._running[-1], row.figures if is_entry else {}]))
        self._breaks = [
            n for n, x in enumerate(rows) if x.is_section or (x.is_suspect and n not in entries)
        ]
        self._positions = {number: index for index, number in enumerate(self._breaks)}
        self._admitted: list[int] = []

    def admit(self, number: int) -> None:
        """Counts a suspect row as an entry in all the sums that are tried after this call."""
        if len(self._admitted) < _MAX_SUSPECTS:
            self._admitted.append(number)

    def misses(self, number: int) -> Figures:
        """Gives, for each of a row's figures, the share by which the nearest sum misses it.

        A sum is of the entries from an earlier break, or up to a later one, perhaps with the
        totals before it. One that is off only by the rounding of its parts misses by nothing.
        """
        index, end = self._positions[number], len(self._rows)
        earlier, later = (
            self._breaks[max(index - 12, 0) : index],
            self._breaks[index + 1 : index + 13],
        )
        runs = [(start, number) for start in (0, *earlier)] + [(number, x) for x in (*later, end)]
        tried = [(self._run(*run), run[1] - run[0]) for run in runs]
        for first, start in enumerate(earlier):
            carried = self._rows[start].figures
            totals = _added(self._rows[n].figures for n in earlier[first:])
            tried += (
                (_added([x, self._run(start, number)]), number - start) for x in (carried, totals)
            )
            tried.append((carried, 0))
        return {
            column: min(
                _relative_error(value, total.get(column, Decimal()), count)
                for total, count in tried
            )
            for column, value in self._rows[number].figures.items()
            if value
        }

    def is_borne_out(self, entries: set[int]) -> bool:
        """Tells whether the last row is the sum of all entries, which proves them to be such."""
        last, whole = self._rows[-1:], self._run(0, len(self._rows))
        if not last or not last[0].is_suspect or len(self._rows) - 1 in entries:
            return False
        return any(value and value == whole.get(n) for n, value in last[0].figures.items())

    def _run(self, start: int, stop: int) -> Figures:
        before = self._running[start]
        between = {n: x - before.get(n, 0) for n, x in self._running[stop].items()}
        admitted = (self._rows[n].figures for n in self._admitted if start <= n < stop)
        return _added([between, *admitted])


def _added(rows: Iterable[Figures]) -> Figures:
    total: Figures = {}
    for row in rows:
        for column, value in row.items():
            total[column] = total.get(column, 0) + value
    return total


def _relative_error(value: Decimal, total: Decimal, num_parts: int) -> Decimal:
    """Returns the share by which a sum misses a value, or 0 if rounding explains the gap.

    Signs are ignored, since accounts may print costs without one.
    """
    gap = abs(abs(value) - abs(total))
    last_digit = Decimal(1).scaleb(int(value.as_tuple().exponent))
    is_rounding = gap <= min(last_digit * num_parts / 2, abs(value) / 200)
    return Decimal() if is_rounding else gap / abs(value)
