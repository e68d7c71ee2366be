"""Finds the operations over a grid that could give an answer, for many selections of rows at once.

It works in floats and passes over ties, so the executor has to confirm what it finds.
"""

from collections.abc import Collection, Iterator

import numpy as np

from mplug_docowl.qa.grid import Column, Grid
from training.judge import Judge, plain

Found = tuple[str, int, Column | None, Column | None]
"""This is an operation, the index of its selection, its measure and its output."""

_SLACK = 0.06


class GridSearch:
    """With no `allowed` operations, all are tried but those that would mostly fit by chance."""

    def __init__(
        self,
        grid: Grid,
        selections: list[frozenset[int]],
        judge: Judge,
        allowed: Collection[str] | None,
    ) -> None:
        self._grid, self._judge = grid, judge
        self._allowed = allowed
        self._masks = np.array([[row in rows for row in grid.rows] for rows in selections])
        self._sizes = self._masks.sum(1)
        self._is_whole = self._sizes == len(grid.rows)
        self._ranks = {
            column: np.array([column.ranks.get(row, np.nan) for row in grid.rows], float)
            for column in grid.columns
            if column.ranks
        }

    def found(self) -> Iterator[Found]:
        answers, figure = self._judge.answers, self._judge.figures[0]
        if len(answers) == 1 and figure is not None:
            yield from self._figures(abs(float(figure)))
        for output in self._grid.columns:
            cells = [output.cells.get(row) for row in self._grid.rows]
            if len(answers) > 1:
                parts = set(map(plain, answers))
                hits = np.array([bool(x) and plain(x.text) in parts for x in cells])
                yield from self._each(
                    "list", (self._masks <= hits).all(1) & (self._sizes > 1), None, output
                )
                continue
            hits = np.array([bool(x) and self._judge.is_answer(x.text, x.number) for x in cells])
            if hits.any() and not hits.all():
                yield from self._positions(hits, output)
                yield from self._rankings(hits, output)

    def _each(self, operation: str, holds: np.ndarray, *columns: Column | None) -> Iterator[Found]:
        is_rare = operation in ("median", "top_group", "second_highest", "second_lowest")
        if (not is_rare) if self._allowed is None else operation in self._allowed:
            yield from ((operation, index, *columns) for index in holds.nonzero()[0].tolist())

    def _figures(self, wanted: float) -> Iterator[Found]:
        yield from self._each("count", self._sizes == wanted, None, None)
        for output in self._grid.columns:
            is_count = len(output.rows_by_text) == wanted < len(output.cells)
            yield from self._each("distinct", self._is_whole & is_count, None, output)
        for measure, values in self._ranks.items():
            known = self._masks & ~np.isnan(values)
            totals, counts = known @ np.nan_to_num(values), known.sum(1)
            spans = np.where(known, values, -np.inf).max(1) - np.where(known, values, np.inf).min(1)
            results = {"total": totals, "average": totals / np.maximum(counts, 1), "range": spans}
            for operation, result in results.items() if measure.has_numbers else ():
                is_near = abs(abs(result) - wanted) < _SLACK
                yield from self._each(
                    operation, is_near & (counts > 1 + (operation == "range")), measure, None
                )
            yield from self._each("median", counts > 2, measure, None)

    def _positions(self, hits: np.ndarray, output: Column) -> Iterator[Found]:
        masks, is_many, is_few = self._masks, self._sizes > 1, self._sizes < 3
        first, last = masks.argmax(1), len(hits) - 1 - masks[:, ::-1].argmax(1)
        padded = np.append(hits, False)
        for operation, holds in (
            ("first", hits[first] & is_many),
            ("last", hits[last] & is_many),
            ("next", padded[last + 1] & is_few),
            ("previous", padded[first - 1] & is_few),
            ("commonest", (masks & hits).sum(1) > 1),
        ):
            yield from self._each(operation, holds, None, output)

    def _rankings(self, hits: np.ndarray, output: Column) -> Iterator[Found]:
        for measure, values in self._ranks.items():
            for sign, operation in ((1, "highest"), (-1, "lowest")):
                keys = np.where(self._masks & ~np.isnan(values), sign * values, -np.inf)
                order = (-keys).argsort(1, kind="stable")
                for place, name in enumerate((operation, f"second_{operation}")):
                    yield from self._each(
                        name, hits[order[:, place]] & (self._sizes > 1 + place), measure, output
                    )
            yield from self._each("top_group", self._is_whole & (hits.sum() > 1), measure, output)
