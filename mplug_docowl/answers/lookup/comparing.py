"""Figures against a limit, or against each other. Each gives None unless it is what is asked."""

from dataclasses import replace
from decimal import Decimal

from mplug_docowl.answers.lookup import phrasing, wording
from mplug_docowl.answers.lookup.asking import Limit, Result
from mplug_docowl.answers.lookup.calculating import computed, is_backward, values_of
from mplug_docowl.answers.lookup.decimals import operand, written
from mplug_docowl.answers.lookup.listing import has_wanted_items, names_of
from mplug_docowl.answers.lookup.matching import Matcher, Selection
from mplug_docowl.answers.lookup.measures import cells_of, measures, shown
from mplug_docowl.answers.lookup.spelling import terms_of


def passing(matcher: Matcher, selection: Selection) -> Result | None:
    """Those that pass a limit, or that rose or fell: their names, how many, or whether one does."""
    wants = matcher.question.wants
    if wants == "verdict":
        is_asked = selection.how == "named" and len(selection.items) == 1
    else:
        is_series = selection.how == "series" and wants != "value"
        is_asked = is_series and has_wanted_items(matcher, selection)
    limit = _limit(matcher, selection) if is_asked else None
    if not limit or not (found := measures(matcher, selection)):
        return None
    kept = [measure for measure in found if limit.admits(measure.value)]
    if matcher.spare(selection.names) & wording.FIRST:
        kept = sorted(kept, key=lambda measure: measure.item.name.period)[:1]
    cells = cells_of(kept, found)
    test = " and ".join(f"{sign} {written(bound)}" for sign, bound in limit.bounds)
    if wants == "verdict" and all(word in matcher.question.text for word in phrasing.SIGNS):
        sign = "Negative" if found[0].value < 0 else "Positive" if found[0].value else "Neither"
        return computed(cells, f"sign of {shown(found)}", sign)
    if wants == "verdict":
        return computed(cells, f"{shown(found)} {test}", "Yes" if kept else "No")
    if wants == "count":
        return computed(cells, f"count {test} of {shown(found)}", str(len(kept)))
    names = names_of(matcher, selection, [measure.item for measure in kept])
    return computed(cells, f"those {test} of {shown(found)}", names or "None")


def _limit(matcher: Matcher, selection: Selection) -> Limit | None:
    """In the table's own unit. A rise is a change over 0."""
    limit, spare = matcher.question.limit, matcher.spare(selection.names)
    if not limit or not limit.terms - wording.PERCENT <= spare:
        if spare & wording.SAME and len(selection.fixed) == 2:
            return Limit((("=", Decimal()),))
        is_compared = "than" in matcher.question.order or spare & wording.CHANGE
        if (
            len(selection.fixed) != 2
            or not is_compared
            or bool(spare & wording.UP) == bool(spare & wording.DOWN)
        ):
            return None
        return Limit(((">" if spare & wording.UP else "<", Decimal()),))
    caption = selection.facts.caption
    has_percents = "percent" in caption.union(*(name.terms for name in selection.names))
    if spare & wording.CHANGE or (limit.scale == "%" and not has_percents):
        return None
    if limit.scale not in wording.SCALES:
        return limit
    printed = caption.union(*(name.terms for name in selection.fixed))
    unit = max((size for word, size in wording.SCALES.items() if word in printed), default=1)
    factor = Decimal(wording.SCALES[limit.scale]) / unit
    return replace(limit, bounds=tuple((sign, bound * factor) for sign, bound in limit.bounds))


def verdict(matcher: Matcher, selection: Selection) -> Result | None:
    """Whether one of two cells is the greater, or whether it rose or fell."""
    question, spare = matcher.question, matcher.spare(selection.names)
    if (
        question.wants != "verdict"
        or selection.how != "named"
        or not spare & (wording.UP | wording.DOWN)
    ):
        return None
    if len(selection.items) != 2 or not (values := values_of(selection, selection.cells)):
        return None
    is_old_first = spare & wording.CHANGE and not is_backward(*(x.name for x in selection.items))
    left, right = values[::-1] if is_old_first else values
    sign = ">" if left > right else "<" if left < right else "="
    true = spare & {">": wording.UP, "<": wording.DOWN, "=": frozenset()}[sign]
    answer = "Yes" if true else "No"
    if spare & wording.UP and spare & wording.DOWN:  # "up or down?" is answered in its own word
        words = question.text.rstrip("?").split()
        answer = next((x.capitalize() for x in words if true & set(terms_of(x))), "Neither")
    return Result(answer, "computed", selection.cells, f"{operand(left)} {sign} {operand(right)}")
