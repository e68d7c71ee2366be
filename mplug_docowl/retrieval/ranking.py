"""Orders the pages of some files by how likely each is to hold the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import bm25s
import numpy as np

from mplug_docowl.document.page_ref import PageRef, PageSummary
from mplug_docowl.protocol import FileRef
from mplug_docowl.retrieval.references import named_pages, printed_numbers
from mplug_docowl.retrieval.terms import shorten_question, terms

_PAIR_WEIGHT = 0.5
_FEW_PAGES = 12


@dataclass(frozen=True)
class PageRanking:
    pages: list[PageRef]  # The best page comes first.
    num_named: int = 0  # The question names this many of the pages, which are at the front.

    def of_best_file(self, num_likeliest: int) -> list[PageRef]:
        """Returns all of a short file, or else its likeliest pages and its first, in their order.

        The first page says what a file is, though often in few of a question's words.
        """
        own = [ref for ref in self.pages if ref.file == self.pages[0].file]
        if len(own) > _FEW_PAGES:
            own = [*own[:num_likeliest], min(own, key=lambda ref: ref.number)]
        return sorted(set(own), key=lambda ref: ref.number)


def _pairs(words: list[str]) -> list[str]:
    return [" ".join(pair) for pair in pairwise(words)]


def _scores(index: bm25s.BM25, query: list[str]) -> np.ndarray:
    return index.get_scores_from_ids(index.get_tokens_ids(query))


def best_texts(texts: Sequence[str], question: str, count: int) -> list[int]:
    """Returns the indices of the `count` texts that match a question best."""
    if len(texts) <= count:
        return list(range(len(texts)))
    index = bm25s.BM25()
    index.index([terms(text) or ["-"] for text in texts], show_progress=False)
    return (
        (-_scores(index, terms(shorten_question(question)))).argsort(kind="stable")[:count].tolist()
    )


class Ranker:
    """Ranks the pages of all the files together, by BM25 over words and over word pairs."""

    def __init__(
        self, summaries: dict[FileRef, dict[int, PageSummary]], num_pages: dict[FileRef, int]
    ) -> None:
        self._pages = [PageRef(file, n) for file, pages in summaries.items() for n in pages]
        self._num_pages = num_pages
        self._printed = {file: printed_numbers(pages) for file, pages in summaries.items()}
        words = [terms(page.text) for pages in summaries.values() for page in pages.values()]
        self.num_bytes = 100 * sum(map(len, words))
        self._words, self._pairs = bm25s.BM25(), bm25s.BM25()
        for index, corpus in ((self._words, words), (self._pairs, map(_pairs, words))):
            index.index([page or ["-"] for page in corpus], show_progress=False)

    def rank(self, question: str) -> PageRanking:
        named: list[PageRef] = []
        for file, printed in self._printed.items():
            numbers, rest = named_pages(shorten_question(question), printed, self._num_pages[file])
            named += (PageRef(file, number) for number in numbers)
        words = terms(rest)
        scores = _scores(self._words, words) + _PAIR_WEIGHT * _scores(self._pairs, _pairs(words))
        by_score = [self._pages[i] for i in (-scores).argsort(kind="stable")]
        named = list(filter(set(self._pages).__contains__, named))
        return PageRanking(list(dict.fromkeys(named + by_score)), len(named))
