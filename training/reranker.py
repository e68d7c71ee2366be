"""Trains the reranker to tell the passage that answers from its rivals, and to read that one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from mplug_docowl.llm.text_messages import Passage
from mplug_docowl.modeling.text.pieces import PairPieces
from mplug_docowl.retrieval.sentences import CharRange
from training.encoder import Encoder

_NUM_FROZEN, _NUM_OUTPUTS = 4, 4  # The outputs are start, end, yes and several.
_BATCH_TOKENS, _MAX_TOKENS = 2000, 170


@dataclass
class Contest:
    """A question with some passages. If it `is_answered`, the first passage is the right one."""

    question: str
    passages: list[Passage]
    is_answered: bool
    phrases: tuple[CharRange, ...] = ()  # These are the answer's parts, from the passage's start.
    is_yes: bool | None = None


Tokenised = tuple[Contest, list[PairPieces]]


def untrained(base: Path) -> Encoder:
    return Encoder(base, _NUM_FROZEN, _NUM_OUTPUTS)


def loss_of(encoder: Encoder, batch: list[Tokenised]) -> Tensor:
    """A passage's fit is held against its rivals', and against 0 for "none of these"."""
    states = encoder([pair.ids for _, pairs in batch for pair in pairs])
    pooled = encoder.linear(torch.stack([x[0] for x in states]), "classifier.dense").tanh()
    fits, first, total = encoder.linear(pooled, "classifier.out_proj")[:, 0].float(), 0, 0
    for contest, pairs in batch:
        odds = functional.pad(fits[first : first + len(pairs)], (0, 1)).log_softmax(0)
        total -= odds[0 if contest.is_answered else -1]
        if contest.phrases or contest.is_yes is not None:
            total += _reading_loss(
                contest, pairs[0], encoder.linear(states[first], "heads").float()
            )
        first += len(pairs)
    return total / len(batch)


def _reading_loss(contest: Contest, pair: PairPieces, logits: Tensor) -> Tensor:
    if contest.is_yes is not None:
        return 1.5 * functional.softplus(logits[0, 2] * (1 - 2 * contest.is_yes))
    loss = functional.softplus(logits[0, 3] * (1 - 2 * (len(contest.phrases) > 1)))
    odds = logits[list(pair.offsets), :2].log_softmax(0)
    for start, end in contest.phrases:
        inside = [n for n, (a, b) in enumerate(pair.offsets.values()) if a < end and b > start]
        if inside:
            loss = loss - 0.7 * (odds[inside[0], 0] + odds[inside[-1], 1]) / len(contest.phrases)
    return loss


def batches_of(encoder: Encoder, contests: list[Contest]) -> Iterator[list[Tokenised]]:
    batch, size = [], 0
    for contest in contests:
        pairs = [encoder.vocabulary.pair(contest.question, x) for x in contest.passages]
        pairs = pairs[:1] + [x for x in pairs[1:] if len(x.ids) <= _MAX_TOKENS]
        batch.append((contest, pairs))
        if (size := size + sum(len(x.ids) for x in pairs)) >= _BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    yield from [batch] * bool(batch)


def train(encoder: Encoder, contests: list[Contest], rate: float, seed: int) -> None:
    batches = list(batches_of(encoder, Random(seed).sample(contests, len(contests))))
    print(f"{len(contests)} questions in {len(batches)} steps", flush=True)
    for _ in encoder.learn(batches, partial(loss_of, encoder), rate):
        pass
