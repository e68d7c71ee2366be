"""A question's terms as the tables print them: in full, and with the slips of OCR."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.asking import Question
from mplug_docowl.answers.lookup.facts import Name
from mplug_docowl.answers.lookup.spelling import YEAR, YEARS, tokens

_INITIALS = re.compile(r"\b[A-Z][A-Z&.]{1,5}(?<![&.])\b")
_MIN_SLIP_CHARS, _MIN_LIKENESS = 6, 88


def respelt(question: Question, names: Sequence[Name], known: set[str]) -> tuple[str, ...]:
    """`known` are all the terms of the names."""
    order = _joined_years(list(question.order), known)
    for word in _INITIALS.findall(question.text):
        letters, spoken = re.sub(r"\W", "", word.lower()), tokens(word)
        meant = {x.order for x in names if "".join(term[0] for term in x.order) == letters}
        if len(meant) == 1 and spoken and spoken[0] in set(order) - known:
            place = order.index(spoken[0])
            order[place : place + len(spoken)] = meant.pop()
    vocabulary = sorted(filter(str.isalpha, known))
    return tuple(printed for term in order for printed in _as_printed(term, known, vocabulary))


def _joined_years(order: list[str], known: set[str]) -> list[str]:
    """A table may have "2019 to 2020" as one financial year."""
    joined: list[str] = []
    for term in order:
        is_range = YEAR.fullmatch(term) and len(joined) > 1 and joined[-1] == "to"
        if is_range and (years := f"{joined[-2]}-{term[2:]}") in known:
            joined[-2:] = [years]
        else:
            joined.append(term)
    return joined


def _as_printed(term: str, known: set[str], vocabulary: list[str]) -> Sequence[str]:
    if term in known or term in wording.LIGHT or term in wording.OPERATORS:
        return [term]
    if (years := YEARS.fullmatch(term)) and not any(map(YEARS.fullmatch, known)):
        return [years[1], "to", str(int(years[1]) + 1)]
    if term in wording.HALVES and wording.HALVES[term][0] in known:
        return wording.HALVES[term]
    if len(term) > 3 and f"{term}er" in known:  # "who teaches", under "Teacher"
        return [f"{term}er"]
    if len(term) < _MIN_SLIP_CHARS or not term.isalpha():
        return [term]
    like = process.extractOne(term, vocabulary, scorer=fuzz.ratio, score_cutoff=_MIN_LIKENESS)
    return [like[0] if like else term]
