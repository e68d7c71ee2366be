"""Draws from the written papers what the encoders learn: names to match, and texts to read.

It goes by the papers as they are written, since layout analysis may pair a value wrongly.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from mplug_docowl.document.notation import Notation
from mplug_docowl.qa.planners.query import WORD, Query
from training.judge import plain
from training.layout import entries_of
from training.written import Paper

_NUM_DISTRACTORS = 24
_MAX_NAME_WORDS, _MAX_READ_WORDS = 40, 80
_SENTENCE_GAP = re.compile(r"(?<=[^\W\d]{3}[.!?]) (?=[A-ZÀ-Þ¿])|(?<=\d{3}\.) (?=[A-Z][a-z]+ )")


@dataclass
class Matching:
    """A paper's questions and names, with the names that each question asks for."""

    questions: list[list[str]]
    names: list[list[str]]
    wanted: list[list[int]]


@dataclass
class Reading:
    question: list[str]
    words: list[str]
    span: tuple[int, int] | None = None
    is_yes: bool | None = None


def _texts(paper: Paper) -> dict[str, list[tuple[str, ...]]]:
    """Maps each value, line and sentence to the names that it has in each of its places."""
    found = defaultdict(list)
    for names, text in entries_of(paper.lines):
        for part in [text] if names or paper.kind == "sentence" else _SENTENCE_GAP.split(text):
            found[part].append(names)
    return found


def _holders(texts: dict[str, list[tuple[str, ...]]], answer: str) -> list[tuple[str, tuple]]:
    whole = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)")
    own = [answer] if answer in texts else list(filter(whole.search, texts))
    if found := [(text, names) for text in own for names in texts[text]]:
        return found
    entries = ((text, names) for text, places in texts.items() for names in places)
    return [x for x in entries if x[1] and plain(answer) in plain(x[1][0] + x[0])]


def _asked(paper: Paper) -> Iterator[tuple[list[str], str, str, list[tuple[str, tuple]]]]:
    """Yields each question's words, its operation and its answer, and the texts that hold that."""
    texts = _texts(paper)
    for wordings, label in paper.questions:
        if label.operation in ("select", "yes", "no"):
            holders = _holders(texts, label.operands[0])
            for wording in wordings if 0 < len(holders) < 4 else ():
                yield (
                    Query.of(wording, Notation()).words,
                    label.operation,
                    label.operands[0],
                    holders,
                )


def matching_of(paper: Paper) -> Matching:
    numbers: dict[str, int] = {}
    matching = Matching([], [], [])
    for words, _, _, holders in _asked(paper):
        wanted = [x for text, names in holders for x in names or (text,) if _is_worded(x)]
        if wanted:
            matching.questions.append(words)
            matching.wanted.append([numbers.setdefault(x, len(numbers)) for x in wanted])
    names = {x for own, text in entries_of(paper.lines) for x in own or (text,) if len(x) < 80}
    others = sorted(filter(_is_worded, names - set(numbers)))
    listed = [*numbers, *Random(paper.kind).sample(others, min(len(others), _NUM_DISTRACTORS))]
    matching.names = [WORD.findall(text)[:_MAX_NAME_WORDS] for text in listed]
    return matching


def readings_of(paper: Paper) -> Iterator[Reading]:
    for question, operation, answer, holders in _asked(paper):
        asked = set(map(str.lower, question))
        text, names = max(holders, key=lambda x: len(asked.intersection(x[0].lower().split())))
        if operation != "select":
            statement = f"{' '.join(names)}: {text}" if names else text
            words = WORD.findall(statement)
            yield from [Reading(question, words, is_yes=operation == "yes")] * _fits(
                words, statement
            )
        elif text != answer and (found := re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", text)):
            matches = list(WORD.finditer(text))
            inside = [
                n
                for n, x in enumerate(matches)
                if x.start() < found.end() and x.end() > found.start()
            ]
            words = [match[0] for match in matches]
            if inside and _fits(words, text):
                yield Reading(question, words, (inside[0], inside[-1]))


def _fits(words: list[str], text: str) -> bool:
    """A text with checkboxes is left out, since those are candidates of their own."""
    return 0 < len(words) <= _MAX_READ_WORDS and not re.search("[\u2610\u2612]", text)


def _is_worded(text: str) -> bool:
    return any(map(str.isalpha, text))
