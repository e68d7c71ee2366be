"""Draws from the written papers what the encoders learn: names to match, and passages to judge.

It goes by the papers as they are written, since layout analysis may pair a value wrongly.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from rapidfuzz import fuzz

from mplug_docowl.document.notation import Notation
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.planners.query import WORD, Query, spaced
from training.entries import entries_of
from training.judge import located, plain
from training.reranker import Contest
from training.written import Label, Paper

_NUM_DISTRACTORS, _MAX_NAME_WORDS, _MAX_HOLDERS = 24, 40, 3
_UNANSWERED_SHARE = 0.05


@dataclass
class Matching:
    """A paper's questions and names, with the names that each question asks for."""

    questions: list[list[str]]
    names: list[list[str]]
    wanted: list[list[int]]


def _holders(entries: Sequence[Candidate], label: Label) -> list[Candidate]:
    """Finds the entries that have a label's answer, or the words that settle its yes or no."""
    answer = label.operands[0]
    return (
        [x for x in entries if x.text == answer]
        or [x for x in entries if located(x.text, answer)]
        or [x for x in entries if x.label and plain(answer) in plain(x.label[0] + x.text)]
    )


def _names(entry: Candidate) -> tuple[str, ...]:
    own = (*entry.label, *entry.heading * (entry.kind == "cell")) or (entry.text,)
    return tuple(x for x in own if any(map(str.isalpha, x)))


def matching_of(paper: Paper) -> Matching:
    numbers: dict[str, int] = {}
    matching, entries = Matching([], [], []), list(entries_of(paper))
    for wordings, label in paper.questions:
        is_look_up = label.operation in ("select", "yes", "no") and not paper.is_typed
        holders = _holders(entries, label) if is_look_up else []
        wanted = [x for y in holders if len(holders) <= _MAX_HOLDERS for x in _names(y)]
        for wording in wordings if (wanted := wanted + [label.name] * bool(label.name)) else ():
            matching.questions.append(Query.of(wording, Notation()).words)
            matching.wanted.append([numbers.setdefault(x, len(numbers)) for x in wanted])
    names = {x for entry in entries for x in _names(entry) if len(x) < 80}
    # A typed line that holds a label is no rival of that label.
    others = sorted(
        x for x in names - set(numbers) if not (paper.is_typed and _has_any(x, numbers))
    )
    listed = [*numbers, *Random(paper.kind).sample(others, min(len(others), _NUM_DISTRACTORS))]
    matching.names = [WORD.findall(text)[:_MAX_NAME_WORDS] for text in listed]
    return matching


def _has_any(text: str, parts: dict[str, int]) -> bool:
    return any(part in text or text in part for part in parts)


def contests_of(paper: Paper, random: Random) -> Iterator[Contest]:
    """Sets each answer against the entries that are most like it, or most like the question."""
    entries = [x for x in entries_of(paper) if x.text and not re.search("[\u2610\u2612]", x.text)]
    for wordings, label in paper.questions:
        is_none = label.operation == "none"
        if not is_none and label.operation not in ("select", "yes", "no", "all"):
            continue
        holders = [] if is_none else _holders(entries, label)
        if label.operation == "all":
            holders = [x for x in holders if all(located(x.text, y) for y in label.operands)]
        if not (is_none or 0 < len(holders) <= _MAX_HOLDERS):
            continue
        for question in map(spaced, wordings):
            right = sorted(holders, key=lambda x: -_likeness(question, x))[:1]
            rivals = _rivals(question, right, [x for x in entries if x not in holders], random)
            right *= not rivals or random.random() > _UNANSWERED_SHARE
            passages = list(map(Passages(question).of_candidate, right + rivals))
            contest = Contest(question, passages, bool(right))
            if right and label.operation in ("yes", "no"):
                contest.is_yes = label.operation == "yes"
            elif right and " " in right[0].text:
                places = (located(right[0].text, answer) for answer in label.operands)
                contest.phrases = tuple(filter(None, places))
            yield from [contest] * bool(passages)


def _likeness(text: str, entry: Candidate) -> float:
    return fuzz.token_set_ratio(text.lower(), entry.statement.lower())


def _rivals(
    question: str, right: list[Candidate], others: list[Candidate], random: Random
) -> list[Candidate]:
    def form(x: Candidate) -> tuple[object, ...]:
        return x.kind == "sentence", *(bool(re.search(y, x.text)) for y in (r"\d[.,]\d", "[a-z]"))

    def noisy(text: str) -> list[Candidate]:
        return sorted(others, key=lambda x: -_likeness(text, x) - 12 * random.random())

    found = noisy(question)[: 2 - len(right)]
    for own in right:
        others = [x for x in others if x not in found and form(x) == form(own)]
        found += noisy(own.statement)[:1]
        found += random.sample(others, bool(others) and own.kind != "sentence")
    return list(dict.fromkeys(found))
