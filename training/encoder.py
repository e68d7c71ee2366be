"""Tunes the published encoder to match questions with labels, and to read phrases and verdicts."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np
import torch
from matplotlib.figure import Figure
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mplug_docowl.modeling.text.bert import BertWeights
from mplug_docowl.modeling.text.pieces import Pieces, PieceVocabulary
from training.lessons import Matching, Reading

_MATCHER_RATE, _PHRASES_RATE, _TEMPERATURE = 3e-4, 1.8e-4, 0.04
_NUM_READINGS = 24
_CURVE_SHARES = (0, 0.05, 0.15, 0.35, 0.65)


class Encoder(nn.Module):
    """The layers of a BERT, run on texts of mixed lengths with no padding outside attention."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.base, self.vocabulary = BertWeights(folder), PieceVocabulary(folder)
        stored = load_file(folder / "model.safetensors")
        self._words = stored["embeddings.word_embeddings.weight"]
        self._positions = stored["embeddings.position_embeddings.weight"][2:].float()
        tuned = ("encoder.", "embeddings.LayerNorm", "embeddings.token_type")
        self.tensors = {x: y.float() for x, y in stored.items() if x.startswith(tuned)}
        width = self._words.shape[1]
        self.tensors["heads.reading.weight"] = torch.randn(3, width) * 0.02
        self.tensors["heads.reading.bias"] = torch.zeros(3)
        self.tensors = {name: nn.Parameter(x) for name, x in self.tensors.items()}
        self.listed = nn.ParameterList(self.tensors.values())

    def forward(self, texts: Sequence[Pieces]) -> Tensor:
        """Returns the last states, as [texts, tokens, width] with zeros after each text."""
        lengths = torch.tensor([len(x.ids) for x in texts])
        is_token = torch.arange(int(lengths.max())) < lengths[:, None]
        slots = is_token.flatten().nonzero()[:, 0]
        ids, types = (
            torch.tensor([n for x in texts for n in getattr(x, y)]) for y in ("ids", "types")
        )
        x = self._words[ids].float() + self._positions[slots % is_token.shape[1]]
        x = self._norm(
            "embeddings",
            x
            + functional.embedding(types, self.tensors["embeddings.token_type_embeddings.weight"]),
        )

        def padded(y: Tensor) -> Tensor:
            return (
                y.new_zeros(is_token.numel(), y.shape[1])
                .index_copy(0, slots, y)
                .view(*is_token.shape, -1)
            )

        for number in range(self.base.config["num_hidden_layers"]):
            name, heads = f"encoder.layer.{number}", self.base.config["num_attention_heads"]
            parts = (
                self.linear(f"{name}.attention.self.{y}", x) for y in ("query", "key", "value")
            )
            parts = (padded(y.float()).unflatten(2, (heads, -1)).transpose(1, 2) for y in parts)
            with torch.autocast("cpu", enabled=False):
                mixed = functional.scaled_dot_product_attention(*parts, is_token[:, None, None])
            mixed = mixed.transpose(1, 2).reshape(is_token.numel(), -1).index_select(0, slots)
            x = self._norm(
                f"{name}.attention.output", x + self.linear(f"{name}.attention.output.dense", mixed)
            )
            wide = functional.gelu(self.linear(f"{name}.intermediate.dense", x))
            x = self._norm(f"{name}.output", x + self.linear(f"{name}.output.dense", wide))
        return padded(x)

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        scale, shift = (self.tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x.float(), x.shape[-1:], scale, shift, 1e-12)

    def vectors(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """Embeds short and long texts apart, which saves most of the padding."""
        pieces = list(map(self.vocabulary.text, texts))
        order = sorted(range(len(pieces)), key=lambda n: len(pieces[n].ids))
        short = sum(len(x.ids) <= 16 for x in pieces)
        groups = [[pieces[n] for n in part] for part in (order[:short], order[short:]) if part]
        firsts = torch.cat([self(group)[:, 0] for group in groups])
        return functional.normalize(firsts[torch.tensor(order).argsort()], dim=1)

    def loss(self, lesson: Matching | list[Reading]) -> Tensor:
        if isinstance(lesson, Matching):
            count = len(lesson.questions)
            vectors = self.vectors(lesson.questions + lesson.names)
            with torch.autocast("cpu", enabled=False):
                odds = (vectors[:count] @ vectors[count:].T / _TEMPERATURE).log_softmax(1)
            is_wanted = torch.zeros_like(odds, dtype=torch.bool)
            for row, wanted in enumerate(lesson.wanted):
                is_wanted[row, wanted] = True
            return -odds.masked_fill(~is_wanted, -1e4).logsumexp(1).mean()
        pieces = [self.vocabulary.pair(x.question, x.words) for x in lesson]
        losses = []
        for reading, own, logits in zip(
            lesson, pieces, self.linear("heads.reading", self(pieces)).float(), strict=True
        ):
            if reading.span:
                losses.append(
                    functional.cross_entropy(logits[own.starts, :2].T, torch.tensor(reading.span))
                )
            else:
                losses.append(2 * functional.softplus(logits[0, 2] * (1 - 2 * reading.is_yes)))
        return torch.stack(losses).mean()

    def save(self, path: Path) -> None:
        arrays = {}
        for name, tensor in self.tensors.items():
            change = tensor.detach().numpy() - (
                0 if name.startswith("heads.") else self.base.read(name)
            )
            if change.size > 10_000:
                arrays[f"{name}.step"] = step = abs(change).max(1, keepdims=True) / 31 + 1e-12
                change = (change / step).round().astype(np.int8)
            arrays[name] = change
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)


@torch.no_grad()
def _accuracy(encoder: Encoder, matchings: list[Matching]) -> float:
    """Returns the share of questions whose nearest name, in their own paper, is a right one."""
    verdicts = []
    for lesson in matchings:
        with torch.autocast("cpu", torch.bfloat16):
            vectors = encoder.vectors(lesson.questions + lesson.names)
        count = len(lesson.questions)
        nearest = (vectors[:count] @ vectors[count:].T).argmax(1).tolist()
        verdicts += (x in wanted for x, wanted in zip(nearest, lesson.wanted, strict=True))
    return float(np.mean(verdicts))


def _steps(
    encoder: Encoder, lessons: Sequence[Matching | list[Reading]], rate: float
) -> Iterator[int]:
    """Learns one lesson at a time, and yields the number of each before it does."""
    optimiser = torch.optim.AdamW(encoder.parameters(), rate, weight_decay=0, fused=True)
    losses = []
    for step, lesson in enumerate(lessons):
        yield step
        share = min((step + 1) / 30, 1.05 - step / len(lessons), 1)
        optimiser.param_groups[0]["lr"] = rate * share
        with torch.autocast("cpu", torch.bfloat16):
            loss = encoder.loss(lesson)
        loss.backward()
        nn.utils.clip_grad_norm_(encoder.parameters(), 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 100 == 99:
            print(
                f"step {step + 1} of {len(lessons)}: loss {np.mean(losses[-100:]):.2f}", flush=True
            )


def train_matcher(
    encoder: Encoder, lessons: list[Matching], held_out: list[Matching], seed: int
) -> dict[int, float]:
    """Makes one pass. Returns the accuracy on held-out papers, by the questions learned so far."""
    lessons, curve = Random(seed).sample(lessons, len(lessons)), {}
    counts = [0, *accumulate(len(x.questions) for x in lessons)]
    for step in _steps(encoder, lessons, _MATCHER_RATE):
        if step in (int(share * len(lessons)) for share in _CURVE_SHARES):
            curve[counts[step]] = _accuracy(encoder, held_out)
    return curve | {counts[-1]: _accuracy(encoder, held_out)}


def train_phrases(encoder: Encoder, readings: list[Reading], seed: int) -> None:
    readings = readings + [x for x in readings if not x.span]  # Verdicts are few, and come twice.
    random, lessons = Random(seed), []
    random.shuffle(readings)
    for start in range(0, len(readings), 8 * _NUM_READINGS):
        chunk = sorted(readings[start : start + 8 * _NUM_READINGS], key=lambda x: len(x.words))
        lessons += (chunk[n : n + _NUM_READINGS] for n in range(0, len(chunk), _NUM_READINGS))
    for _ in _steps(encoder, random.sample(lessons, len(lessons)), _PHRASES_RATE):
        pass


def plot(curve: dict[int, float], path: Path) -> None:
    axes = Figure((6, 3.2), layout="constrained").subplots()
    axes.plot(list(curve), list(curve.values()), marker="o")
    axes.set(xlabel="Training questions", ylabel="Right label, on held-out papers")
    axes.grid(alpha=0.3)
    axes.figure.savefig(path, dpi=110)
