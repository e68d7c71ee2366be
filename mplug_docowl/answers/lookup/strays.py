"""The words of a question that a selection leaves unexplained, and when that is no matter."""

from itertools import pairwise

from mplug_docowl.answers.lookup import phrasing, wording
from mplug_docowl.answers.lookup.matching import Matcher, Selection, around, credit
from mplug_docowl.answers.lookup.spelling import is_period, shape, terms_found, terms_of

_MAX_STRAY, _MAX_STRAY_IF_VAGUE = 0.5, 0.34  # of the question's weight
_HARMLESS = wording.LIGHT - wording.OPERATORS | wording.TOTAL | wording.CLOSE


def strays(matcher: Matcher, selection: Selection) -> set[str]:
    """Not those that need no match, such as the count of the items and the kind that is wanted."""
    question = matcher.question
    excused = {str(len(names)) for names in (selection.items, selection.fixed) if len(names) > 1}
    if len(selection.items) > 1 or selection.how == "matched":
        named = (x.terms for x in matcher.names if "other" not in x.own)  # "Other countries"
        excused |= question.kind.difference(*named) | question.kind & wording.DIVISIONS
    if "month" not in selection.facts.period_shapes:  # a whole date, of a table that gives years
        days = [pair for pair in pairwise(question.order) if set(pair) & set(wording.MONTHS)]
        excused |= {
            term for pair in days for term in pair if term.isdigit() and not is_period(term)
        }
    unnamed = _unnamed(matcher, selection) - _HARMLESS - excused
    if len(selection.facts.rows) > 1 and not all(
        matcher.is_named(x) for x in selection.names if x.is_row
    ):
        # Here a word that only the prose has may well be a row that the table lacks.
        return {
            x
            for x in unnamed
            if not (around(x, selection.facts) and credit(x, selection.facts.caption))
        }
    return {term for term in unnamed if not any(around(term, x) for x in selection.tables)}


def _unnamed(matcher: Matcher, selection: Selection) -> set[str]:
    return set(matcher.asked).difference(*map(matcher.credits, selection.names))


def may_pass(matcher: Matcher, selection: Selection, stray: set[str]) -> bool:
    """A stray word may, but never a number, an operator or the name of something else there."""
    if not stray:
        return True
    if stray & (wording.OPERATORS | wording.DENIALS | selection.facts.words):
        return False
    if _narrows_a_total(matcher, selection, stray):
        return False
    if stray & terms_found(phrasing.PLACE, matcher.question.text):
        return False
    if selection.how == "series" and selection.facts.words:
        text = matcher.question.text
        if stray & terms_found(phrasing.PROPER, text) & terms_found(phrasing.OBJECT, text):
            return False  # "in Paris" would single out some rows, if any had it
    if any(not term.isalpha() or shape(term) in selection.facts.period_shapes for term in stray):
        return False
    allowed = _allowance(matcher, selection) * sum(map(matcher.weight, matcher.asked))
    if sum(map(matcher.weight, stray)) > allowed:
        return False
    unnamed = _unnamed(matcher, selection)
    return not any(matcher.is_well_named(x, unnamed) for x in matcher.names if x.own & stray)


def _narrows_a_total(matcher: Matcher, selection: Selection, stray: set[str]) -> bool:
    """As "private schools" does "All schools". A name, as in "Acme's sales", does not."""
    small = (word for word in matcher.question.text.split() if word[0].islower())
    common = stray.intersection(terms_of(" ".join(small)))
    qualified = {word for before, word in pairwise(matcher.question.order) if before in common}
    totals = [
        x for x in selection.names if x.own & (wording.TOTAL | wording.ALL) - set(matcher.asked)
    ]
    return any(name.own & qualified for name in totals)


def _allowance(matcher: Matcher, selection: Selection) -> float:
    """The more plainly a question names its cells, the more else it may say."""
    rows = [name for name in selection.names if name.is_row]
    columns = [name for name in selection.names if name.cells and not name.is_row]
    if not all(map(matcher.is_named, rows)) or (selection.how == "matched" and selection.doubt):
        return 0
    if not all(map(matcher.is_well_named, rows)):
        return _MAX_STRAY_IF_VAGUE if any(map(matcher.is_named, columns)) else 0
    is_any_column = not any(matcher.is_named(x) or x.period or x.is_total for x in columns)
    if selection.how == "named" and is_any_column and len(selection.facts.columns) > 1:
        return 0
    is_telling = any(matcher.credits(name).keys() - _HARMLESS for name in rows + columns)
    return _MAX_STRAY if is_telling else _MAX_STRAY_IF_VAGUE


def is_outdone(matcher: Matcher, selection: Selection) -> bool:
    """Whether the question names another column more fully than the one that is taken."""
    if len(selection.fixed) != 1 or selection.fixed[0].is_row or selection.how != "series":
        return False
    unnamed, taken = _unnamed(matcher, selection) - _HARMLESS, matcher.share(selection.fixed[0])
    return any(x.own & unnamed and matcher.share(x) > taken for x in selection.facts.columns)


def is_misnamed(matcher: Matcher, selection: Selection) -> bool:
    """Whether the question qualifies a row's word otherwise: "net margin", for "Gross margin"."""
    unnamed = _unnamed(matcher, selection) - _HARMLESS - wording.OPERATORS - matcher.question.kind
    unnamed -= terms_found(phrasing.OWNER, matcher.question.text)
    qualified = {word for before, word in pairwise(matcher.question.order) if before in unnamed}
    return any(
        credit(word, qualified) and before not in _HARMLESS and not credit(before, matcher.asked)
        for name in selection.names
        if name.is_row
        for before, word in pairwise(name.order)
    )
