"""Makes questions whose plans are known, about the tables and labelled values of any document."""

import re
import tomllib
from calendar import month_name
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from random import Random

from mplug_docowl.document.notation.dates import YEAR
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.executor import execute
from mplug_docowl.qa.extractors import Contents
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.plan import Condition, PartialDate, Plan
from training.questions import Document, Question
from training.written import DATA, Label

_TEMPLATES = tomllib.loads((DATA / "templates.toml").read_text("utf-8"))
_MAX_NAME_CHARS = 45
_SAME_AS = {"gap": "difference", "fall": "change", "maximum": "highest", "minimum": "lowest"}
_SAME_AS |= {"earliest": "lowest", "latest": "highest"}
_YEAR = re.compile(YEAR)


def questions_about(document: Document, contents: Contents, count: int) -> list[Question]:
    random = Random(document.name)
    writer, found = _Writer(document, contents, random), []
    makers: list[Callable[[], Question | None]] = [writer.labelled] * 2 + [writer.limit]
    makers += [writer.cell] * 3 + [writer.full_cell] * 3 + [writer.by_value, writer.triple]
    makers += [writer.neighbour] * 2 + [writer.pair] * 4 + [writer.over_rows] * 12
    for _ in range(6 * count):
        if len(found) < count and (question := random.choice(makers)()):
            found.append(replace(question, is_generated=True))
    return found


def _is_name(text: str) -> bool:
    return 1 < len(text) <= _MAX_NAME_CHARS


class _Writer:
    def __init__(self, document: Document, contents: Contents, random: Random) -> None:
        def is_true(x: Candidate) -> bool:
            names = (x.heading if x.kind == "cell" else x.label) or ("",)
            return document.values is None or (names[0], x.text) in document.values

        self._random = random
        named = [x for x in contents.candidates if x.label and _is_name(x.label[0]) and x.text]
        counts = Counter((x.label[0], x.heading[:1] * (x.kind == "cell")) for x in named)
        named = list(filter(is_true, named))
        self._contents, self._named = contents, [x for x in named if x.kind == "cell" and x.heading]
        self._is_written = document.values is not None
        self._pairs = [x for x in named if x.kind == "labelled" and counts[x.label[0], ()] == 1]
        cells = (x for x in named if x.kind == "cell" and x.heading and _is_name(x.heading[0]))
        self._cells = [x for x in cells if counts[x.label[0], x.heading[:1]] == 1]
        grids = (x for x in contents.grids if len(x.rows) > 2)
        self._grids = [x for x in grids if all(map(is_true, x.columns[-1].cells.values()))]

    def labelled(self) -> Question | None:
        if not self._pairs:
            return None
        value = self._random.choice(self._pairs)
        return self._select(self._fill(_TEMPLATES["label"], label=value.label[0]), value)

    def limit(self) -> Question | None:
        if not (values := [x for x in self._pairs if x.number and x.number > 50]):
            return None
        value, side = self._random.choice(values), self._random.choice(["over", "under"])
        limit = Decimal(f"{float(value.number) * self._random.uniform(0.4, 1.8):.2g}") + 0
        text = self._fill(_TEMPLATES["limits"][side], label=value.label[0], limit=f"{limit:f}")
        answer = "Yes" if (value.number > limit) == (side == "over") else "No"
        figures = frozenset({value.number, limit})
        return Question(text, Label("any", (answer,)), "", frozenset({"exceeds"}), figures)

    def cell(self) -> Question | None:
        if not (pair := self._two_cells()):
            return None
        value, other = pair
        row, column, lot = value.label[0], value.heading[0], self._random.random()
        if _YEAR.fullmatch(column) and lot < 0.6:
            kind, step = self._random.choice([("year_before", 1), ("year_after", -1)])
            return self._select(
                self._fill(_TEMPLATES[kind], row=row, column=str(int(column) + step)), value
            )
        if lot < 0.75 and self._random.random() < 0.6:
            return self._select(self._fill(_TEMPLATES["cell"], row=row, column=column), value)
        earlier = self._fill(_TEMPLATES["cell"], row=other.label[0], column=other.heading[0])
        text = self._fill(_TEMPLATES["follow_up"], name=column if row == other.label[0] else row)
        return replace(self._select(text, value), earlier=earlier)

    def full_cell(self) -> Question | None:
        """Names a cell by its section or its upper heading too, and often one of a total's."""
        cells = [x for x in self._named if x.heading[1:] or x.section or x.is_total]
        if not cells:
            return None
        value = self._random.choice(cells)
        above = " ".join((*value.section[: not value.is_total], *value.heading[1:2]))
        names = {"row": value.label[0], "column": value.heading[0], "above": above}
        twins = [
            x
            for x in self._named
            if (x.label, x.heading, x.section) == (value.label, value.heading, value.section)
        ]
        if len(twins) > 1 or len("".join(names.values())) > 2 * _MAX_NAME_CHARS:
            return None
        return self._select(
            self._fill(_TEMPLATES["full_cell" if above else "cell"], **names), value
        )

    def by_value(self) -> Question | None:
        texts = Counter(x.text for x in self._named)
        if not (cells := [x for x in self._cells if texts[x.text] == 1 and _is_name(x.text)]):
            return None
        value = self._random.choice(cells)
        row, column, other = value.label[0], value.heading[0], "one"
        grid = next(
            (x for x in self._grids if any(value in y.cells.values() for y in x.columns)), None
        )
        for naming in (x for x in (grid.columns if grid else ()) if x.names_rows and x.headings):
            other = naming.headings[0]
        kind, answer = (
            ("column_of", column)
            if _YEAR.fullmatch(column) and self._random.random() < 0.5
            else ("row_of", row)
        )
        text = self._fill(_TEMPLATES[kind], row=row, column=column, value=value.text, other=other)
        return Question(text, Label("select", (answer,)), operations=frozenset({"select"}))

    def neighbour(self) -> Question | None:
        names = [x for x in self._contents.candidates if x.neighbours and _is_name(x.text)]
        counts = Counter(x.text for x in names)
        steps = [(x, step) for x in names if counts[x.text] == 1 for step in x.neighbours]
        if not steps or (self._is_written and not self._named):
            return None
        weights = [
            8 if step == "next_section" else 0.3 if x.kind == "heading" else 1 for x, step in steps
        ]
        ((name, step),) = self._random.choices(steps, weights)
        kind = f"heading {step}" if name.kind == "heading" else step
        text = self._fill(_TEMPLATES["neighbours"][kind], name=name.text)
        return Question(
            text, Label("select", (name.neighbours[step].text,)), operations=frozenset({step})
        )

    def triple(self) -> Question | None:
        if not (pair := self._two_cells()):
            return None
        axis = 1 if pair[0].cell[1] == pair[1].cell[1] else 2
        line = [
            x for x in self._cells if x.number and x.cell[::axis][:2] == pair[0].cell[::axis][:2]
        ]
        if len(line) < 4:
            return None
        cells, kind = self._random.sample(line, 3), self._random.choice(["sum", "sum", "mean"])
        shared, *_ = names = [(x.label[0], x.heading[0])[:: 3 - 2 * axis] for x in cells]
        a, b, c = (own for _, own in names)
        text = self._fill(_TEMPLATES["triples"][kind], shared=shared[0], a=a, b=b, c=c)
        label, figures = (
            Label("any", (execute(Plan(kind, tuple(cells))).text,)),
            frozenset(abs(x.number) for x in cells),
        )
        return Question(text, label, "", frozenset({kind}), figures)

    def pair(self) -> Question | None:
        pair, kind = self._two_cells(), self._random.choice(list(_TEMPLATES["pairs"]))
        if not pair or not all(x.number for x in pair) or pair[0].unit != pair[1].unit:
            return None
        a, b = pair
        if kind in ("gap", "share", "fall"):
            a, b = sorted(pair, key=lambda x: x.number, reverse=kind == "gap")
        names = [
            (x.label[0], x.heading[0])[:: 1 if a.label[0] == b.label[0] else -1] for x in (a, b)
        ]
        if kind in ("difference", "change", "fall") and not all(
            re.search(r"\d", x[1]) for x in names
        ):
            return None
        operation = _SAME_AS.get(kind, kind)
        if not (result := execute(Plan(operation, (a, b)))):
            return None
        text = self._fill(
            _TEMPLATES["pairs"][kind], shared=names[0][0], a=names[0][1], b=names[1][1]
        )
        answers = (a.text, b.text) if kind == "join" else (result.text,)
        figures = frozenset({abs(a.number), abs(b.number)})
        return Question(text, Label("any", answers), "", frozenset({operation}), figures)

    def over_rows(self) -> Question | None:
        if not self._grids:
            return None
        random, grid = self._random, self._random.choice(self._grids)
        kind = random.choice(
            [*_TEMPLATES["rows"], *["total"] * 5, *["count"] * 3, "highest", "highest", "latest"]
        )
        named = [x for x in grid.columns if x.headings and _is_name(x.headings[0])]
        is_dated = kind in ("earliest", "latest")
        measures = [
            x for x in named if (x.has_days if is_dated else x.has_numbers) and not x.names_rows
        ]
        outputs = [x for x in grid.columns if x.names_rows or (x in named and not x.ranks)]
        if not (measures and outputs):
            return None
        measure, output = random.choice(measures), random.choice(outputs)
        count = (
            0 if kind in ("top_group", "distinct") else random.choice([0, 0, 0, 1, 1, 1, 2, 2, 2])
        )
        columns = [
            x for x in grid.columns if x.names_rows or (x in named and not grid.is_transposed)
        ]
        row = random.choice(grid.rows)  # Two filters must have a row in common.
        chosen = random.sample(columns, min(count, len(columns)))
        filters = [self._filter(grid, x, row) for x in chosen]
        if None in filters:
            return None
        operation = _SAME_AS.get(kind, kind)
        conditions = tuple(x for x, _ in filters) or (Condition(grid),)
        plan = Plan(
            operation,
            (),
            conditions,
            measure,
            measure if kind in ("maximum", "minimum") else output,
        )
        is_narrowed = len(filters) > 1 and all(len(plan.rows) < len(x.rows) for x in conditions)
        is_worth_asking = is_narrowed if len(filters) > 1 else True
        least = 1 if is_narrowed and kind == "count" else 2
        if not is_worth_asking or len(plan.rows) < least or not (result := execute(plan)):
            return None
        is_yearly = all(_YEAR.search(x.text) for x in output.cells.values())
        other = output.headings[0] if output.headings else "year" if is_yearly else "one"
        where = random.choice(["", " and"]).join(words for _, words in filters)
        text = self._fill(
            _TEMPLATES["rows"][kind], column=measure.headings[0], other=other, where=where
        )
        operations = frozenset(
            {operation} | ({"select"} if kind == "total" and not filters else set())
        )
        answers = tuple(result.text.split("; "))
        return Question(text, Label("any", answers), "", operations, rows=frozenset(plan.rows))

    def _filter(self, grid: Grid, column: Column, row: int) -> tuple[Condition, str] | None:
        random, name = self._random, "".join(column.headings[:1])
        if not column.ranks:
            text, sign = (
                column.cells.get(row, next(iter(column.cells.values()))).text,
                random.choice(["is"] * 4 + ["is_not"]),
            )
            words = random.choice(_TEMPLATES["filters"][sign]).format(name=name, value=text)
            return (Condition(grid, sign, column, (text,)), words) if _is_name(text) else None
        if len(column.ranks) < 2:
            return None
        ends = [
            column.cells[x]
            for x in sorted(random.sample(list(column.ranks), 2), key=column.ranks.get)
        ]
        sign = random.choice([">", "<", ">=", "<=", "between"] + ["=", "="] * column.has_days)
        if column.has_days:
            key, limits = f"on {sign}", [PartialDate(0, x.day.month, x.day.day) for x in ends]
            style = random.choice(["{m} {d}", "{d} {m}", ""])
            texts = [style.format(m=month_name[x.month], d=x.day) for x in limits]
            texts = texts if style else [x.text for x in ends]
            if sign == "=" and random.random() < 0.4:
                key, limits, texts = (
                    "month =",
                    [limits[0]._replace(day=0)],
                    [month_name[limits[0].month]] * 2,
                )
        else:
            is_round = random.random() < 0.7 and not column.names_rows
            limits = [Decimal(f"{x.number:.2g}") + 0 if is_round else x.number for x in ends]
            key, texts = (
                sign,
                [f"{x:{random.choice(',f')}}" if is_round else f"{x:f}" for x in limits],
            )
            texts = [
                f"{x:f}" if "E" in text else text for x, text in zip(limits, texts, strict=True)
            ]
        condition = Condition(grid, sign, column, limits=tuple(limits[: 1 + (sign == "between")]))
        words = random.choice(_TEMPLATES["filters"][key]).format(
            name=name, value=texts[0], high=texts[1]
        )
        return (condition, words) if len(condition.rows) < len(grid.rows) else None

    def _two_cells(self) -> tuple[Candidate, Candidate] | None:
        """Picks two cells of one table that share their row or their column."""
        if not self._cells:
            return None
        first, axis = self._random.choice(self._cells), self._random.choice([1, 1, 2])
        others = [x for x in self._cells if x is not first and x.cell[0] == first.cell[0]]
        others = [x for x in others if x.cell[axis] == first.cell[axis]]
        return (first, self._random.choice(others)) if others else None

    def _select(self, text: str, value: Candidate) -> Question:
        cell = value.cell and value.cell[1:]
        return Question(
            text, Label("select", (value.text,)), operations=frozenset({"select"}), cell=cell
        )

    def _fill(self, templates: list[str], **names: str) -> str:
        is_lower = self._random.random() < 0.6
        names = {key: x.lower() if is_lower else x for key, x in names.items()}
        return self._random.choice(templates).format(
            **{x: y.rstrip(": ") for x, y in names.items()}
        )
