"""Runs the reader's two encoders, which are published multilingual models with our changes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from xxhash import xxh3_128_digest

from mplug_docowl.llm.text_messages import WEIGHTS, Judgement, Passage, TextCheckpoint
from mplug_docowl.modeling.text.bert import BertWeights
from mplug_docowl.modeling.text.heads import bounds_of
from mplug_docowl.modeling.text.pieces import PieceVocabulary, attention_bias, packed
from mplug_docowl.system import cpus
from mplug_docowl.system.onnx_sessions import MAX_THREADS

_PACK_TOKENS = 96
_CACHE_BYTES = 16 << 20


class _TunedWeights(BertWeights):
    """Adds the trained changes, whose matrices are stored in 8 bits with a step for each row."""

    def __init__(self, folder: Path, changes: Path) -> None:
        super().__init__(folder)
        self._changes, self._path = np.load(changes), changes
        if self._changes["base"] != self.fingerprint:
            raise ValueError("it is not the model that the reader was trained from")

    @property
    def version(self) -> object:
        return super().version, xxh3_128_digest(self._path.read_bytes())

    def read(self, name: str) -> np.ndarray:
        if name not in self._changes:
            return super().read(name)
        change = self._changes[name] * self._changes.get(f"{name}.step", np.float32(1))
        return change if name.startswith("heads.") else super().read(name) + change


class _TunedEncoder:
    def __init__(self, checkpoint: TextCheckpoint, changes: Path) -> None:
        self._weights = _TunedWeights(checkpoint.folder, changes)
        self._vocabulary = PieceVocabulary(checkpoint.folder)
        self._layers = self._weights.session(checkpoint, 1, is_packed=True)
        self._threads = ThreadPoolExecutor(min(cpus.budget(), MAX_THREADS))

    def _states(self, texts: list[list[int]]) -> list[np.ndarray]:
        if not texts:
            return []
        positions = np.concatenate([np.arange(len(ids)) for ids in texts])
        groups = list(packed(texts, _PACK_TOKENS))
        ends = np.cumsum([sum(map(len, group)) for group in groups])

        def run(group: list[list[int]], x: np.ndarray) -> np.ndarray:
            inputs = {"x": x[None], "bias": attention_bias(group)[None, None]}
            return self._layers.run(None, inputs)[0][0]

        embedded = self._weights.embed([n for ids in texts for n in ids], positions, 0)
        states = np.concatenate(list(self._threads.map(run, groups, np.split(embedded, ends[:-1]))))
        return np.split(states, np.cumsum(list(map(len, texts)))[:-1])


class Matcher(_TunedEncoder):
    """It embeds each text alone, so a document's texts serve every question."""

    def __init__(self, checkpoint: TextCheckpoint, changes: Path = WEIGHTS / "matcher.npz") -> None:
        super().__init__(checkpoint, changes)
        # The keys are digests, so that no document's text stays in this process.
        self._known: LRUCache[bytes, np.ndarray] = LRUCache(_CACHE_BYTES, lambda x: x.nbytes)

    def embed(self, texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Returns unit vectors for each list of words: the whole one's, and then each word's."""
        keys = [xxh3_128_digest("\0".join(words).encode(errors="replace")) for words in texts]
        found = {key: self._known[key] for key in keys if key in self._known}
        new = {key: words for key, words in zip(keys, texts, strict=True) if key not in found}
        pieces = [self._vocabulary.text(words) for words in new.values()]
        encoded = self._states([x.ids for x in pieces])
        for (key, words), own, states in zip(new.items(), pieces, encoded, strict=True):
            vectors = np.zeros((len(words) + 1, states.shape[1]), np.float32)
            vectors[: len(own.starts) + 1] = np.add.reduceat(states[:-1], [0, *own.starts])
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
            self._known[key] = found[key] = vectors.astype(np.float16)
        return [found[key] for key in keys]


class Reranker(_TunedEncoder):
    """It reads a question together with each passage, which is slower and more exact."""

    def __init__(
        self, checkpoint: TextCheckpoint, changes: Path = WEIGHTS / "reranker.npz"
    ) -> None:
        super().__init__(checkpoint, changes)
        self._pool, self._fit, self._heads = map(
            self._weights.linear, ("classifier.dense", "classifier.out_proj", "heads")
        )

    def judge(self, question: str, passages: Sequence[Passage]) -> list[Judgement]:
        pairs, found = [self._vocabulary.pair(question, x) for x in passages], []
        for pair, states in zip(pairs, self._states([x.ids for x in pairs]), strict=True):
            (fit,), logits = self._fit(np.tanh(self._pool(states[0]))), self._heads(states)
            yes, several = (1 / (1 + np.exp(-logits[0, 2:]))).tolist()
            bounds = bounds_of(logits[list(pair.offsets), :2], list(pair.offsets.values()))
            found.append(Judgement(float(fit), yes, several, bounds))
        return found


load_matcher, load_reranker = cache(Matcher), cache(Reranker)
