"""Reads the candidates that a plan points into: for the phrase that answers, or for a yes or no."""

import re
from collections.abc import Sequence

from mplug_docowl.document.notation.dates import find_dates
from mplug_docowl.llm.text_messages import PhraseGuess, TextCheckpoint
from mplug_docowl.llm.text_models import TextModels
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.planners.query import WORD, Query
from mplug_docowl.retrieval.sentences import CharRange

_EDGE = " \n,;:"
_UNBROKEN = re.compile(r"[$€£]?\d+(?:[.,]\d+)*%?|\w+|\([^()]{1,60}\)")
_ABBREVIATED = re.compile(r"(?i)\b(?:inc|corp|co|jr|sr|\w\.\w)\.$")


def _read(
    checkpoint: TextCheckpoint, question: list[str], texts: list[list[str]]
) -> list[PhraseGuess]:
    """Runs in the text models' process."""
    from mplug_docowl.qa.planners.learned import read

    return read(checkpoint, question, texts)


async def chances_of_yes(
    models: TextModels, query: Query, values: Sequence[Candidate]
) -> list[float]:
    texts = [WORD.findall(x.statement) or ["-"] for x in values]
    return [x.yes for x in await models.read(_read, query.words, texts)] if texts else []


async def phrases_of(
    models: TextModels, query: Query, wholes: Sequence[Candidate]
) -> list[tuple[Candidate, float]]:
    """Returns the likeliest phrase of each text, with its probability within that text."""
    words = [list(WORD.finditer(whole.text)) for whole in wholes]
    texts = [[match[0] for match in own] for own in words]
    guesses = await models.read(_read, query.words, texts) if texts else []
    return [
        (whole.part(*widened(whole.text, (own[x.first].start(), own[x.last].end()))), x.probability)
        for whole, own, x in zip(wholes, words, guesses, strict=True)
    ]


def widened(text: str, span: CharRange) -> CharRange:
    """Widens a span until it cuts no word, date, amount or pair of brackets, and trims its ends."""
    start, end = span
    for match in (*_UNBROKEN.finditer(text), *find_dates(text)):
        first, past = match.span()
        is_within_brackets = text[first] == "(" and first < span[0] and span[1] < past
        if first < span[1] and span[0] < past and not is_within_brackets:
            start, end = min(start, first), max(end, past)
    part = text[start:end]
    start, kept = start + len(part) - len(part.lstrip(_EDGE)), part.strip(_EDGE)
    kept = kept if _ABBREVIATED.search(kept) else kept.removesuffix(".")
    return (start, start + len(kept)) if kept else span
