"""The greatest or the least, the second greatest, the top few, or the greater of two."""

from dataclasses import replace

from mplug_docowl.answers.lookup import phrasing, wording
from mplug_docowl.answers.lookup.asking import Result
from mplug_docowl.answers.lookup.calculating import computed
from mplug_docowl.answers.lookup.cells import SEPARATOR
from mplug_docowl.answers.lookup.decimals import written
from mplug_docowl.answers.lookup.listing import has_wanted_items, names_of
from mplug_docowl.answers.lookup.matching import Matcher, Selection
from mplug_docowl.answers.lookup.measures import Measure, cells_of, is_keyed, measures, shown

_PLACES = 2


def extreme(matcher: Matcher, selection: Selection) -> Result | None:
    question, spare = matcher.question, matcher.spare(selection.names)
    if not _is_asked(matcher, selection, spare) or len(found := measures(matcher, selection)) < 2:
        return None
    is_least = bool(spare & wording.LESS or (spare & wording.EARLIEST and not spare & wording.MORE))
    # Among outflows, losses and falls the largest is the lowest number.
    values = [measure.value for measure in found]
    is_loss = bool(spare & (wording.SPENT | wording.FALL)) and min(values) < 0
    is_downward = is_loss or (max(values) <= 0 and not spare & wording.RISE)
    if spare & wording.FALL - selection.facts.caption and not is_loss:
        return None  # nothing fell
    ranked = sorted(found, key=lambda measure: measure.value, reverse=is_least == is_downward)
    place, count = question.rank if question.rank_terms <= spare else (1, 1)
    chosen = ranked[place - 1 : place - 1 + count]
    if len(chosen) < count:
        return None
    if count == 1:
        chosen = [measure for measure in ranked if measure.value == chosen[0].value]
    rank = "".join(f"{term} " for term in question.rank_terms & spare)
    working = f"{rank}{'least' if is_least else 'greatest'} of {shown(found)}"
    result = computed(cells_of(chosen, found), working, shown(chosen))
    return replace(result, answer=_answer(matcher, selection, chosen))


def _is_asked(matcher: Matcher, selection: Selection, spare: set[str]) -> bool:
    question, items = matcher.question, selection.items
    if not spare & wording.RANKS or question.wants == "verdict":
        return False
    if not has_wanted_items(matcher, selection):
        return False
    if selection.how == "named":
        has_their_total = len(items) > 2 and len({item.name.is_total for item in items}) > 1
        is_listed = question.wants == "name" and not {"and", "than"}.isdisjoint(question.order)
        return not has_their_total and ("or" in question.order or is_listed)
    if selection.how == "matched" or ("or" in question.order and len(selection.fixed) > 1):
        return False
    is_of_two = len(items) == 2 and question.wants == "name" and "than" not in question.order
    is_superlative = spare & (wording.EXTREMES | wording.EARLIEST | wording.LATEST)
    return is_of_two or bool(is_superlative)


def _answer(matcher: Matcher, selection: Selection, chosen: list[Measure]) -> str:
    """Their cells in another column that is asked for, their figures, or their names."""
    if is_keyed(matcher, selection):
        texts = [measure.item.name.cells[selection.fixed[0]].text for measure in chosen]
    elif not _wants_figure(matcher, selection):
        return names_of(matcher, selection, [measure.item for measure in chosen])
    elif len(chosen[0].item.cells) == 1:
        texts = [measure.item.cells[0].text for measure in chosen]
    else:
        texts = [written(measure.value, _PLACES) for measure in chosen]
    return SEPARATOR.join(dict.fromkeys(texts))


def _wants_figure(matcher: Matcher, selection: Selection) -> bool:
    """As for "the highest price", and not for "the largest city" or "the one with the most"."""
    question, facts = matcher.question, selection.facts
    if question.wants not in ("value", "count") or phrasing.HAVING.search(question.text):
        return False
    if wording.GROUPS.intersection(question.after(wording.RANKS)[:2]):
        return False
    quantities = wording.QUANTITY.union(
        wording.CHANGE, facts.caption - facts.corner, *map(matcher.credits, selection.fixed)
    )
    return quantities.issuperset(question.after(wording.RANKS)[:1])
