"""Trains the planner to give the most probability to the plans that have the right answer."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from mplug_docowl.qa.planners.forms import FORMS
from mplug_docowl.qa.planners.matching import Features
from training.examples import SCALE, Example
from training.network import NEVER, Planner, State

_BATCH, _LEARNING_RATE, _SLOT_WEIGHT = 32, 2e-3, 0.3
_DECAY = 0.05
_NAMES = [each.name for each in fields(Features)]
# This public set is small, and comes more than once in an epoch.
_REPEATS = {"tatqa": 3}


def _padded(arrays: Sequence[np.ndarray]) -> Tensor:
    stacked = np.zeros((len(arrays), *np.max([x.shape for x in arrays], 0)), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stacked)


def inputs_of(batch: Sequence[Example]) -> list[Tensor]:
    inputs = []
    for name in _NAMES:
        arrays = [getattr(x.features, name) for x in batch]
        if name == "vectors":
            arrays = [table[x.firsts] for table, x in zip(arrays, batch, strict=True)]
        x = _padded(arrays)
        inputs.append(
            x.long()
            if name == "roles"
            else x.float() / SCALE
            if x.dtype == torch.int8
            else x.float()
        )
    return inputs


def state_of(network: Planner, batch: Sequence[Example]) -> State:
    return network.encode(*inputs_of(batch), torch.tensor([[float(x.is_matched)] for x in batch]))


def judge(network: Planner, batch: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the right plans' log-probability, that of their nodes alone, and who came first."""
    state = state_of(network, batch)
    choices = _padded([x.choices for x in batch])
    is_real = torch.arange(choices.shape[1]) < torch.tensor([[len(x.choices)] for x in batch])
    forms, nodes = choices[..., 0], choices[..., 1:]
    right = network.score(state, forms, nodes[..., None]).flatten(1).masked_fill(~is_real, NEVER)
    scores, beams = network.beams(state)
    own_beams = beams[torch.arange(len(batch))[:, None], forms]
    is_in_beam = (own_beams == nodes[..., None]).any(-1).all(-1)
    scores = scores.flatten(1)
    top = scores.detach().max(1)[0]
    # Without a floor, the plans that cannot be would cost most of the time, as denormals.
    total = ((scores - top[:, None]).clamp(min=-30).exp().sum(1)).log() + top
    total = torch.logaddexp(total, right.masked_fill(is_in_beam, NEVER).logsumexp(1))
    is_first = (right.masked_fill(~is_in_beam, NEVER).max(1)[0] >= top - 1e-3).float()
    return right.logsumexp(1) - total, _by_slots(state, forms, nodes, right.detach()), is_first


def _by_slots(state: State, forms: Tensor, nodes: Tensor, right: Tensor) -> Tensor:
    """Scores each right node against all others in its slot, which teaches the beams."""
    size, count = forms.shape
    index = forms[:, None, :, None].expand(-1, state.heads.shape[1], -1, nodes.shape[2])
    prices = state.prices.gather(1, forms[..., None].expand(-1, -1, state.prices.shape[2]))
    heads = state.heads.gather(2, index) - (state.unexplained @ prices.transpose(1, 2))[..., None]
    odds = heads.log_softmax(1).gather(1, nodes[:, None]).view(size, count, -1).sum(-1)
    return odds.masked_fill(right < NEVER / 2, NEVER).logsumexp(1)


def _batches(examples: list[Example], random: Random) -> list[list[Example]]:
    """Puts examples of like size together, which saves padding."""
    examples, found = random.sample(examples, len(examples)), []
    for start in range(0, len(examples), 60 * _BATCH):
        chunk = examples[start : start + 60 * _BATCH]
        chunk.sort(key=lambda x: (len(x.features.words) // 5, len(x.features.roles)))
        found += (chunk[n : n + _BATCH] for n in range(0, len(chunk), _BATCH))
    return random.sample(found, len(found))


def _optimisers(network: Planner) -> list[torch.optim.Optimizer]:
    """Gives the inner matrices to Muon, which learns them in fewer steps than Adam does."""
    outer = ("heads", "shared", "biases", "relations", "prices", "views")
    named = dict(network.named_parameters())
    inner = [name for name, x in named.items() if x.ndim == 2 and not name.startswith(outer)]
    matrices = [named.pop(name) for name in inner]
    return [
        torch.optim.Muon(matrices, weight_decay=_DECAY, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(named.values(), weight_decay=_DECAY, fused=True),
    ]


def train(examples: list[Example], num_epochs: int, seed: int) -> Planner:
    """Returns a running average of the weights, which does better than the last ones."""
    torch.set_flush_denormal(True)
    random, network = Random(seed), Planner()
    held_out = [x for x in examples if x.is_held_out]
    examples = [x for x in examples if not x.is_held_out for _ in range(_REPEATS.get(x.source, 1))]
    optimisers = _optimisers(network)
    average, step = copy.deepcopy(network).eval(), 0
    num_steps = num_epochs * len(examples) / _BATCH
    for epoch in range(num_epochs):
        firsts = []
        for batch in _batches(examples, random):
            step += 1
            share = min(step / 150, 1.5 * (1.02 - step / num_steps), 1)
            whole, by_slots, is_first = judge(network, batch)
            is_possible = whole > NEVER / 2
            (-((whole + _SLOT_WEIGHT * by_slots) * is_possible).mean()).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = _LEARNING_RATE * max(share, 0.01)
                optimiser.step()
                optimiser.zero_grad()
            firsts.append(is_first.mean().item())
            if step % 8 == 0:
                with torch.no_grad():
                    for mean, own in zip(average.parameters(), network.parameters(), strict=True):
                        mean.lerp_(own, max(0.03, 8 / step))
        print(
            f"epoch {epoch + 1}: {np.mean(firsts):.2f} right in training; on held-out documents:",
            *_report(average, held_out),
            flush=True,
        )
    return average


@torch.no_grad()
def _report(network: Planner, examples: list[Example]) -> Iterator[str]:
    right, total = Counter(), Counter()
    for batch in _batches(examples, Random(0)):
        for example, is_first in zip(batch, judge(network, batch)[2].tolist(), strict=True):
            operation = FORMS[example.choices[0, 0]].operation
            kind = operation if operation in ("none", "verify") else example.source
            right[kind] += is_first
            total[kind] += 1
    return (f"{kind} {right[kind] / total[kind]:.2f}" for kind in sorted(total))


def export(network: Planner, sample: Example, path: Path) -> None:
    axes = {name: {1: f"{name} rows", 2: f"{name} columns"} for name in ("matches", "anchors")}
    torch.onnx.export(
        network.eval(),
        tuple(inputs_of([sample])),
        path,
        input_names=_NAMES,
        output_names=["scores", "beams", "pointers"],
        dynamic_axes={name: {1: f"{name} rows"} for name in _NAMES} | axes,
        dynamo=False,
    )
