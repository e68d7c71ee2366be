"""Compares each word of a question with the texts around each node, by spelling and by meaning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cdist

from mplug_docowl.qa.planners.forms import Slot
from mplug_docowl.qa.planners.nodes import NodeArrays
from mplug_docowl.qa.planners.query import MONTH, WORD, Query, word_key

Embed = Callable[[Sequence[Sequence[str]]], list[np.ndarray]]

NUM_MATCHES, NUM_FITS, NUM_WORD_TRAITS = 4, 7, 6

_MIN_SIMILARITY, _SAME_START, _SAME_NUMBER = 0.78, 0.7, 0.6
_SHORT_WORDS = 5  # Only in so short a text is a number's neighbour of any interest.


@dataclass(frozen=True)
class Features:
    """The network's input. Its contexts are those that the shortlisted nodes use."""

    words: np.ndarray  # [1 + words, width] has the question's vector, and those of its words.
    word_traits: np.ndarray  # [words, word traits]
    matches: np.ndarray  # [contexts, words, matches]
    fits: np.ndarray  # [contexts, fits]
    vectors: np.ndarray  # [contexts, width]
    roles: np.ndarray  # This and the rest are as in `NodeArrays`.
    traits: np.ndarray
    links: np.ndarray
    slots: np.ndarray
    anchors: np.ndarray  # [nodes, words]


class TextIndex:
    """The words and vectors of a document's texts."""

    def __init__(self, texts: Sequence[str], embed: Embed) -> None:
        words = [WORD.findall(text) or ["-"] for text in texts] or [["-"]]
        # Only its shape is embedded of a text with no letters, so most figures share a vector.
        shapes = [
            x if any(map(str.isalpha, x)) else [re.sub(r"\d", "1", y) for y in x] for x in words
        ]
        embedded = embed(shapes)
        self.vectors = np.stack([x[0] for x in embedded]).astype(np.float32)
        self._word_vectors = np.concatenate([x[1:] for x in embedded]).astype(np.float32)
        numbers: dict[str, int] = {}
        flat = [word for text in words for word in text]
        self._words = np.array([numbers.setdefault(word_key(x), len(numbers)) for x in flat])
        self._keys = list(numbers)
        self._values = _values(self._keys)
        lengths = np.array(list(map(len, words)))
        self._starts = np.cumsum(lengths) - lengths
        self._is_short = np.repeat(lengths <= _SHORT_WORDS, lengths)
        self._weights = np.array([min(len(x), 5) if x[0].isalnum() else 0.2 for x in flat])
        self._sizes = np.add.reduceat(self._weights, self._starts)

    def compare(self, words: list[str], vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns matches [texts, words, 5] for each word, and fits [texts, 3] for the whole."""
        keys = list(map(word_key, words))
        spelt, step = (x[self._words] for x in self._spellings(keys))  # [text words, words]
        meant = self._word_vectors @ vectors[1:].T
        paired = np.zeros_like(spelt)
        paired[1:, 1:] = np.minimum(spelt[1:, 1:], spelt[:-1, :-1])
        paired[self._starts] = 0
        paired[:-1, :-1] = np.maximum(paired[:-1, :-1], paired[1:, 1:])
        step *= self._is_short[:, None]
        stacked = np.stack([spelt, paired, meant, step, -step], -1)
        shares = (
            np.add.reduceat(x.max(1) * self._weights, self._starts) / self._sizes
            for x in (spelt, meant)
        )
        fits = np.stack([self.vectors @ vectors[0], *shares], -1)
        return np.maximum.reduceat(stacked, self._starts), fits

    def _spellings(self, keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Scores each known key against each asked one, and says which numbers are one apart."""
        alike = cdist(self._keys, keys, scorer=Indel.normalized_similarity, dtype=np.float32)
        start = cdist(self._keys, keys, scorer=Prefix.similarity)
        own, asked = (np.array([len(x) * x.isalpha() for x in y]) for y in (self._keys, keys))
        shorter = np.minimum(own[:, None], asked)
        is_same_start = (shorter > 2) & (start >= np.minimum(shorter, 5))
        spelt = np.where((alike == 1) | ((shorter > 2) & (alike >= _MIN_SIMILARITY)), alike, 0)
        gap = self._values[:, None] - _values(keys)
        spelt = np.maximum(
            spelt, np.maximum(is_same_start * _SAME_START, (gap == 0) * _SAME_NUMBER)
        )
        return spelt.astype(np.float32), np.where(abs(gap) == 1, gap, 0).astype(np.float32)


def _values(keys: list[str]) -> np.ndarray:
    digits = (key.removeprefix(MONTH) for key in keys)
    return np.array([float(x) if x.isdecimal() and len(x) < 5 else np.nan for x in digits])


class Matches:
    """How a question matches every context of a document."""

    def __init__(
        self, nodes: NodeArrays, index: TextIndex, query: Query, words: np.ndarray
    ) -> None:
        self._nodes, self._index, self._query, self._words = nodes, index, query, words
        matches, fits = index.compare(query.words, words.astype(np.float32))
        members = np.array([n for context in nodes.contexts for n in context or (0,)])
        lengths = np.array([len(context) or 1 for context in nodes.contexts])
        starts = np.cumsum(lengths) - lengths
        best = np.maximum.reduceat(matches[members], starts)
        self._matches = np.concatenate([best[..., :3], best[..., 3:4] - best[..., 4:]], -1)
        self.firsts = members[starts]
        least = np.minimum.reduceat(fits[members, 1:2], starts)
        own = fits[self.firsts, :2], least, np.maximum.reduceat(fits[members], starts)
        self._fits = np.concatenate([*own, 1 / lengths[:, None]], -1)
        self._matches[0], self._fits[0] = 0, 0
        self._anchors = np.zeros((len(nodes.roles), len(query.words)), np.float32)
        for node, positions in nodes.anchors.items():
            self._anchors[node, list(positions)] = 1

    def relevance(self) -> np.ndarray:
        """Gives each node a rough score, which is good enough to leave out the hopeless ones."""
        roles, spelt = self._nodes.roles, self._matches[..., 0]
        rarity = 1 / np.log(2 + (spelt > 0).sum(0))
        rarity *= [min(len(word), 4) * word[0].isalnum() + 0.1 for word in self._query.words]
        weights = np.array([1, 1, 1, 0.8, 0.7, 0.4], np.float32)
        covered = np.maximum((spelt[roles] * weights[:, None]).max(1), self._anchors)
        meant = np.sort((self._fits[:, 3] + 0.3 * self._fits[:, 4])[roles] * weights, 1)
        return covered @ rarity / rarity.sum() + 1.5 * meant[:, -1] + 0.5 * meant[:, -2]

    def shortlist(self, relevance: np.ndarray, num_values: int) -> np.ndarray:
        """Returns the most relevant values, and a third as many columns and as many conditions."""
        slots, chosen = self._nodes.slots, [np.zeros(1, int)]
        is_whole = slots[:, Slot.CONDITION] & ~slots[:, Slot.NARROWING]
        for is_kind, count in (
            (slots[:, Slot.VALUE] | slots[:, Slot.NUMBER], num_values),
            (slots[:, Slot.OUTPUT], num_values // 4),
            (slots[:, Slot.CONDITION], num_values // 3),
        ):
            (numbers,) = (is_kind & np.isfinite(relevance)).nonzero()
            is_asked = self._anchors[numbers].any(1) & slots[numbers, Slot.NUMBER]
            merit = relevance[numbers] + is_whole[numbers] + 9 * is_asked
            chosen.append(numbers[(-merit).argsort(kind="stable")[:count]])
        return np.unique(np.concatenate(chosen))

    def features(self, kept: np.ndarray) -> tuple[Features, np.ndarray]:
        """Returns the input for these nodes, and the first text of each of its contexts."""
        nodes, query = self._nodes, self._query
        used, roles = np.unique(nodes.roles[kept], return_inverse=True)
        word_traits = [
            (n < query.num_earlier, x[0].isdigit(), x[0].isupper(), x[0].isalnum(), n == 0, n / 20)
            for n, x in enumerate(query.words)
        ]
        features = Features(
            self._words,
            np.array(word_traits, np.float32),
            self._matches[used],
            self._fits[used],
            self._index.vectors[self.firsts[used]],
            roles.reshape(len(kept), -1),
            nodes.traits[kept],
            nodes.links[kept],
            nodes.slots[kept],
            self._anchors[kept],
        )
        return features, self.firsts[used]
