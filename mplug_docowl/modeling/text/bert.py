"""Runs BERT and RoBERTa in ONNX Runtime, so that they work whatever state torch is in."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16, in which some checkpoints are stored.
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load, save
from tokenizers import ByteLevelBPETokenizer, Encoding, Tokenizer
from tokenizers.processors import RobertaProcessing
from xxhash import xxh3_64_hexdigest

from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.system import cpus
from mplug_docowl.system.onnx_sessions import open_session
from mplug_docowl.system.storage import digest, prepared_weights

_MAX_TOKENS = 384


class BertWeights:
    """A checkpoint's tensors, by their names within the encoder."""

    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        if (kind := self.config["model_type"]) not in ("bert", "roberta", "xlm-roberta"):
            raise ValueError(f"it is a {kind} model; only bert and roberta are known")
        self._file = folder / "model.safetensors"
        stored, prefix = self._open().keys(), kind.removeprefix("xlm-")
        self._names = {name.removeprefix(f"{prefix}."): name for name in stored}
        self._first_position = 0 if kind == "bert" else self.config["pad_token_id"] + 1

    @property
    def version(self) -> object:
        """Gives what changes whenever the weights do."""
        stat = self._file.stat()
        return self._file, stat.st_mtime_ns, stat.st_size, self.config

    @property
    def fingerprint(self) -> str:
        """Tells one published model from another, whichever folder it is in."""
        bias = self._open().get_tensor(self._names["embeddings.LayerNorm.bias"])
        return xxh3_64_hexdigest(bias.astype(np.float32).tobytes())

    def read(self, name: str) -> np.ndarray:
        return self._open().get_tensor(self._names[name]).astype(np.float32, copy=False)

    def linear(self, name: str) -> Callable[[np.ndarray], np.ndarray]:
        weight, bias = self.read(f"{name}.weight"), self.read(f"{name}.bias")
        return lambda x: x @ weight.T + bias

    def embed(self, ids: Sequence[int], positions: Any, types: Any) -> np.ndarray:
        """Returns the first layer's input. Only the rows that it needs are read from the disk."""
        table = self._open().get_slice(self._names["embeddings.word_embeddings.weight"])
        distinct, order = np.unique(ids, return_inverse=True)
        x = np.concatenate([table[n : n + 1] for n in distinct.tolist()]).astype(np.float32)[order]
        x += self.read("embeddings.position_embeddings.weight")[self._first_position + positions]
        return x + self.read("embeddings.token_type_embeddings.weight").take(types, 0, mode="clip")

    def session(self, checkpoint: TextCheckpoint, num_threads: int, is_packed: bool = False) -> Any:
        prepared, key = prepared_weights(checkpoint.cache_dir), digest("text", self.version)
        if checkpoint.is_int8 and (cached := prepared.get(key)):
            weights = load(cached)
            del cached
        else:
            from mplug_docowl.modeling.text.encoder_graph import (
                EncoderGraph,  # onnx is slow to import.
            )

            graph = EncoderGraph(self.config, self.read, checkpoint.is_int8, is_packed)
            weights = graph.weights | {"model": np.frombuffer(graph.model, np.uint8)}
            if checkpoint.is_int8:
                prepared.put(key, [save(weights)])
        return open_session(weights.pop("model").tobytes(), num_threads, weights)

    def _open(self) -> Any:
        """Maps the weights anew for each use, since read pages stay in memory with a mapping."""
        return safe_open(self._file, "numpy")


class Bert:
    """A BERT or RoBERTa encoder of a question with a text."""

    def __init__(self, checkpoint: TextCheckpoint) -> None:
        self._weights = BertWeights(checkpoint.folder)
        self.linear = self._weights.linear
        self._layers = self._weights.session(checkpoint, cpus.budget())
        self._tokenizer = _tokenizer(checkpoint.folder)
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in a document is only text.
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def encode(self, question: str, texts: Sequence[str]) -> list[tuple[Encoding, np.ndarray]]:
        """Encodes each text after the question. Returns its tokens and states [tokens, width]."""
        pairs = [self._tokenizer.encode(question, text) for text in texts]
        return [(pair, self._states(pair)) for pair in pairs]

    def _states(self, pair: Encoding) -> np.ndarray:
        x = self._weights.embed(pair.ids, np.arange(len(pair)), pair.type_ids)
        return self._layers.run(None, {"x": x[None]})[0][0]


def _tokenizer(folder: Path) -> Tokenizer:
    """Loads the tokenizer. RoBERTa's older checkpoints have only a vocabulary and merges."""
    if (whole := folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(whole))
    parts = ByteLevelBPETokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))
    tokenizer = Tokenizer.from_str(parts.to_str())
    vocabulary = tokenizer.get_vocab()
    end, start = ((token, vocabulary[token]) for token in ("</s>", "<s>"))
    tokenizer.post_processor = RobertaProcessing(end, start, add_prefix_space=False)
    return tokenizer


load_bert = cache(Bert)
