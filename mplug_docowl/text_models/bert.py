"""BERT and RoBERTa in NumPy, so that they work whatever state torch is in."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import ByteLevelBPETokenizer, Encoding, Tokenizer
from tokenizers.processors import RobertaProcessing

_MAX_TOKENS = 384
_PROJECTIONS = ("query", "key", "value")


class Bert:
    def __init__(self, folder: Path) -> None:
        self._config = config = json.loads((folder / "config.json").read_bytes())
        if (kind := config["model_type"]) not in ("bert", "roberta"):
            raise ValueError(f"it is a {kind} model; only bert and roberta are known")
        weights = load_file(folder / "model.safetensors")
        self._weights = {name.removeprefix(f"{kind}."): x for name, x in weights.items()}
        self._first_position = config["pad_token_id"] + 1 if kind == "roberta" else 0
        self._tokenizer = _tokenizer(folder)
        self._tokenizer.encode_special_tokens = True  # a document's "[SEP]" is only text
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def encode(self, question: str, texts: Sequence[str]) -> list[tuple[Encoding, np.ndarray]]:
        """Each text after the question, with its last states: [tokens, width].

        All are laid end to end, so nothing is computed for padding.
        """
        pairs = [self._tokenizer.encode(question, text) for text in texts]
        spans = list(pairwise([0, *accumulate(map(len, pairs))]))
        x = self._norm("embeddings", np.concatenate(list(map(self._embed, pairs))))
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = [self.linear(f"{layer}.attention.self.{n}", x) for n in _PROJECTIONS]
            mixed = np.concatenate([self._attend(*(p[a:b] for p in parts)) for a, b in spans])
            x = self._add(f"{layer}.attention.output", x, mixed)
            x = self._add(
                f"{layer}.output", x, _gelu(self.linear(f"{layer}.intermediate.dense", x))
            )
        return [(pair, x[a:b]) for pair, (a, b) in zip(pairs, spans, strict=True)]

    def linear(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _embed(self, pair: Encoding) -> np.ndarray:
        words, positions, sides = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        side = np.minimum(pair.type_ids, len(sides) - 1)
        return words[pair.ids] + positions[self._first_position :][: len(pair)] + sides[side]

    def _attend(self, *projected: np.ndarray) -> np.ndarray:
        heads = self._config["num_attention_heads"]
        q, k, v = (x.reshape(len(x), heads, -1).swapaxes(0, 1) for x in projected)
        scores = q @ k.swapaxes(1, 2) * q.shape[-1] ** -0.5  # [heads, tokens, tokens]
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares @ v / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(q.shape[1], -1)

    def _add(self, name: str, x: np.ndarray, update: np.ndarray) -> np.ndarray:
        return self._norm(name, x + self.linear(f"{name}.dense", update))

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        spread = np.sqrt(x.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return (x - x.mean(-1, keepdims=True)) / spread * scale + shift


def _tokenizer(folder: Path) -> Tokenizer:
    """RoBERTa's older checkpoints have only its vocabulary and merges."""
    if (whole := folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(whole))
    parts = ByteLevelBPETokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))
    tokenizer = Tokenizer.from_str(parts.to_str())
    vocabulary = tokenizer.get_vocab()
    end, start = ((token, vocabulary[token]) for token in ("</s>", "<s>"))
    tokenizer.post_processor = RobertaProcessing(end, start, add_prefix_space=False)
    return tokenizer


def _gelu(x: np.ndarray) -> np.ndarray:
    """By tanh, which is within 0.001 of it: NumPy has no erf."""
    return 0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x)))


@cache
def loaded(folder: Path) -> Bert:
    return Bert(folder)
