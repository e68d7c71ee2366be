"""Sets the column that an array's property means against other columns, for the reranker."""

from collections.abc import Iterator
from random import Random

from rapidfuzz import fuzz

from mplug_docowl.qa.columns import Listing, listings_of
from mplug_docowl.qa.extractors import Contents
from mplug_docowl.qa.grid import Column
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.planners.query import spaced
from training.judge import plain
from training.questions import Document
from training.reranker import Contest

_RIGHT, _WRONG = 0.7, 0.35  # A column that has a share of the answer in between is passed over.
_NUM_PASSAGES = 4


def column_contests(document: Document, contents: Contents, random: Random) -> Iterator[Contest]:
    columns = [(x, column) for x in listings_of(contents.grids) for column in x.columns]
    for question in document.arrays:
        shares = {x: _share(x[1], question.label.operands) for x in columns}
        right = [x for x in columns if shares[x] >= _RIGHT]
        right = sorted(right, key=lambda x: -shares[x] - 0.1 * random.random())[:1]
        if not right and question.label.operation != "none":
            continue
        rivals = [x for x in columns if shares[x] < _WRONG]
        rivals.sort(key=lambda x: -sum(_likeness(x, y) for y in right) - 1.5 * random.random())
        text = spaced(question.text)
        listed = [x.passage(y, Passages(text)) for x, y in (right + rivals)[:_NUM_PASSAGES]]
        yield from [Contest(text, listed, bool(right))] * bool(listed)


def _share(column: Column, answers: tuple[str, ...]) -> float:
    """Gives the share of the cells and the answers, together, that pair off."""
    left, count = [plain(cell.text) for cell in column.cells.values()], 0
    for answer in map(plain, answers):
        is_worded = len(answer) > 5 and not answer.isdigit()
        alike = (
            x
            for x in left
            if x == answer or (is_worded and len(x) > 5 and fuzz.partial_ratio(x, answer) > 88)
        )
        if (same := next(alike, None)) is not None:
            left.remove(same)
            count += 1
    return count / (len(answers) + len(left))


def _likeness(rival: tuple[Listing, Column], right: tuple[Listing, Column]) -> float:
    return (rival[1].has_numbers == right[1].has_numbers) + 0.4 * (rival[0] is right[0])
