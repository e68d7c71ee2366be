"""Searches for the plans that give a question's answer. Most labels name only the answer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations, product

import numpy as np

from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.executor import execute
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.plan import Condition
from mplug_docowl.qa.planners.forms import FORMS, NUM_SLOTS, Slot
from mplug_docowl.qa.planners.nodes import NodeTable
from training.grid_search import GridSearch
from training.judge import Judge, as_value, is_same, located, plain
from training.questions import Question

Choice = tuple[int, ...]
"""This is a form, followed by the node in each of its slots."""

NONE: Choice = (0,) * (1 + NUM_SLOTS)
MAX_PLANS = 16

_NUM_CONDITIONS, _NUM_NARROWED, _NUM_OPERANDS = 40, 12, 8
_FORM = {(x.operation, sum(map(bool, x.slots))): n for n, x in enumerate(FORMS)}
_ROW_FORM = {x.operation: n for n, x in enumerate(FORMS) if Slot.CONDITION in x.slots}
_CELL_OPERATIONS = {"select", "phrase", "larger", "smaller"} | {
    x.operation
    for x in FORMS
    if {Slot.OUTPUT, Slot.NAME} & set(x.slots) and x.operation not in ("distinct", "list")
}
_ALLOWED = {
    "select": _CELL_OPERATIONS,
    "sum": {"select", "sum", "total"},
    "mean": {"mean", "average"},
    "count": {"count", "distinct"},
    "all": {"select", "join", "list", "phrase"},
    "difference": {"select", "difference", "range"},
}
_GUESSED = ("difference", "sum", "larger", "smaller")  # Only these are tried on unnamed operands.


class Oracle:
    def __init__(self, table: NodeTable, question: Question, relevance: np.ndarray) -> None:
        self._table, self._question, self._relevance = table, question, relevance
        order = (-relevance).argsort(kind="stable").tolist()
        self._values = [(n, x) for n in order if isinstance(x := table.nodes[n], Candidate)]
        self._conditions = [(n, x) for n in order if isinstance(x := table.nodes[n], Condition)]
        label, self._judge = question.label, Judge(question.label, table.contents.notation)
        self._answers, self._figures = self._judge.answers, self._judge.figures
        self._allowed = question.operations
        if label.operation != "any" and not question.operations:
            self._allowed = _ALLOWED.get(label.operation, {label.operation})

    def choices(self) -> list[Choice]:
        operation = self._question.label.operation
        if operation == "none":
            return [NONE]
        if operation in ("yes", "no"):
            return list(islice(self._verdicts(), MAX_PLANS))
        if not self._answers:
            return []
        found = list(islice(self._look_ups(), MAX_PLANS // 2))
        for search in (self._calculations(), self._over_grids()):
            found += islice(filter(self._gives_answer, search), MAX_PLANS // 2)
        return found[:MAX_PLANS]

    def _may(self, operation: str) -> bool:
        return self._allowed is None or operation in self._allowed

    def _gives_answer(self, choice: Choice) -> bool:
        result = execute(self._table.plan(choice[0], choice[1:]))
        return result is not None and self._judge.is_right(result)

    def _choice(self, operation: str, nodes: Sequence[int]) -> Choice:
        form = _FORM[operation, len(nodes)]
        nodes = sorted(nodes) if FORMS[form].is_unordered else nodes
        return (form, *nodes, *[0] * (NUM_SLOTS - len(nodes)))

    def _printed(self, text: str) -> list[int]:
        wanted = as_value(text, self._table.contents.notation)
        found = (n for n, x in self._values if is_same(x.text, x.number, text, wanted.number))
        return list(islice(found, 3))

    def _verdicts(self) -> Iterator[Choice]:
        evidence = self._question.label.operands[0]
        wanted, printed = plain(re.sub(r"\[.\]", "", evidence)), self._printed(evidence)
        settling = [
            (n, x)
            for n, x in self._values
            if x.kind not in ("literal", "lines", "span", "list")
            and (n in printed or (len(wanted) > 3 and wanted in plain(x.statement)))
        ]
        if "[" in evidence:
            ticks = ((n, x) for n, x in self._values if x.kind == "tick")
            names = ((n, x, plain("".join((*x.heading, *x.label)))) for n, x in ticks)
            settling += ((n, x) for n, x, name in names if wanted in name or name in wanted)
        for number, value in dict(settling).items():
            if plain(value.text) == self._answers[0]:
                yield self._choice("select", [number])
            elif value.kind != "tick":
                yield self._choice("verify", [number])
        limits = [n for n, x in self._values if x.kind == "literal" and x.number > 31]
        for pair in product((n for n in printed if self._table.nodes[n].number), limits):
            choices = (self._choice("exceeds", x) for x in permutations(pair) if x[0] != x[1])
            yield from filter(self._gives_answer, choices)

    def _look_ups(self) -> Iterator[Choice]:
        values = [(n, x) for n, x in self._values if x.kind != "literal"]
        if len(self._answers) > 1:
            lists = (self._choice("select", [n]) for n, x in values if x.kind == "list")
            yield from filter(self._gives_answer, lists)
            if self._may("join") and len(self._answers) < 4:
                printed = [
                    [n for n in self._printed(x) if n in dict(values)] for x in self._answers
                ]
                groups = (x for x in product(*printed) if len(set(x)) == len(x))
                yield from (self._choice("join", group) for group in groups)
            sentences = (
                pair for pair in values if pair[1].kind == "sentence" and self._may("phrase")
            )
            holders = (n for n, x in sentences if all(located(x.text, y) for y in self._answers))
            yield from (self._choice("phrase", [n]) for n in holders)
            return
        same = [(n, x) for n, x in values if self._judge.is_answer(x.text, x.number)]
        same = [(n, x) for n, x in same if x.cell and x.cell[1:] == self._question.cell] or same
        name = plain(self._question.label.name)
        named = [(n, x) for n, x in same if any(name in plain(y) for y in (*x.label, *x.heading))]
        same = named if name and named else same
        yield from (self._choice("select", [n]) for n, _ in same if self._may("select"))
        answers = {x for _, x in same}
        for number, x in [pair for pair in values if pair[1].neighbours][:3]:
            steps = (name for name, other in (x.neighbours or {}).items() if other in answers)
            yield from (self._choice(name, [number]) for name in steps if self._may(name))
        if self._may("phrase") and not (same and len(plain(self._answers[0])) < 5):
            pattern = re.compile(rf"(?<!\w){re.escape(self._answers[0])}(?!\w)", re.IGNORECASE)
            covered = {x.regions[0].text for _, x in same}
            for number, x in values:
                is_read = x.kind == "sentence" or (
                    x.kind in ("line", "labelled", "cell") and not same
                )
                is_text = is_read and " " in x.text and x.number is None
                if is_text and x.text not in covered and pattern.search(x.text):
                    yield self._choice("phrase", [number])

    def _calculations(self) -> Iterator[Choice]:
        label, figures = self._question.label, self._question.figures
        if (label.operation, len(label.operands)) in _FORM and label.operation != "select":
            groups = product(*map(self._printed, label.operands))
            slot = "day" if label.operation == "days" else "number"
            for group in (x for x in groups if len(set(x)) == len(x)):
                if all(getattr(self._table.nodes[n], slot) is not None for n in group):
                    yield self._choice(label.operation, group)
            return
        if len(self._answers) > 1:
            return
        numbers = [(n, x) for n, x in self._values if x.number is not None]
        if figures:
            operands = [n for n, x in numbers if abs(x.number) in figures][:_NUM_OPERANDS]
        else:
            operands = [n for n, x in numbers if x.kind == "cell"][:_NUM_OPERANDS]
        is_figure = self._figures[0] is not None
        for (operation, count), form in _FORM.items():
            is_tried = bool(figures) or (operation in _GUESSED and count == 2)
            if FORMS[form].slots[0] != Slot.NUMBER or not is_tried or not self._may(operation):
                continue
            is_naming = operation in ("larger", "smaller")
            if not (is_figure or is_naming or operation == "exceeds") or count > max(
                len(figures or ()), 2
            ):
                continue
            groups = (combinations if FORMS[form].is_unordered else permutations)(operands, count)
            for group in groups:
                a, b = (self._table.nodes[n] for n in group[:2])
                is_aligned = (
                    a.cell and b.cell and (a.cell[1] == b.cell[1] or a.cell[2] == b.cell[2])
                )
                if (is_aligned or (figures and not is_naming)) and self._has_sign(operation, a, b):
                    yield self._choice(operation, group)

    def _has_sign(self, operation: str, a: Candidate, b: Candidate) -> bool:
        """Tells whether a difference's operands are in the order that gives the answer's sign."""
        return operation != "difference" or (a.number < b.number) == (self._figures[0] < 0)

    def _over_grids(self) -> Iterator[Choice]:
        selections: dict[Grid, list[tuple[int, int, frozenset[int]]]] = defaultdict(list)
        wholes = [(n, x) for n, x in self._conditions if not x.column]
        asked = [(n, x) for n, x in self._conditions if x.column and x.rows][:_NUM_CONDITIONS]
        for number, condition in wholes + asked:
            selections[condition.grid].append((0, number, condition.rows))
        for (a, first), (b, second) in combinations(asked[: 2 * _NUM_NARROWED], 2):
            if first.grid is second.grid and first.column is not second.column:
                own, other = (set(self._table.anchors.get(n, ())) for n in (a, b))
                rows = first.rows & second.rows
                if (
                    rows
                    and rows not in (first.rows, second.rows)
                    and own
                    and other
                    and not own & other
                ):
                    selections[first.grid].append((min(a, b), max(a, b), rows))
        columns = {x: n for n, x in enumerate(self._table.nodes) if isinstance(x, Column)}
        found = []
        for grid, chosen in selections.items():
            if chosen := [x for x in chosen if self._question.rows in (None, x[2])]:
                for operation, index, *taken in GridSearch(
                    grid, [x[2] for x in chosen], self._judge, self._allowed
                ).found():
                    nodes = (columns[x] if x else 0 for x in taken)
                    found.append((_ROW_FORM[operation], *chosen[index][:2], *nodes))
        merit = self._relevance
        yield from sorted(found, key=lambda x: -np.mean([merit[n] for n in x[1:] if n]))[:60]
