"""Finds who an agreement is between, from the way in which its opening names them."""

import re
from collections.abc import Iterator, Sequence

from mplug_docowl.answers.filling.filled import Place
from mplug_docowl.document.structure import Page
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.extractors.prose import prose_candidates
from mplug_docowl.qa.phrases import widened

_ASKED = re.compile(r"(?i)(?<!third )\b(?:counter)?part(?:y|ies)\b")
_OPENING_WORDS = 400
_FORM = (
    r"(?=[A-Z]|plc)(?i:inc|incorporated|corp|corporation|co|ltd|limited|llc|l\.l\.c|llp|lp|l\.p|plc|gmbh|ag|"
    r"n\.a|n\.v|b\.v|s\.a|s\.p\.a|pty|jr|sr)\b\.?"
)
_WORD = r"(?!\d{4}\b)[A-ZÀ-Þ\d][^\s,;:()\"\u201c\u201d]{0,40}"
_NAME = re.compile(rf"{_WORD}(?: (?:(?:&|of|de|van|von) )?{_WORD}){{0,7}}(?:,? {_FORM})?")
_HAS_FORM = re.compile(rf".*\S,? (?:{_FORM}|(?i:company|bank))")
# A party is described or given a short name, or both: Acme, a Texas company (the "Seller").
_INTRODUCED = re.compile(r",? (?:an? [^()]{0,300})?\([^()]{0,160}[\"\u201c\u201d]|, an? \w")
_JOINED = re.compile(
    r"(?i:between|among|parties:|\band,?|\),?|;|\([a-z\d]{1,3}\)|\bwith|\bby):?\s$"
)
_BETWEEN = re.compile(r"(?i)\b(?:between|among|parties:)")
_TITLE = re.compile(r"(?i)\b(?:agreement|contract|exhibit|act|date|section|suite)\b")


def parties_of(pages: Sequence[Page], field: Field) -> list[Place]:
    """Takes those of its "between" sentence. A letter has none, and gives its first firms."""
    if not _ASKED.search(field.label):
        return []
    opening, num_words = [], 0
    for sentence in prose_candidates([page for page in pages if page.number <= 2]):
        if num_words < _OPENING_WORDS:
            opening.append(sentence)
            num_words += len(sentence.words)
    for sentence in opening:
        word = _BETWEEN.search(sentence.text)
        if word and (names := list(_listed(sentence.text, word.end()))):
            return [_place(sentence, name) for name in names]
    firms: dict[str, Place] = {}
    for sentence in opening:
        for name in _names(sentence.text, 0):
            if _HAS_FORM.fullmatch(name[0]) and not re.match("(?i)the company", name[0]):
                firms.setdefault(name[0].casefold().split()[0].strip(","), _place(sentence, name))
    return list(firms.values())[:2]


def _place(sentence: Candidate, name: re.Match[str]) -> Place:
    part = sentence.part(*widened(sentence.text, name.span()))
    return Place(part.text, part.regions[0].page, part.regions[0].box)


def _names(text: str, start: int) -> Iterator[re.Match[str]]:
    """Yields the names outside brackets, which hold only short names and asides."""
    for name in _NAME.finditer(text, start):
        before = text[start : name.start()]
        if before.count("(") <= before.count(")") and not _TITLE.search(name[0]):
            yield name


def _listed(text: str, start: int) -> Iterator[re.Match[str]]:
    for name in _names(text, start):
        is_party = _HAS_FORM.fullmatch(name[0]) or _INTRODUCED.match(text, name.end())
        is_joined = _JOINED.search(text[max(name.start() - 12, 0) : name.start()])
        if is_party and is_joined and any(map(str.isalpha, name[0])):
            yield name
