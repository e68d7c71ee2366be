"""Runs the reader's encoder, which is a published multilingual model with our changes to it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from xxhash import xxh3_128_digest

from mplug_docowl.llm.text_messages import PhraseGuess, TextCheckpoint
from mplug_docowl.modeling.text.bert import BertWeights
from mplug_docowl.modeling.text.pieces import Pieces, PieceVocabulary, attention_bias, packed
from mplug_docowl.system import cpus
from mplug_docowl.system.onnx_sessions import MAX_THREADS

WEIGHTS = Path(__file__).with_name("weights")

_PACK_TOKENS = 96
_CACHE_BYTES = 16 << 20
_MAX_PHRASE_WORDS = 40


class _TunedWeights(BertWeights):
    """Adds the trained changes, whose matrices are stored in 8 bits with a step for each row."""

    def __init__(self, folder: Path, changes: Path) -> None:
        super().__init__(folder)
        self._changes, self._path = np.load(changes), changes

    @property
    def version(self) -> object:
        return super().version, xxh3_128_digest(self._path.read_bytes())

    def read(self, name: str) -> np.ndarray:
        if name not in self._changes:
            return super().read(name)
        change = self._changes[name] * self._changes.get(f"{name}.step", np.float32(1))
        return change if name.startswith("heads.") else super().read(name) + change


class ReaderEncoder:
    """The base with one file of changes: the matcher's to `embed`, or the phrases' to `read`."""

    def __init__(self, checkpoint: TextCheckpoint, changes: Path) -> None:
        self._weights = _TunedWeights(checkpoint.folder, changes)
        self._vocabulary = _load_vocabulary(checkpoint.folder)
        self._layers = self._weights.session(checkpoint, 1, is_packed=True)
        self._threads = ThreadPoolExecutor(min(cpus.budget(), MAX_THREADS))
        # The keys are digests, so that no document's text stays in this process.
        self._known: LRUCache[bytes, np.ndarray] = LRUCache(_CACHE_BYTES, lambda x: x.nbytes)

    def embed(self, texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Returns unit vectors for each list of words: the whole one's, and then each word's."""
        keys = [xxh3_128_digest("\0".join(words).encode(errors="replace")) for words in texts]
        found = {key: self._known[key] for key in keys if key in self._known}
        new = {key: words for key, words in zip(keys, texts, strict=True) if key not in found}
        pieces = [self._vocabulary.text(words) for words in new.values()]
        for (key, words), own, states in zip(new.items(), pieces, self._run(pieces), strict=True):
            vectors = np.zeros((len(words) + 1, states.shape[1]), np.float32)
            vectors[: len(own.starts) + 1] = np.add.reduceat(states[:-1], [0, *own.starts])
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
            self._known[key] = found[key] = vectors.astype(np.float16)
        return [found[key] for key in keys]

    def read(self, question: Sequence[str], texts: Sequence[Sequence[str]]) -> list[PhraseGuess]:
        """Reads each text together with the question."""
        pieces, found = [self._vocabulary.pair(question, words) for words in texts], []
        for own, states in zip(pieces, self._run(pieces), strict=True):
            logits = self._weights.linear("heads.reading", states)
            firsts, lasts = logits[own.starts, :2].T
            is_span = np.triu(np.tri(len(firsts), k=_MAX_PHRASE_WORDS, dtype=bool))
            odds = np.exp(firsts[:, None] - firsts.max() + lasts - lasts.max()) * is_span
            first, last = map(int, np.unravel_index(odds.argmax(), odds.shape))
            yes = float(1 / (1 + np.exp(-logits[0, 2])))
            found.append(PhraseGuess(first, last, float(odds.max() / odds.sum()), yes))
        return found

    def _run(self, texts: list[Pieces]) -> list[np.ndarray]:
        if not texts:
            return []
        ids, types = ([n for x in texts for n in getattr(x, name)] for name in ("ids", "types"))
        positions = np.concatenate([np.arange(len(x.ids)) for x in texts])
        groups = list(packed(texts, _PACK_TOKENS))
        ends = np.cumsum([sum(len(x.ids) for x in group) for group in groups])

        def run(group: list[Pieces], x: np.ndarray) -> np.ndarray:
            inputs = {"x": x[None], "bias": attention_bias(group)[None, None]}
            return self._layers.run(None, inputs)[0][0]

        inputs = np.split(self._weights.embed(ids, positions, types), ends[:-1])
        states = np.concatenate(list(self._threads.map(run, groups, inputs)))
        return np.split(states, np.cumsum([len(x.ids) for x in texts])[:-1])


_load_vocabulary = cache(PieceVocabulary)
load_encoder = cache(ReaderEncoder)
