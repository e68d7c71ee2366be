"""Whether a box is ticked, and which of a group is."""

from collections.abc import Sequence

from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.asking import Result
from mplug_docowl.structure import Cell, Page, Tick

_GROUP_GAP, _TITLE_GAP = 2.2, 2.5  # to the next box of a group, and to its title, in box heights


def ticked(pages: Sequence[Page], question: str) -> Result | None:
    asked = set(wording.words(question))
    if asked.isdisjoint(wording.TICKED) or wording.UNTICKED.search(question):
        return None
    asked -= wording.TICKED | wording.FILLER | wording.BOXES
    for page in pages:
        if wording.YES_OR_NO.match(question):
            named = [tick for tick in page.ticks if asked == set(wording.words(tick.label))]
            if len(named) == 1:
                return _result("Yes" if named[0].is_ticked else "No", named, page)
        elif wording.ASKS_WHICH.match(question):
            groups = [x for x in _groups(page) if len(x) > 1 and asked <= _title(x, page)]
            if len(groups) == 1 and (chosen := [tick for tick in groups[0] if tick.is_ticked]):
                return _result(", ".join(tick.label for tick in chosen), chosen, page)
    return None


def _result(answer: str, ticks: list[Tick], page: Page) -> Result:
    signs = (f"{'☒' if tick.is_ticked else '☐'} {tick.label}" for tick in ticks)
    cells = [Cell(text, page.number, x.box, 0, 0) for text, x in zip(signs, ticks, strict=True)]
    return Result(answer, "quoted", cells)


def _groups(page: Page) -> list[list[Tick]]:
    groups: list[list[Tick]] = []
    for tick in sorted(page.ticks, key=lambda tick: tick.box[1]):
        reach = _GROUP_GAP * (tick.box[3] - tick.box[1])
        if not groups or tick.box[1] - groups[-1][-1].box[1] > reach:
            groups.append([])
        groups[-1].append(tick)
    return groups


def _title(group: list[Tick], page: Page) -> set[str]:
    """The words on its first line, and just above."""
    _, top, _, bottom = group[0].box
    highest = top - _TITLE_GAP * (bottom - top)
    lines = (line for row in page.rows for line in row if highest < line.box[1] < bottom)
    return set(wording.words(" ".join(line.text for line in lines)))
