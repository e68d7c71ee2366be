"""Lays out all that a plan can be made of as arrays, with one row for each node."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from decimal import Decimal
from heapq import nlargest

import numpy as np

from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.extractors import Contents
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.plan import Condition, Plan
from mplug_docowl.qa.planners.conditions import asked_conditions, standing_conditions
from mplug_docowl.qa.planners.forms import FORMS, Slot
from mplug_docowl.qa.planners.query import WORD, Query, word_key
from mplug_docowl.qa.planners.traits import (
    NUM_TRAITS,
    Surroundings,
    column_traits,
    condition_traits,
    period_of,
)

PlanNode = Candidate | Column | Condition | None
"""The first node is None, which fills the slots that a plan does not use."""

ROLES = ("text", "label", "heading", "section", "beside", "title")
# Two nodes are compared by these. A value of 0 is unknown.
LINKS = ("grid", "row", "column", "unit", "label", "heading", "kind", "size", "period")

_MAX_CONTEXT_TEXTS, _NUM_SAMPLES = 40, 8
_NUM_NAMED_ROWS, _NUM_END_ROWS = 24, 3


@dataclass(frozen=True)
class NodeArrays:
    """The nodes as they cross to the text models' process."""

    texts: list[str]
    contexts: list[tuple[int, ...]]  # Each is a group of texts. The first is empty.
    roles: np.ndarray  # [nodes, roles] has the context in each role.
    traits: np.ndarray  # [nodes, traits]
    links: np.ndarray  # [nodes, links]
    slots: np.ndarray  # [nodes, kinds of slot] says which slots a node fits.
    anchors: dict[int, tuple[int, ...]]  # These are the question's words that a node comes from.


class NodeTable:
    """A document's nodes. They are built once, and each question adds its own to a copy."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.nodes: list[PlanNode] = []
        self.anchors: dict[int, tuple[int, ...]] = {}
        self._texts: dict[str, int] = {}
        self._contexts: dict[tuple[str, ...], int] = {(): 0}
        self._groups: list[tuple[int, ...]] = [()]
        self._codes: dict[object, int] = {"": 0}
        self._new: list[tuple[list[int], list[float], list[float], list[bool]]] = []
        self._surroundings = Surroundings(contents.candidates)
        self._add(None, [()] * len(ROLES), [0] * NUM_TRAITS, [], [Slot.EMPTY, Slot.NARROWING])
        self._add_candidates(contents.candidates)
        for grid in contents.grids:
            for column in grid.columns:
                self._add_column(grid, column)
            for condition in standing_conditions(grid):
                self._add_condition(condition)
        self._arrays = [np.array(x, np.float32) for x in zip(*self._new, strict=True)]
        self._new = []
        self._row_keys = [
            {word_key(word) for cell in row for word in WORD.findall(cell.text)}
            for row in contents.long_rows
        ]

    def asked(self, query: Query) -> "NodeTable":
        table = copy(self)
        for name in ("nodes", "anchors", "_texts", "_contexts", "_groups", "_codes", "_new"):
            setattr(table, name, copy(getattr(self, name)))
        table._add_candidates(self._named_cells(query))
        for value, text, words in query.limits:
            if isinstance(value, Decimal):
                table.anchors[len(table.nodes)] = words
                unit = "%" * text.endswith("%")
                table._add_candidates([Candidate("literal", text, (), number=value, unit=unit)])
        for grid in self.contents.grids:
            for condition, words in asked_conditions(grid, query):
                table.anchors[len(table.nodes)] = words
                table._add_condition(condition)
        return table

    def arrays(self) -> NodeArrays:
        parts = self._arrays
        if self._new:
            added = (np.array(x, np.float32) for x in zip(*self._new, strict=True))
            parts = [np.concatenate(pair) for pair in zip(parts, added, strict=True)]
        roles, traits, links, slots = parts
        texts = list(self._texts)
        return NodeArrays(
            texts, self._groups, roles.astype(int), traits, links, slots > 0, self.anchors
        )

    def plan(self, form: int, numbers: Sequence[int]) -> Plan:
        nodes = [self.nodes[number] for number in numbers]
        measure, output = (x if isinstance(x, Column) else None for x in nodes[2:])
        plan = Plan(FORMS[form].operation, tuple(x for x in nodes if isinstance(x, Candidate)))
        conditions = tuple(x for x in nodes[::-1] if isinstance(x, Condition))
        return replace(plan, conditions=conditions, measure=measure, output=output)

    def _named_cells(self, query: Query) -> list[Candidate]:
        """Picks a long table's rows by the question's words, of which the rare ones count most.

        Only a look-up is confined to these rows. A plan over the grid sees them all.
        """
        rows, asked = self.contents.long_rows, set(map(word_key, query.words))
        shared = [keys & asked for keys in self._row_keys]
        weights = {key: 1 / (1 + sum(key in keys for keys in shared)) for key in asked}
        numbers = range(len(rows))
        best = nlargest(
            _NUM_NAMED_ROWS, numbers, lambda n: sum(map(weights.__getitem__, shared[n]))
        )
        chosen = {*best, *numbers[:_NUM_END_ROWS], *numbers[-_NUM_END_ROWS:]}
        return [cell for number in sorted(chosen) for cell in rows[number]]

    def _add_candidates(self, candidates: Iterable[Candidate]) -> None:
        for x in candidates:
            slots = [Slot.VALUE] * (x.kind != "literal") + [Slot.NUMBER] * (x.number is not None)
            slots += [Slot.DAY] * (x.day is not None)
            slots += [Slot.NAME] * bool(x.neighbours)
            is_text = x.kind in ("sentence", "line", "labelled", "cell") and " " in x.text
            slots += [Slot.TEXT] * (is_text and x.number is None and bool(WORD.search(x.text)))
            table, row, column = x.cell or (-1, -1, -1)
            size = x.day.toordinal() if x.day else np.arcsinh(float(x.number or 0)) + 1e-9
            links = [table + 1, row + 1, column + 1]
            links += map(self._code, (x.unit, "".join(x.label[:1]), "".join(x.heading[:1]), x.kind))
            own = (x.text,) * bool(x.text and x.regions)
            contexts = own, x.label, x.heading, x.section, x.beside, x.title
            traits = self._surroundings.traits(x)
            self._add(x, contexts, traits, [*links, size, period_of(x)], slots)

    def _add_column(self, grid: Grid, column: Column) -> None:
        texts = tuple(column.rows_by_text)[: _NUM_SAMPLES if column.ranks else _MAX_CONTEXT_TEXTS]
        contexts = texts[:1], (), column.headings[:1], column.headings[1:], texts, grid.title
        slots = [Slot.OUTPUT] + [Slot.MEASURE] * bool(column.ranks)
        links = self._code(grid), 0, self._code(column)
        self._add(column, contexts, column_traits(grid, column), links, slots)

    def _add_condition(self, condition: Condition) -> None:
        grid, column = condition.grid, condition.column
        headings = column.headings if column else ()
        others = () if column else tuple(text for x in grid.columns for text in x.headings[:1])
        contexts = (
            condition.texts[:_NUM_SAMPLES],
            (),
            headings[:1],
            headings[1:],
            others,
            grid.title,
        )
        slots = [Slot.CONDITION] + [Slot.NARROWING] * bool(column)
        links = self._code(grid), 0, self._code(column or "")
        self._add(condition, contexts, condition_traits(condition), links, slots)

    def _add(
        self,
        node: PlanNode,
        contexts: Sequence[tuple[str, ...]],
        traits: list[float],
        links: Sequence[float],
        slots: list[Slot],
    ) -> None:
        self.nodes.append(node)
        padded = [*links] + [0.0] * (len(LINKS) - len(links))
        fits = [slot in slots for slot in Slot]
        self._new.append((list(map(self._context, contexts)), traits, padded, fits))

    def _context(self, texts: tuple[str, ...]) -> int:
        if (number := self._contexts.get(texts)) is None:
            number = self._contexts[texts] = len(self._groups)
            kept = texts[:_MAX_CONTEXT_TEXTS]
            self._groups.append(tuple(self._texts.setdefault(x, len(self._texts)) for x in kept))
        return number

    def _code(self, thing: object) -> int:
        return self._codes.setdefault(thing, len(self._codes))
