"""Orders a document's pages by how likely each is to hold the answer."""

from dataclasses import dataclass
from itertools import pairwise

import bm25s
import numpy as np

from mplug_docowl.documents.page import PageSummary
from mplug_docowl.documents.references import named_pages, printed_numbers
from mplug_docowl.documents.terms import terms

_PAIR_WEIGHT = 0.5


@dataclass(frozen=True)
class Ranking:
    pages: list[int]  # best first
    num_named: int = 0  # how many of them, at the front, the question names


def _pairs(words: list[str]) -> list[str]:
    return [" ".join(pair) for pair in pairwise(words)]


def _scores(index: bm25s.BM25, query: list[str]) -> np.ndarray:
    return index.get_scores_from_ids(index.get_tokens_ids(query))


class Ranker:
    """BM25 over words and over pairs of neighbouring words."""

    def __init__(self, pages: dict[int, PageSummary], num_pages: int) -> None:
        self._numbers = list(pages)
        self._num_pages = num_pages
        self._printed = printed_numbers(pages)
        words = [terms(page.text) for page in pages.values()]
        self.num_bytes = 100 * sum(map(len, words))
        self._words, self._pairs = bm25s.BM25(), bm25s.BM25()
        for index, corpus in ((self._words, words), (self._pairs, map(_pairs, words))):
            index.index([page or ["-"] for page in corpus], show_progress=False)

    def rank(self, question: str) -> Ranking:
        named, rest = named_pages(question, self._printed, self._num_pages)
        words = terms(rest)
        scores = _scores(self._words, words) + _PAIR_WEIGHT * _scores(self._pairs, _pairs(words))
        by_score = [self._numbers[i] for i in (-scores).argsort(kind="stable")]
        named = [number for number in named if number in self._numbers]
        return Ranking(list(dict.fromkeys(named + by_score)), len(named))
