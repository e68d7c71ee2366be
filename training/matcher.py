"""Trains the matcher, which embeds a question near the label that it asks for."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional

from training.encoder import Encoder
from training.lessons import Matching

_RATE, _TEMPERATURE = 3e-4, 0.04
_CURVE_SHARES = (0, 0.05, 0.15, 0.35, 0.65)


def vectors_of(encoder: Encoder, texts: Sequence[Sequence[str]]) -> Tensor:
    states = encoder([encoder.vocabulary.text(words).ids for words in texts])
    return functional.normalize(torch.stack([x[0] for x in states]), dim=1)


def _likeness(encoder: Encoder, lesson: Matching) -> Tensor:
    vectors, count = vectors_of(encoder, lesson.questions + lesson.names), len(lesson.questions)
    return vectors[:count] @ vectors[count:].T


def _loss(encoder: Encoder, lesson: Matching) -> Tensor:
    odds = (_likeness(encoder, lesson) / _TEMPERATURE).log_softmax(1)
    is_wanted = torch.zeros_like(odds, dtype=torch.bool)
    for row, wanted in enumerate(lesson.wanted):
        is_wanted[row, wanted] = True
    return -odds.masked_fill(~is_wanted, -1e4).logsumexp(1).mean()


@torch.no_grad()
def _accuracy(encoder: Encoder, matchings: list[Matching]) -> float:
    """Returns the share of questions whose nearest name, in their own paper, is a right one."""
    verdicts = []
    for lesson in matchings:
        nearest = _likeness(encoder, lesson).argmax(1).tolist()
        verdicts += (x in wanted for x, wanted in zip(nearest, lesson.wanted, strict=True))
    return float(np.mean(verdicts))


def train(
    encoder: Encoder, lessons: list[Matching], held_out: list[Matching], seed: int
) -> dict[int, float]:
    """Makes one pass. Returns the accuracy on held-out papers, by the questions learned so far."""
    lessons, curve = Random(seed).sample(lessons, len(lessons)), {}
    counts = [0, *accumulate(len(x.questions) for x in lessons)]
    for step in encoder.learn(lessons, partial(_loss, encoder), _RATE):
        if step in (int(share * len(lessons)) for share in _CURVE_SHARES):
            curve[counts[step]] = _accuracy(encoder, held_out)
    return curve | {counts[-1]: _accuracy(encoder, held_out)}


def plot(curve: dict[int, float], path: Path) -> None:
    axes = Figure((6, 3.2), layout="constrained").subplots()
    axes.plot(list(curve), list(curve.values()), marker="o")
    axes.set(xlabel="Training questions", ylabel="Right label, on held-out papers")
    axes.grid(alpha=0.3)
    axes.figure.savefig(path, dpi=110)
