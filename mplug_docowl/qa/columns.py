"""Chooses the table that an array means, and the column for each of its properties."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from mplug_docowl.llm.text_messages import Passage
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.passages import Passages
from mplug_docowl.retrieval.terms import terms

_MAX_COLUMNS, _MAX_SECTIONS, _NUM_SAMPLED = 60, 6, 20
# These are in the reranker's log-odds.
_LEAST_FIT, _MOST_FIT, _SAME_NAME, _ADDS_UP, _PER_DOUBLING = -0.5, 5.0, 3.0, 2.0, 0.3


@dataclass(frozen=True)
class Property:
    name: str
    question: str
    accepts: Callable[[Candidate], bool]  # This tells whether a cell is of the property's type.


@dataclass(frozen=True, eq=False)
class Listing:
    """The rows that an array could be: those of a grid, or of one of its sections."""

    grid: Grid
    rows: list[int]
    title: tuple[str, ...]

    @cached_property
    def columns(self) -> list[Column]:
        """The last may be a statement's signed amounts."""
        own = [*self.grid.columns, *(self.grid.movements or ())[1:]]
        if len(self.rows) < len(self.grid.rows):
            own = [
                replace(x, cells={n: x.cells[n] for n in self.rows if n in x.cells}) for x in own
            ]
        return [x for x in own if x.cells and (x.is_printed or self.grid.sections)]

    def passage(self, column: Column, passages: Passages) -> Passage:
        return passages.of_column(column, self.title, self.columns)


@dataclass(frozen=True)
class ColumnMatch:
    listing: Listing
    columns: dict[str, Column]  # These are by the name of the property, as the chances are.
    chances: dict[str, float]
    merit: float


def listings_of(grids: Sequence[Grid]) -> Iterator[Listing]:
    for grid in (grid for grid in grids if not grid.is_transposed):
        yield Listing(grid, grid.rows, grid.title)
        for name, rows in grid.sections.items() if len(grid.sections) <= _MAX_SECTIONS else ():
            yield from [Listing(grid, rows, (name, *grid.title))] * (len(rows) < len(grid.rows))


async def best_match(
    models: TextModels, grids: Sequence[Grid], properties: Sequence[Property]
) -> ColumnMatch | None:
    """Returns None unless some listing has a column for most of the properties, or for two."""
    listings = _likeliest(list(listings_of(grids)), properties)
    fits = {x.name: await _fits(models, listings, x) for x in properties}
    matches = [_match(listing, fits) for listing in listings]
    matches = [x for x in matches if 2 * len(x.columns) > min(len(properties), 3)]
    if not (best := max(matches, key=lambda x: x.merit, default=None)):
        return None
    rivals = (x for x in matches if not _is_same_table(x, best))
    share = 1 / (1 + sum(math.exp(2 * (x.merit - best.merit)) for x in rivals))
    return replace(best, chances={name: x * share for name, x in best.chances.items()})


def _likeliest(listings: list[Listing], properties: Sequence[Property]) -> list[Listing]:
    """Of very many tables, it keeps those with most of the properties' words, and the longest."""
    asked, kept = {term for x in properties for term in terms(x.question)}, list[Listing]()

    def merit(x: Listing) -> float:
        texts = (*x.title, *(text for column in x.columns for text in column.headings))
        return len(asked.intersection(terms(" ".join(texts)))) + _standing(x)

    for listing in sorted(listings, key=merit, reverse=True):
        if sum(len(x.columns) for x in kept) < _MAX_COLUMNS:
            kept.append(listing)
    return kept


def _standing(listing: Listing) -> float:
    is_proved = listing.grid.adds_up and listing.rows is listing.grid.rows
    return _ADDS_UP * is_proved + _PER_DOUBLING * math.log2(min(len(listing.rows), 32))


async def _fits(
    models: TextModels, listings: list[Listing], wanted: Property
) -> dict[tuple[Listing, Column], float]:
    """A column with just the property's name has no rivals in its table, and needs no reranker."""
    name, found = set(terms(wanted.name)), dict[tuple[Listing, Column], float]()
    for listing in listings:
        typed = [x for x in listing.columns if _is_of_type(x, wanted)]
        named = [x for x in typed if name and name == set(terms(" ".join(x.headings)))]
        found |= {(listing, x): _SAME_NAME * bool(named) for x in named or typed}
    with suppress(NoTextModel):
        passages = Passages(wanted.question)
        judgements = await models.judge(wanted.question, [x.passage(y, passages) for x, y in found])
        return {
            key: max(judgement.fit + gain, gain / 2) if gain else judgement.fit
            for (key, gain), judgement in zip(found.items(), judgements, strict=True)
        }
    return {key: gain for key, gain in found.items() if gain}


def _is_of_type(column: Column, wanted: Property) -> bool:
    cells = list(islice(column.cells.values(), _NUM_SAMPLED))
    return 3 * sum(map(wanted.accepts, cells)) >= len(cells)


def _match(listing: Listing, fits: dict[str, dict[tuple[Listing, Column], float]]) -> ColumnMatch:
    """Pairs properties with columns from the best fit down. A column serves one property."""
    pairs = [
        (y, name, x[1]) for name, own in fits.items() for x, y in own.items() if x[0] is listing
    ]
    columns: dict[str, Column] = {}
    for fit, name, column in sorted(pairs, key=lambda pair: -pair[0]):
        if fit > _LEAST_FIT and name not in columns and column not in columns.values():
            columns[name] = column
    chances, merit = {}, 0.0
    for name, column in columns.items():
        fit = fits[name][listing, column]
        free = (y for y, own, x in pairs if own == name and x not in columns.values())
        chances[name] = 1 / (1 + sum(math.exp(y - fit) for y in (0, *free)))
        merit += min(fit, _MOST_FIT + fit / 5) - 2 * _LEAST_FIT
    return ColumnMatch(listing, columns, chances, merit / len(fits) + _standing(listing))


def _is_same_table(a: ColumnMatch, b: ColumnMatch) -> bool:
    """Tells whether two matches read one printed table, perhaps in two ways."""
    own, other = (
        {cell.regions[0] for x in y.columns.values() for cell in islice(x.cells.values(), 99)}
        for y in (a, b)
    )
    heights = {(x.page, round(x.box[1], 2), x.text) for x in own}
    return any((x.page, round(x.box[1], 2), x.text) in heights for x in other)
