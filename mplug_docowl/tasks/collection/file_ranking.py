"""Orders a collection's files by how likely each is to be the one that a question means."""

import math
from calendar import month_name
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from mplug_docowl.retrieval.collection.entries import IndexedFile, Presence
from mplug_docowl.retrieval.collection.index import Index
from mplug_docowl.retrieval.collection.queries import near_query
from mplug_docowl.retrieval.terms import shorten_question
from mplug_docowl.retrieval.tokens import words_of
from mplug_docowl.tasks.collection.keywords import is_keyword, synonyms
from mplug_docowl.tasks.collection.names import NameMention, find_name_mentions

_MAX_WORDS = 40
_PAIR_WEIGHT, _NAME_WEIGHT = 0.5, 2.0
# A word on a file's first page, or in its name, counts as this many extra pages.
_OPENING_PAGES = 3
_K1, _B = 1.0, 0.5  # These are BM25's parameters.


@dataclass(frozen=True)
class RankedFile:
    index: Index
    number: int
    score: float
    share: float  # This is the share of the question's words that the file has, weighted by rarity.
    # These are the pages where each name first appears. 0 is the file's own name.
    name_pages: tuple[int, ...]
    scattered_names: tuple[str, ...]  # The file has the words of these names, but not side by side.

    @property
    def is_titled(self) -> bool:
        """Returns whether every name appears on the file's first page or in its name."""
        return max(self.name_pages, default=0) <= 1


def search_terms(question: str) -> list[str]:
    """Returns the words worth searching for, or all of them if there are only common ones."""
    words = words_of(shorten_question(question))
    content_words = [word for word in words if not word.isascii() or is_keyword(word)]
    return (content_words or words)[:_MAX_WORDS]


def weighted_queries(words: Sequence[str]) -> dict[str, float]:
    """Returns a weighted full-text query for each word and each pair of neighbouring words."""
    pairs = {near_query(pair, 1): _PAIR_WEIGHT for pair in pairwise(words) if pair[0] != pair[1]}
    return dict.fromkeys(map(_with_synonyms, words), 1.0) | pairs


def _with_synonyms(word: str) -> str:
    forms = {word.lower(), *synonyms(word), *[word[:3].lower()] * (word.title() in month_name)}
    return " OR ".join(near_query(words_of(form)) for form in sorted(forms))


def rank_files(
    index: Index,
    question: str,
    names: Sequence[NameMention],
    among: Set[int] | None = None,
    few: int = 0,
) -> list[RankedFile]:
    """Returns the files that have all the names, best first.

    It scores whole files by BM25, so that a name on one page and a clause on another count
    together. If no more than `few` files qualify, those with none of the question's words are
    returned too: a receipt has a date without saying "date".
    """
    lengths = index.lengths()
    allowed = set(lengths) if among is None else lengths.keys() & among
    weights = weighted_queries(search_terms(question))
    found = [(weight, index.presence(query)) for query, weight in weights.items()]
    num_words = sum(weight == 1 for weight in weights.values())
    name_holders, scattered_names = [], []
    for name in names:
        holders = _files_with_name(index, name)
        if not holders and (holders := _files_with_scattered_name(index, name)):
            scattered_names.append(name.text)
        allowed &= holders.keys()
        name_holders.append(holders)
        found.append((_NAME_WEIGHT, holders))
    if not allowed:
        return []
    mean_length = fmean(lengths.values())
    scores = defaultdict(float, dict.fromkeys(allowed if len(allowed) <= few else (), 0.0))
    shares, total_idf = defaultdict[int, float](float), 0.0
    for position, (weight, holders) in enumerate(found):
        idf = math.log(1 + (len(lengths) - len(holders) + 0.5) / (len(holders) + 0.5))
        total_idf += (counted := idf * (position < num_words))
        for number in holders.keys() & allowed:
            count = holders[number].num_pages + _OPENING_PAGES * (holders[number].first_page <= 1)
            damping = _K1 * (1 - _B + _B * lengths[number] / mean_length)
            scores[number] += weight * idf * count / (count + damping)
            shares[number] += counted
    return [
        RankedFile(
            index,
            number,
            score,
            shares[number] / (total_idf or 1),
            tuple(holders[number].first_page for holders in name_holders),
            tuple(scattered_names),
        )
        for number, score in sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))
    ]


def best_file(indexes: Sequence[Index], question: str) -> IndexedFile | None:
    """Returns the file that a question most likely means, or None.

    A file with none of the question's words is taken only if it is the only candidate.
    """
    names = find_name_mentions(question)
    choices = [x for index in indexes for x in rank_files(index, question, names, few=1)]
    best = max(choices, key=lambda x: (x.is_titled, x.score), default=None)
    return next(iter(best.index.entries(number=best.number)), None) if best else None


def _files_with_name(index: Index, name: NameMention) -> dict[int, Presence]:
    """Returns the files that have a name.

    The query allows for OCR running its words together, and for a middle name between them.
    """
    distance = 1 + len(words_of(name.text)) - len(name.words)
    return index.presence(
        f"{near_query(name.words, distance)} OR {near_query([''.join(name.words)])}"
    )


def _files_with_scattered_name(index: Index, name: NameMention) -> dict[int, Presence]:
    """Returns the files that open with all of a name's words, as "Acme Spring Catalogue" may."""
    each = [index.presence(near_query([word])) for word in name.words[:_MAX_WORDS]]
    return {
        number: where
        for number, where in each[0].items()
        if all(number in holders and holders[number].first_page <= 1 for holders in each)
    }
