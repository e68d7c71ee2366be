"""Carries out a plan in decimal arithmetic, and shows the working. It never sees the question."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from statistics import median

from mplug_docowl.document.lexicon import NO_VALUE
from mplug_docowl.protocol import Basis
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.grid import Column
from mplug_docowl.qa.plan import Operation, Plan

_WIDE = Context(prec=100, rounding=ROUND_HALF_UP)  # Rounding fails where the digits do not fit.
_MAX_SHOWN = 24
_PERCENT_PLACES, _RATIO_PLACES = 2, 4


@dataclass(frozen=True)
class Result:
    text: str
    basis: Basis
    cited: Sequence[Candidate] = ()  # If one of these is the answer, it comes first.
    calculation: str = ""
    unit: str = ""
    review: list[str] = field(default_factory=list)

    @property
    def printed(self) -> Candidate | None:
        """Gives the candidate whose own text is the answer, if there is one."""
        return self.cited[0] if self.cited and self.cited[0].text == self.text else None


NOTHING = Result("", "none")


def execute(plan: Plan) -> Result | None:
    """Returns None if the plan has no result, as when it divides by zero.

    A `phrase` or a `verify` plan gives its whole candidate, which a text model then has to read.
    """
    if plan.operation == "none":
        return NOTHING
    if plan.conditions:
        return _OVER_ROWS[plan.operation](plan, plan.rows)
    if plan.operation in ("select", "phrase", "verify", "join"):
        return _quoted(plan.operands)
    if plan.operation not in _OVER_VALUES:
        neighbour = (plan.operands[0].neighbours or {}).get(plan.operation)
        return _quoted([neighbour] if neighbour else [])
    return _OVER_VALUES[plan.operation](plan.operation, plan.operands)


def written(value: Decimal, places: int | None = None) -> str:
    if places is not None:
        value = value.quantize(Decimal(10) ** -places, context=_WIDE).normalize(_WIDE)
    return f"{value + 0:,f}"  # Adding 0 takes the sign off a zero.


def _quoted(cells: Sequence[Candidate]) -> Result | None:
    if len(cells) == 1 and not cells[0].text:
        return Result("", "none", cells)
    text = "; ".join(dict.fromkeys(cell.text for cell in cells))
    return Result(text, "quoted", cells, unit=_unit(cells)[0]) if cells else None


def _numbers(cells: Sequence[Candidate]) -> list[Decimal]:
    return [cell.number for cell in cells if cell.number is not None]


def _shown(cells: Sequence[Candidate], joiner: str) -> str:
    texts = [f"({written(x)})" if x < 0 else written(x) for x in _numbers(cells[:_MAX_SHOWN])]
    return joiner.join(texts + [f"... ({len(cells):,} in all)"] * (len(cells) > _MAX_SHOWN))


def _unit(cells: Sequence[Candidate]) -> tuple[str, list[str]]:
    """Gives the unit that the figures share, or else a reason for review."""
    units = sorted({cell.unit for cell in cells if cell.unit})
    if len(units) > 1:
        return "", [f"the figures are in different units: {', '.join(units)}"]
    return "".join(units), []


def _computed(formula: str, text: str, cells: Sequence[Candidate], unit: str | None) -> Result:
    """With a `unit` of None, the result has that of its operands."""
    unit, review = _unit(cells) if unit is None else (unit, [])
    return Result(text, "computed", cells, f"{formula} = {text}", unit, review)


def _aggregate(operation: Operation, cells: Sequence[Candidate]) -> Result | None:
    if not (values := _numbers(cells)):
        return None
    if len(values) == 1:
        return _quoted(cells) if operation == "total" else None
    total = sum(values, Decimal())
    if operation in ("sum", "total"):
        return _computed(_shown(cells, " + "), written(total), cells, None)
    if operation == "median":
        return _computed(f"median of {_shown(cells, ', ')}", written(median(values)), cells, None)
    if operation == "range":
        ends = sorted(cells, key=lambda cell: cell.number or 0)
        return _arithmetic("difference", [ends[-1], ends[0]])
    formula = f"({_shown(cells, ' + ')}) / {len(values)}"
    return _computed(formula, written(total / len(values), _RATIO_PLACES), cells, None)


def _arithmetic(operation: Operation, cells: Sequence[Candidate]) -> Result | None:
    a, b = _numbers(cells)
    if operation == "difference":
        return _computed(_shown(cells, " - "), written(a - b), cells, None)
    if operation == "product":
        signs = ["%" * (cell.unit == "%") for cell in cells]
        formula = " \u00d7 ".join(_shown([x], "") + y for x, y in zip(cells, signs, strict=True))
        product = (a * b).scaleb(-2 * signs.count("%"))
        places = max(-int(x.as_tuple().exponent) for x in (a, b))
        rounded = product.quantize(Decimal(10) ** -max(places, 0), context=_WIDE)
        text = written(rounded) if rounded == product else written(product, _RATIO_PLACES)
        return _computed(formula, text, cells, _unit([x for x in cells if x.unit != "%"])[0])
    if not b:
        return None
    if operation == "ratio":
        return _computed(_shown(cells, " / "), written(a / b, _RATIO_PLACES), cells, "")
    if operation == "share":
        text = f"{written(100 * a / b, _PERCENT_PLACES)}%"
        return _computed(_shown(cells, " / "), text, cells, "%")
    formula = f"({_shown(cells, ' - ')}) / {written(abs(b))}"
    return _computed(formula, f"{written(100 * (a - b) / abs(b), _PERCENT_PLACES)}%", cells, "%")


def _days(_: Operation, cells: Sequence[Candidate]) -> Result | None:
    a, b = cells
    if not (a.day and b.day and a.day > b.day):
        return None
    return _computed(f"{a.text} - {b.text}", str((a.day - b.day).days), cells, "days")


def _compare(operation: Operation, cells: Sequence[Candidate]) -> Result | None:
    a, b = _numbers(cells)
    formula = _shown(cells, " > " if a > b else " < " if a < b else " = ")
    if operation == "exceeds":
        return Result("Yes" if a > b else "No", "computed", cells, formula)
    winner, loser = cells if (a > b) == (operation == "larger") else cells[::-1]
    own, other = ((*x.label, *x.heading, *x.section) for x in (winner, loser))
    name = next((text for text in own if text not in other), None)
    return Result(name, "computed", [winner, loser], formula) if name and a != b else None


def _cells(column: Column | None, rows: Sequence[int]) -> list[Candidate]:
    cells = (column.cells.get(row) for row in rows) if column else ()
    return [cell for cell in cells if cell and not NO_VALUE.fullmatch(cell.text)]


def _count(plan: Plan, rows: list[int]) -> Result | None:
    grid = plan.conditions[0].grid
    column = next((x.column for x in plan.conditions if x.column), None)
    column = column or next((x for x in grid.columns if x.names_rows), grid.columns[0])
    cited = [column.cells[row] for row in rows or grid.rows if row in column.cells]
    return _computed("count of rows", str(len(rows)), cited, "")


def _distinct(plan: Plan, rows: list[int]) -> Result | None:
    cells = list({x.text.casefold(): x for x in _cells(plan.output, rows)}.values())
    return _computed("count of different values", str(len(cells)), cells, "") if cells else None


def _over_measure(plan: Plan, rows: list[int]) -> Result | None:
    cells = [cell for cell in _cells(plan.measure, rows) if cell.number is not None]
    return _aggregate(plan.operation, cells)


def _extreme(plan: Plan, rows: list[int]) -> Result | None:
    """Gives the output of every row that has the extreme value, since there may be a tie."""
    assert plan.measure
    ranks, place = plan.measure.ranks, plan.operation.startswith("second")
    rows = [row for row in rows if row in ranks]
    order = sorted({ranks[row] for row in rows}, reverse=plan.operation.endswith("highest"))
    if len(order) <= place:
        return None
    if not (found := _quoted(_cells(plan.output, [x for x in rows if ranks[x] == order[place]]))):
        return None
    ranked = _cells(plan.measure, rows)
    listed = ", ".join(x.text for x in ranked[:_MAX_SHOWN]) + ", ..." * (len(ranked) > _MAX_SHOWN)
    best = next(plan.measure.cells[row].text for row in rows if ranks[row] == order[place])
    formula = f"{plan.operation.replace('_', ' ')} of {listed} = {best}"
    cited = list(dict.fromkeys([*found.cited, *ranked]))
    return Result(found.text, "computed", cited, formula, found.unit, _unit(ranked)[1])


def _top_group(plan: Plan, rows: list[int]) -> Result | None:
    assert plan.measure and plan.output
    groups: dict[str, list[int]] = defaultdict(list)
    for row in (row for row in rows if row in plan.output.cells and row in plan.measure.numbers):
        groups[plan.output.cells[row].text].append(row)
    if not 1 < len(groups) < len(rows):
        return None
    totals = {name: sum(_numbers(_cells(plan.measure, x)), Decimal()) for name, x in groups.items()}
    name = max(totals, key=totals.__getitem__)
    cells = _cells(plan.measure, groups[name])
    formula = f"highest sum: {_shown(cells, ' + ')} = {written(totals[name])}"
    return Result(name, "computed", [plan.output.cells[groups[name][0]], *cells], formula)


def _commonest(plan: Plan, rows: list[int]) -> Result | None:
    cells = _cells(plan.output, rows)
    counts = Counter(cell.text for cell in cells)
    if (most := max(counts.values(), default=0)) < 2:
        return None
    cited = [cell for cell in cells if counts[cell.text] == most]
    text = "; ".join(dict.fromkeys(cell.text for cell in cited))
    return Result(text, "computed", cited, f"commonest value, in {most} of {len(cells)} rows")


def _by_position(plan: Plan, rows: list[int]) -> Result | None:
    if plan.operation in ("next", "previous") and rows:
        others = plan.conditions[0].grid.rows
        after = plan.operation == "next"
        rows = [x for x in others if (x > rows[-1] if after else x < rows[0])]
    end = rows[:1] if plan.operation in ("first", "next") else rows[-1:]
    return _quoted(_cells(plan.output, end))


_OVER_VALUES: dict[Operation, Callable[[Operation, Sequence[Candidate]], Result | None]] = {
    "sum": _aggregate,
    "mean": _aggregate,
    "difference": _arithmetic,
    "ratio": _arithmetic,
    "share": _arithmetic,
    "change": _arithmetic,
    "product": _arithmetic,
    "days": _days,
    "larger": _compare,
    "smaller": _compare,
    "exceeds": _compare,
}
_OVER_ROWS: dict[Operation, Callable[[Plan, list[int]], Result | None]] = {
    "count": _count,
    "distinct": _distinct,
    "total": _over_measure,
    "average": _over_measure,
    "median": _over_measure,
    "range": _over_measure,
    "highest": _extreme,
    "lowest": _extreme,
    "second_highest": _extreme,
    "second_lowest": _extreme,
    "top_group": _top_group,
    "commonest": _commonest,
    "first": _by_position,
    "last": _by_position,
    "next": _by_position,
    "previous": _by_position,
    "list": lambda plan, rows: _quoted(_cells(plan.output, rows)),
}
