"""Tunes a published encoder, and saves the changes in the form in which the server reads them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mplug_docowl.modeling.text.bert import BertWeights
from mplug_docowl.modeling.text.pieces import PieceVocabulary

Lesson = TypeVar("Lesson")

_WARM_STEPS, _NUM_LEVELS = 30, 31


class Encoder(nn.Module):
    """The layers of a BERT, run on texts of mixed lengths with no padding outside attention.

    The first `num_frozen` layers stay as they are. It has `num_outputs` new ones for each token.
    """

    def __init__(self, folder: Path, num_frozen: int = 0, num_outputs: int = 0) -> None:
        super().__init__()
        self.base, self.vocabulary = BertWeights(folder), PieceVocabulary(folder)
        self.precision = torch.bfloat16
        stored = load_file(folder / "model.safetensors")
        stored = {name.removeprefix("roberta."): x for name, x in stored.items()}
        self._words = stored.pop("embeddings.word_embeddings.weight")
        self.tensors = {name: x.float() for name, x in stored.items()}
        if num_outputs:
            self.tensors["heads.weight"] = torch.randn(num_outputs, self._words.shape[1]) * 0.02
            self.tensors["heads.bias"] = torch.zeros(num_outputs)
        numbers = range(num_frozen, self.base.config["num_hidden_layers"])
        tuned = ("classifier.", "heads.", *(f"encoder.layer.{n}." for n in numbers))
        self.tuned = {x: nn.Parameter(y) for x, y in self.tensors.items() if x.startswith(tuned)}
        self.tensors |= self.tuned
        self.listed = nn.ParameterList(self.tuned.values())

    def forward(self, texts: Sequence[list[int]]) -> list[Tensor]:
        """Returns each text's last states. Texts of like length attend together."""
        order = sorted(range(len(texts)), key=lambda n: len(texts[n]))
        lengths = [len(texts[n]) for n in order]
        x = self._words[torch.tensor([number for n in order for number in texts[n]])].float()
        positions = torch.cat([torch.arange(length) for length in lengths]) + 2
        x = x + self.tensors["embeddings.position_embeddings.weight"][positions]
        x = self._norm("embeddings", x + self.tensors["embeddings.token_type_embeddings.weight"][0])
        buckets, heads = _buckets(lengths), self.base.config["num_attention_heads"]
        for number in range(self.base.config["num_hidden_layers"]):
            name = f"encoder.layer.{number}"
            parts = self.linear(
                x, *(f"{name}.attention.self.{y}" for y in ("query", "key", "value"))
            )
            pieces = parts.split([len(slots) for slots, _ in buckets])
            mixed = torch.cat([_attend(y, *z, heads) for y, z in zip(pieces, buckets, strict=True)])
            x = x + self.linear(mixed, f"{name}.attention.output.dense")
            x = self._norm(f"{name}.attention.output", x)
            wide = functional.gelu(self.linear(x, f"{name}.intermediate.dense"))
            x = self._norm(f"{name}.output", x + self.linear(wide, f"{name}.output.dense"))
        states = dict(zip(order, x.split(lengths), strict=True))
        return [states[n] for n in range(len(texts))]

    def linear(self, x: Tensor, *names: str) -> Tensor:
        weight, bias = (
            torch.cat([self.tensors[f"{name}.{part}"].to(self.precision) for name in names])
            for part in ("weight", "bias")
        )
        return functional.linear(x.to(self.precision), weight, bias)

    def _norm(self, name: str, x: Tensor) -> Tensor:
        scale, shift = (self.tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(
            x, x.shape[-1:], scale, shift, self.base.config["layer_norm_eps"]
        )

    def learn(
        self, lessons: Sequence[Lesson], loss_of: Callable[[Lesson], Tensor], rate: float
    ) -> Iterator[int]:
        """Learns one lesson at a time, and yields the number of each before it does."""
        torch.set_flush_denormal(True)
        optimiser = torch.optim.AdamW(self.parameters(), rate, weight_decay=0, fused=True)
        losses = []
        for step, lesson in enumerate(lessons):
            yield step
            share = min((step + 1) / _WARM_STEPS, 1.03 - step / len(lessons), 1)
            optimiser.param_groups[0]["lr"] = rate * share
            (loss := loss_of(lesson)).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            losses.append(loss.item())
            if step % 100 == 99:
                recent = np.mean(losses[-100:])
                print(f"step {step + 1} of {len(lessons)}: loss {recent:.3f}", flush=True)

    def save(self, path: Path) -> None:
        arrays = {"base": np.array(self.base.fingerprint)}
        for name, tensor in self.tuned.items():
            change = tensor.detach().numpy() - self._published(name)
            if change.size > 10_000:
                step = abs(change).max(1, keepdims=True) / _NUM_LEVELS + 1e-12
                arrays[f"{name}.step"], change = step, (change / step).round().astype(np.int8)
            arrays[name] = change
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def load(self, path: Path) -> None:
        changes = np.load(path)
        for name, tensor in self.tuned.items():
            change = changes[name] * changes.get(f"{name}.step", np.float32(1))
            tensor.data = torch.from_numpy(self._published(name) + change)

    def _published(self, name: str) -> np.ndarray | np.float32:
        return np.float32() if name.startswith("heads.") else self.base.read(name)


def _buckets(lengths: list[int]) -> list[tuple[Tensor, Tensor]]:
    """Groups rising lengths. A group has its tokens' places once padded, and a mask of those."""
    groups: list[list[int]] = []
    for length in lengths:
        if not groups or length > 1.3 * groups[-1][0] + 4:
            groups.append([])
        groups[-1].append(length)
    masks = (torch.arange(own[-1]) < torch.tensor(own)[:, None] for own in groups)
    return [(is_token.flatten().nonzero()[:, 0], is_token) for is_token in masks]


def _attend(parts: Tensor, slots: Tensor, is_token: Tensor, heads: int) -> Tensor:
    """On a CPU, plain products are faster than torch's fused attention for such short texts."""
    padded = parts.new_zeros(is_token.numel(), parts.shape[1]).index_copy_(0, slots, parts)
    padded = padded.view(*is_token.shape, 3, heads, -1).permute(2, 0, 3, 1, 4)
    query, key, value = padded.contiguous().float()
    bias = torch.where(is_token, 0.0, -1e4)[:, None, None]
    odds = torch.add(bias, query @ key.transpose(2, 3), alpha=query.shape[-1] ** -0.5)
    mixed = (odds.softmax(-1) @ value).to(parts.dtype)
    return mixed.transpose(1, 2).reshape(is_token.numel(), -1).index_select(0, slots)
