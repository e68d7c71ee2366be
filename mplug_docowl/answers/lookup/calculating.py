"""Differences, percentages, sums, averages, counts and comparisons, in `Decimal`."""

import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from mplug_docowl.answers.lookup import operands, wording
from mplug_docowl.answers.lookup.asking import Asking, Result
from mplug_docowl.answers.lookup.operands import Operands
from mplug_docowl.answers.notation import Notation
from mplug_docowl.documents.lexicon import NO_VALUE
from mplug_docowl.structure import Cell

_LIMIT = re.compile(r"\b(?:(\w+) than|(over|above|under|below|exceed\w*)) \W?(\d[\d,.]*\d|\d)%?")
_OF = frozenset({"of", "is", "are", "was", "were", "does", "did", "do"})


def calculate(asking: Asking) -> Result | None:
    is_quantity = asking.says("how (?:much|many)|by what")
    if asking.says("^(?:in |for |during )?(?:which|who)") and not asking.has(wording.CHANGE):
        return (
            _extreme(asking, gives_name=True) if asking.has(wording.MORE | wording.LESS) else None
        )
    is_compared = asking.says("than") and is_quantity and not _LIMIT.search(asking.text)
    if asking.has(wording.CHANGE | wording.DIFFERENCE) or is_compared:
        return None if asking.says("which") else _change(asking)
    is_share = asking.has(wording.PERCENT | wording.SHARE) and asking.says("of")
    if (is_share or asking.has(wording.RATIO)) and (share := _share(asking)):
        return share
    if asking.has(wording.SUM | wording.MEAN):
        return _sum(asking)
    if asking.says("how many|number of"):
        return _count(asking)
    return _extreme(asking, gives_name=False) if asking.has(wording.MORE | wording.LESS) else None


def _read(asking: Asking, found: Operands | None) -> tuple[Operands, list[Decimal]] | None:
    """None unless they answer to the question, and each is a number. A dash is left out."""
    if not found or not asking.is_explained(found.left_over, is_strict=not found.options):
        return None
    kept = [n for n, cell in enumerate(found.cells) if not NO_VALUE.fullmatch(cell.text)]
    found = replace(
        found, cells=[found.cells[n] for n in kept], names=[found.names[n] for n in kept]
    )
    values = [value for cell in found.cells if (value := asking.number(cell)) is not None]
    return (found, values) if len(values) == len(kept) > 1 else None


def _written(value: Decimal, places: int | None = None) -> str:
    if places is not None:
        value = value.quantize(Decimal(10) ** -places, ROUND_HALF_UP).normalize()
    return f"{value + 0:,f}"


def _term(value: Decimal) -> str:
    return f"({_written(value)})" if value < 0 else _written(value)


def _computed(found: Operands, working: str, answer: str) -> Result:
    return Result(answer, "computed", found.cells, f"{working} = {answer}", [], not found.left_over)


def _in_their_unit(text: str, cells: list[Cell]) -> str:
    return text + "%" * all("%" in cell.text for cell in cells)


def _change(asking: Asking) -> Result | None:
    if not (read := _read(asking, operands.two(asking))):
        return None
    found, (old, new) = read
    periods = [
        max(filter(wording.PERIOD.fullmatch, name.terms), default="") for name in found.names
    ]
    is_later_first = all(periods) and periods[0] > periods[1] and not asking.says("from")
    if is_later_first or asking.says("than|minus|compared|versus|vs|exceeds?"):
        old, new = new, old
    is_fall = asking.has(wording.FALL | wording.LESS) and not asking.has(wording.RISE)
    is_gap = asking.says("gap|between") and not asking.has(wording.CHANGE)
    larger, smaller = (old, new) if new < old and (is_fall or is_gap) else (new, old)
    working = f"{_term(larger)} - {_term(smaller)}"
    if not asking.has(wording.PERCENT) or asking.says("points?"):
        return _computed(found, working, _written(larger - smaller))
    if not old:
        return None
    percent = _written(100 * (larger - smaller) / abs(old), 2)
    return _computed(found, f"({working}) / {_written(abs(old))}", f"{percent}%")


def _share(asking: Asking) -> Result | None:
    is_ratio = asking.has(wording.RATIO)
    found = operands.two(asking, wording.CONNECTORS | {"by"} if is_ratio else _OF)
    if not (read := _read(asking, found)):
        return None
    found, (part, whole) = read
    if not is_ratio and abs(part) > abs(whole):  # a question may name either first
        part, whole = whole, part
    if not whole:
        return None
    answer = _written(part / whole, 4) if is_ratio else f"{_written(100 * part / whole, 2)}%"
    return _computed(found, f"{_term(part)} / {_term(whole)}", answer)


def _sum(asking: Asking) -> Result | None:
    """Of the ways to read the question, the one that leaves fewest of its words over."""
    pair = operands.two(asking, frozenset({"and", "plus"}))
    ways = filter(None, (_read(asking, found) for found in (pair, operands.series(asking))))
    if not (read := min(ways, key=lambda way: len(way[0].left_over), default=None)):
        return None
    found, values = read
    if found.left_over and not asking.has(wording.SUM - wording.TOTAL | wording.MEAN):
        return None  # "total" alone more often names a row
    working, total = " + ".join(map(_term, values)), sum(values, Decimal())
    if asking.has(wording.MEAN):
        mean = _in_their_unit(_written(total / len(values), 4), found.cells)
        return _computed(found, f"({working}) / {len(values)}", mean)
    return _computed(found, working, _in_their_unit(_written(total), found.cells))


def _extreme(asking: Asking, gives_name: bool) -> Result | None:
    is_choice = asking.says("or")
    found = operands.two(asking, frozenset({"or"})) if is_choice else operands.series(asking)
    if not (read := _read(asking, found)):
        return None
    found, values = read
    # Among outflows and losses the largest is the lowest number.
    is_downward = max(values) <= 0 or (asking.has(wording.LOSS) and min(values) < 0)
    keys = [-value for value in values] if is_downward else values
    best = keys.index(min(keys) if asking.has(wording.LESS) else max(keys))
    if keys.count(keys[best]) > 1 or not found.names[best].cell:
        return None
    working = (
        f"{'least' if asking.has(wording.LESS) else 'greatest'} of {', '.join(map(_term, values))}"
    )
    result = _computed(found, working, _written(values[best]))
    if not gives_name:
        return replace(result, answer=found.cells[best].text)
    name = found.names[best].text
    if found.options and found.names[best].own != set(asking.terms_of(found.options[best])):
        name = found.options[best][:1].upper() + found.options[best][1:]
    years = wording.YEAR.findall(name) if asking.says("which year") else []
    return replace(result, answer=years[-1] if years else name)


def _count(asking: Asking) -> Result | None:
    """The rows of the kind that the first column names, or those whose figure passes a limit."""
    if limit := _LIMIT.search(asking.text):
        bound, words = Notation(".").number(limit[3]), set(wording.words(limit[1] or limit[2]))
        rest = asking.reworded(asking.text.replace(limit[0], ""))
        read = _read(rest, operands.series(rest))
        if not read or bound is None or not words & (wording.OVER | wording.UNDER):
            return None
        is_over, (found, values) = bool(words & wording.OVER), read
        count = sum(value > bound if is_over else value < bound for value in values)
        listed = ", ".join(map(_term, values))
        return _computed(
            found, f"count {'over' if is_over else 'under'} {bound} of {listed}", str(count)
        )
    for facts in asking.matcher.tables:
        if asking.has(facts.corner) and not asking.left_over(facts):
            rows = [row for row in facts.rows if row.cells and not row.is_total]
            found = Operands([row.cell for row in rows if row.cell], [], set())
            return _computed(found, "count of rows", str(len(rows)))
    return None
