"""A follow-up, such as "and in Q3?", as the whole question that it stands for."""

from collections.abc import Sequence
from dataclasses import replace

from mplug_docowl.answers.lookup import phrasing, wording
from mplug_docowl.answers.lookup.asking import Question
from mplug_docowl.answers.lookup.facts import Facts
from mplug_docowl.answers.lookup.matching import Matcher
from mplug_docowl.answers.lookup.spelling import is_period, shape

_MAX_FOLLOW_UPS = 8


def is_follow_up(text: str) -> bool:
    return bool(phrasing.FOLLOW_UP.match(text) or phrasing.FRAGMENT.fullmatch(text))


def in_full(tables: Sequence[Facts], texts: Sequence[str]) -> Question | None:
    """`texts` end with the follow-up. None if it brings in something that the tables lack."""
    texts = texts[-_MAX_FOLLOW_UPS:]
    start = max((n for n, text in enumerate(texts) if not is_follow_up(text)), default=None)
    if start is None:
        return None
    question: Question | None = Matcher(tables, Question.of(texts[start])).question
    for text in texts[start + 1 :]:
        follow_up = Matcher(tables, Question.of(phrasing.FOLLOW_UP.sub("", text)))
        question = question and _amended(question, follow_up)
    return question


def _amended(question: Question, follow_up: Matcher) -> Question | None:
    """The new terms stand where those that they replace stood."""
    said = [term for term in follow_up.question.terms if term not in wording.LIGHT]
    known = follow_up.known | wording.OPERATORS
    if not said or not all(term in known or is_period(term) for term in said):
        return None
    new = [term for term in said if term not in question.order]
    is_replaced = [any(_replaces(follow_up, term, old) for term in new) for old in question.order]
    kept = [old for old, goes in zip(question.order, is_replaced, strict=True) if not goes]
    place = is_replaced.index(True) if any(is_replaced) else len(kept)
    return replace(question, order=(*kept[:place], *new, *kept[place:]))


def _replaces(matcher: Matcher, new: str, old: str) -> bool:
    """Both are words of rows, or of columns, and no one row or column has both."""
    if is_period(new) or is_period(old):
        return shape(new) == shape(old)
    if any(new in words and old in words for words in (wording.RANKS, wording.AGGREGATES)):
        return True
    with_new = [name for name in matcher.names if new in name.terms]
    sides = {name.is_row for name in with_new}
    is_alternative = any(old in name.terms and name.is_row in sides for name in matcher.names)
    return is_alternative and not any(old in name.terms for name in with_new)
