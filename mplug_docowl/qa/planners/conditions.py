"""Lists the filters of a grid's rows that a question could mean. The network chooses among them."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations, pairwise
from weakref import WeakKeyDictionary

from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.plan import Condition, PartialDate, Relation
from mplug_docowl.qa.planners.query import WORD, Limit, Query, word_key

Anchored = tuple[Condition, tuple[int, ...]]
"""This is a condition with the positions of the question's words that it comes from."""

_STEM_CHARS = 5
_MAX_NAMED, _MAX_NEGATED, _MAX_COMMON = 6, 2, 8
_SIGNS: tuple[Relation, ...] = ("=", ">", "<", ">=", "<=")

_indexes: WeakKeyDictionary[Column, dict[str, set[str]]] = WeakKeyDictionary()


def standing_conditions(grid: Grid) -> Iterator[Condition]:
    """Yields the filters that need no word of the question: common values, sections and signs."""
    yield Condition(grid)
    for column in grid.columns:
        if column.has_numbers:
            signs: tuple[Relation, ...] = (">", "<")
            found = [Condition(grid, sign, column, limits=(Decimal(),)) for sign in signs]
            yield from (
                x for x in found if 0 < len(x.rows) < len(grid.rows) and not grid.is_transposed
            )
        elif not column.has_days:
            repeated = [
                x for x, rows in column.rows_by_text.items() if 1 < len(rows) < len(grid.rows)
            ]
            repeated.sort(key=lambda text: -len(column.rows_by_text[text]))
            yield from (Condition(grid, "is", column, (text,)) for text in repeated[:_MAX_COMMON])


def asked_conditions(grid: Grid, query: Query) -> Iterator[Anchored]:
    stems = [_stem(word) for word in query.words]
    for column in grid.columns:
        if column.has_days or column.has_numbers:
            kind = PartialDate if column.has_days else Decimal
            yield from _by_limits(
                grid, column, [x for x in query.limits if isinstance(x.value, kind)]
            )
        if not column.has_days and (not column.has_numbers or column.names_rows):
            yield from _by_words(grid, column, stems)


def _stem(word: str) -> str:
    key = word_key(word)
    return key.removesuffix("s")[:_STEM_CHARS] if key.isalpha() else key


def _by_limits(grid: Grid, column: Column, limits: list[Limit]) -> Iterator[Anchored]:
    if grid.is_transposed and column.headings and len(grid.columns) > 12:
        return
    for limit in limits:
        found = [Condition(grid, sign, column, limits=(limit.value,)) for sign in _SIGNS]
        is_met = bool(found[0].rows)  # Without an equal value, > and >= are the same.
        for condition in found if is_met else found[not column.has_days : 3]:
            yield condition, limit.words
    for low, high in pairwise(limits):
        between = Condition(grid, "between", column, limits=(low.value, high.value))
        if between.rows:
            yield between, low.words + high.words


def _by_words(grid: Grid, column: Column, stems: list[str]) -> Iterator[Anchored]:
    """Yields the cells that have a word, a run of words, either of two such runs, or neither."""
    if (index := _indexes.get(column)) is None:
        index = defaultdict(set)
        for text in column.rows_by_text:
            for word in WORD.findall(text):
                index[_stem(word)].add(text)
        _indexes[column] = index  # Another thread must not see it before it is whole.
    named: dict[frozenset[str], set[int]] = defaultdict(set)
    for start, stem in enumerate(stems):
        texts = frozenset(index.get(stem, ()) if stem[:1].isalnum() else ())
        for end in range(start, len(stems)):
            if not (texts := texts & index.get(stems[end], set())):
                break
            named[texts].update(range(start, end + 1))

    def weight(texts: frozenset[str]) -> int:
        return sum(len(stems[n]) for n in named[texts])

    best = sorted(named, key=weight, reverse=True)[:_MAX_NAMED]
    sets = [(texts, named[texts]) for texts in best]
    for size in (2, 3):
        for parts in combinations(sets[: size + 1], size):
            texts = frozenset(text for own, _ in parts for text in own)
            if len(texts) == sum(len(x) for x, _ in parts) and len(sets) < _MAX_NAMED + 3:
                sets.append((texts, {n for _, own in parts for n in own}))
    for number, (texts, positions) in enumerate(sets):
        kinds: tuple[Relation, ...] = ("is", "is_not")
        for kind in kinds[: 1 + (number < _MAX_NEGATED)]:
            condition = Condition(grid, kind, column, tuple(sorted(texts)))
            if 0 < len(condition.rows) < len(grid.rows):
                yield condition, tuple(positions)
