"""Has the reranker and the span model read English prose, which they do better than the reader."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mplug_docowl.llm.text_messages import SpanGuess
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.phrases import widened
from mplug_docowl.retrieval.ranking import best_texts
from mplug_docowl.retrieval.terms import terms

_NUM_MATCHED, _NUM_OPENING, _NUM_READ = 10, 2, 3


@dataclass(frozen=True)
class SecondReading:
    """A sentence's phrases, best first, with the span model's log-odds over there being none."""

    phrases: list[tuple[Candidate, float]]
    relevance: float  # These are the reranker's log-odds that the sentence answers.


async def second_readings(
    models: TextModels, question: str, sentences: Sequence[Candidate], proposed: Sequence[Candidate]
) -> list[SecondReading]:
    """Reads the best of the `proposed` sentences, the opening ones and those that match by words.

    It returns nothing if either model is off or has failed.
    """
    texts = [_with_title(sentence) for sentence in sentences]
    matched = await asyncio.to_thread(best_texts, texts, question, _NUM_MATCHED)
    listed = list(
        dict.fromkeys([*proposed, *(sentences[n] for n in matched), *sentences[:_NUM_OPENING]])
    )
    with suppress(NoTextModel):
        scores = await models.relevance(question, list(map(_with_title, listed)))
        ranked = sorted(zip(scores, listed, strict=True), key=lambda pair: -pair[0])
        # The planner's favourite is always read, since it knows more wordings than the reranker.
        chosen = [x for n, x in enumerate(ranked) if n < _NUM_READ or x[1] in proposed[:1]]
        guesses = await models.guesses(question, [sentence.text for _, sentence in chosen])
        return [
            SecondReading(list(_phrases(sentence, own, question)), relevance)
            for (relevance, sentence), own in zip(chosen, guesses, strict=True)
        ]
    return []


def _with_title(sentence: Candidate) -> str:
    return ": ".join((*sentence.title, sentence.text))


def _phrases(
    sentence: Candidate, guesses: list[SpanGuess], question: str
) -> Iterator[tuple[Candidate, float]]:
    """Leaves out the guesses that only repeat the question."""
    asked = set(terms(question))
    for guess in guesses:
        phrase = sentence.part(*widened(sentence.text, (guess.start, guess.end)))
        if not asked.issuperset(terms(phrase.text)):
            yield phrase, guess.margin
