"""One cell by its row and column, and the row or column that stands next to another."""

import re

from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.asking import Asking, Result
from mplug_docowl.answers.lookup.facts import Entry, Name
from mplug_docowl.answers.lookup.matching import Pick
from mplug_docowl.documents.lexicon import NO_VALUE, is_numeric

_CLOSE = 0.15  # in score, within which another cell is as good


def look_up(asking: Asking, earlier: list[str]) -> Result | None:
    """`earlier` are the words of a question that this one follows up."""
    matcher = asking.matcher
    picks = matcher.picks(matcher.weights(asking.terms, earlier), asking.terms)
    if not picks:
        return None
    best = picks[0]
    left_over = asking.left_over(best.facts, best.terms)
    is_named = asking.names(best) or matcher.share_named(best.row, earlier + asking.terms) == 1
    if not is_named or left_over & wording.OPERATORS - wording.TOTAL:
        return None
    if missing := _missing_period(asking, best, left_over):
        return missing
    if not asking.is_explained(left_over) or not _is_of_the_kind(asking, best):
        return None
    rivals = [
        x for x in picks[1:] if x.score > best.score - _CLOSE and x.cell.text != best.cell.text
    ]
    if any(not _is_dated(x.column) or x.row is not best.row for x in rivals):
        return None
    review = [f'the question does not say which column is meant; this is "{best.column.text}"']
    return Result(best.cell.text, "quoted", [best.cell], "", review * bool(rivals), not left_over)


def _is_dated(name: Name) -> bool:
    return any(map(wording.PERIOD.fullmatch, name.terms))


def _missing_period(asking: Asking, best: Pick, left_over: set[str]) -> Result | None:
    """The row is there, but only for other years or quarters."""
    if not left_over or not all(map(wording.PERIOD.fullmatch, left_over)):
        return None
    tables = asking.matcher.tables
    known = {x for t in tables for name in (*t.rows, *t.columns.values()) for x in name.terms}
    is_alike = any(
        len(x) == len(min(left_over)) for x in filter(wording.PERIOD.fullmatch, best.terms)
    )
    return Result("", "none", []) if is_alike and left_over.isdisjoint(known) else None


def _is_of_the_kind(asking: Asking, pick: Pick) -> bool:
    text = pick.cell.text
    if NO_VALUE.fullmatch(text):
        return True
    if asking.says("^(?:who|where|which)"):
        return not is_numeric(text)
    if asking.says("when|what date"):
        return bool(re.search(r"\d{4}|\d[./-]\d\d?[./-]\d|\d:\d\d", text))
    return not asking.says("how (?:much|many)") or any(map(str.isdigit, text))


def neighbour(asking: Asking) -> Result | None:
    """As in: which item comes after "Gaming"?"""
    match = re.search(
        r"\b(?:below|above|after|before|under|follows|precedes|(?:right|left) of)\b", asking.text
    )
    if not match or not asking.says("^(?:which|what)"):
        return None
    before, step = (
        asking.terms_of(asking.text[: match.start()]),
        -1 if asking.has(wording.PREVIOUS) else 1,
    )
    after = asking.text[match.end() :]
    quoted = re.search('["\u201c](.+)["\u201d]', after)
    named = asking.terms_of(quoted[1] if quoted else after)
    matcher, is_across = asking.matcher, " of" in match[0] or "column" in before
    asked = matcher.weights(named, asking.terms_of(after))
    lists: list[list[Name]] = [
        [*(facts.columns.values() if is_across else facts.rows)] for facts in matcher.tables
    ]
    places = [(names, n) for names in lists for n, name in enumerate(names) if name.cell]
    if not places or not named or len(set(before) - wording.FILLER - wording.NEXT) > 1:
        return None
    names, index = max(places, key=lambda x: matcher.score(x[0][x[1]], asked, named))
    anchor = names[index]
    if not set(named) - wording.FILLER <= anchor.terms | (set() if quoted else set(before)):
        return None
    others = [
        name for name in (names[index + 1 :] if step > 0 else names[:index][::-1]) if name.cell
    ]
    if _is_section(anchor) or "section" in before:
        others = _peers(anchor, others) or others
    if not others or not others[0].cell:
        return None
    return Result(others[0].text, "quoted", [others[0].cell])


def _is_section(name: Name) -> bool:
    return isinstance(name, Entry) and not name.cells


def _peers(anchor: Name, others: list[Name]) -> list[Name]:
    """The sections that are not within it: those that come after a total, or else any."""
    after_totals = [
        name
        for above, name in zip([anchor, *others], others, strict=False)
        if _is_section(name) and isinstance(above, Entry) and above.cells and anchor.own & above.own
    ]
    return after_totals or list(filter(_is_section, others))
