"""Makes candidates of checkboxes: a yes or a no for each, and the choice of each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mplug_docowl.document.lexicon import VERDICT
from mplug_docowl.document.marks import TICKED, UNTICKED
from mplug_docowl.document.structure import Page, Tick
from mplug_docowl.qa.candidate import Candidate, Region

# These are the gaps to the next box of a group, and to its title, in box heights.
_GROUP_GAP, _TITLE_GAP = 2.2, 2.5


@dataclass
class _Group:
    title: str
    ticks: list[Tick]


def tick_candidates(page: Page) -> Iterator[Candidate]:
    def region(tick: Tick) -> Region:
        return Region(
            page.number, tick.box, f"{TICKED if tick.is_ticked else UNTICKED} {tick.label}"
        )

    for group in _groups(page):
        title, options = (group.title,) * bool(group.title), tuple(x.label for x in group.ticks)
        # A box that is itself called "No" would say yes by being ticked, so only its group speaks.
        for tick in (x for x in group.ticks if x.label and not VERDICT.fullmatch(x.label)):
            verdict = "Yes" if tick.is_ticked else "No"
            yield Candidate("tick", verdict, (region(tick),), (tick.label,), title, beside=options)
        if chosen := [tick for tick in group.ticks if tick.is_ticked and tick.label]:
            text = ", ".join(tick.label for tick in chosen)
            yield Candidate("labelled", text, tuple(map(region, chosen)), title, beside=options)


def _groups(page: Page) -> list[_Group]:
    """Finds boxes that stand together. A line with words before its first box begins a group."""
    found: list[_Group] = []
    last = None
    for tick in _in_lines(page.ticks):
        left, top, _, bottom = tick.box
        height, drop = bottom - top, top - last.box[1] if last else 1
        lead = _words(page, top, bottom, left) if drop > height / 2 else ""
        if lead or drop > _GROUP_GAP * height:
            found.append(_Group(lead or _words(page, top - _TITLE_GAP * height, top, 1), []))
        found[-1].ticks.append(last := tick)
    return found


def _in_lines(ticks: Sequence[Tick]) -> list[Tick]:
    lines: list[list[Tick]] = []
    for tick in sorted(ticks, key=lambda tick: tick.box[1]):
        if not lines or 2 * tick.box[1] > lines[-1][0].box[1] + lines[-1][0].box[3]:
            lines.append([])
        lines[-1].append(tick)
    return [tick for line in lines for tick in sorted(line, key=lambda tick: tick.box[0])]


def _words(page: Page, top: float, bottom: float, right: float) -> str:
    """Joins the words at that height that end before `right`. A box's own label is no title."""
    labels = {tick.label for tick in page.ticks}
    lines = (line for row in page.rows for line in row if line.text not in labels)
    words = (word for line in lines for word in line.words if word.box[2] <= right)
    return " ".join(word.text for word in words if top < (word.box[1] + word.box[3]) / 2 < bottom)
