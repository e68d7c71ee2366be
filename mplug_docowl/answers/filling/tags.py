"""A label as a set of tags, which are the same in every language and for every synonym."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from mplug_docowl.answers.filling.glossary import words_to_tags

Tags = frozenset[str]

UNKNOWN = "unknown"
DIRECTIONS = frozenset({"to", "from"})  # these mean something only when they stand alone

_MAX_CHARS = 200
_MAX_PHRASE_WORDS = 4
_MAX_WORD_CHARS = 40
_SHORT_PARTS = ("no", "nr", "id", "of")  # other short words would be found inside anything
_ALIKE = str.maketrans("l10", "iio")


def folded(text: str) -> str:
    """In lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text[:_MAX_CHARS].casefold())
    return " ".join(re.findall(r"[^\W_]+|#", re.sub("[\u0300-\u036f]", "", letters)))


@lru_cache(8192)
def tags_of(text: str, is_ocr: bool = False) -> Tags:
    """Figures and small words give none. OCR's text may have a wrong letter in a word."""
    tags = frozenset(_each_tag(folded(text).split(), is_ocr)) - {"filler"}
    return tags - DIRECTIONS or tags


@cache
def _known() -> dict[str, str]:
    return words_to_tags()


@cache
def _known_by_look() -> dict[str, str]:
    return {word.translate(_ALIKE): tag for word, tag in _known().items() if len(word) > 2}


def _each_tag(words: list[str], is_ocr: bool) -> Iterator[str]:
    while words:
        for count in range(min(len(words), _MAX_PHRASE_WORDS), 0, -1):
            if tag := _known().get("".join(words[:count])):
                yield tag
                break
        else:
            yield from _tags_of_stranger(words[0], is_ocr)
        words = words[count:]


@lru_cache(8192)
def _tags_of_stranger(word: str, is_ocr: bool) -> tuple[str, ...]:
    """Of a word that is not listed: a compound, a misreading, or one with figures stuck to it."""
    if word.isdigit():
        return ()
    if len(word) > _MAX_WORD_CHARS:
        return (UNKNOWN,)
    if parts := _parts(word):
        return parts
    if is_ocr and (tag := _misread(word)):
        return (tag,)
    if (letters := word.strip("0123456789")) != word and len(letters) > 2:
        return _parts(letters) or (UNKNOWN,)
    # A compound is a kind of its last part, as a Schlussrechnung is a Rechnung.
    heads = (_parts(word[start:]) for start in range(3, len(word) - 6))
    return (UNKNOWN, *next(filter(None, heads), ()))


@lru_cache(8192)
def _parts(word: str) -> tuple[str, ...]:
    """The tags of the listed words that it consists of, if it does."""
    for end in range(len(word), 1, -1):
        start, rest = word[:end], word[end:]
        if start in _known() and (end > 2 or start in _SHORT_PARTS):
            others = _parts(rest)
            if others or not rest:
                return (_known()[start], *others)
    return ()


def _misread(word: str) -> str | None:
    look, known = word.translate(_ALIKE), _known_by_look()
    if look in known or len(word) < 4:
        return known.get(look)
    if len(word) == 4:  # too many short words are a letter apart, but these two decide a total
        listed = [x for x, tag in known.items() if tag in ("with", "without") and len(x) == 4]
    else:
        listed = [x for x in known if len(x) > 4]
    near = process.extractOne(look, listed, scorer=Levenshtein.distance, score_cutoff=1)
    return known[near[0]] if near else None
