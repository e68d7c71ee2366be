"""Tells which language a text is in, as far as the reader needs to know."""

import re
from collections import Counter

from bm25s import stopwords

SERVED = "English, German, Spanish, French, Italian and Dutch"

_SERVED = ("EN_PLUS", "GERMAN", "SPANISH", "FRENCH", "ITALIAN", "DUTCH")
_OTHERS = ("PORTUGUESE", "SWEDISH", "NORWEGIAN", "TURKISH")
_SMALL_WORDS = {x: frozenset(getattr(stopwords, f"STOPWORDS_{x}")) for x in _SERVED + _OTHERS}
_OTHER_LETTER = re.compile(r"[^\W\d_a-zàáâäæçèéêëìíîïñòóôöœùúûüÿßºªµ²³]")
_SAMPLE_CHARS = 20_000
_STRAY_SHARE = 0.15  # Up to this share of the words may only look foreign, as names do.


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text[:_SAMPLE_CHARS].lower())


def _votes(words: list[str]) -> Counter[str]:
    return Counter(name for word in words for name, small in _SMALL_WORDS.items() if word in small)


def is_english(text: str) -> bool:
    votes = _votes(_words(text))
    return all(votes["EN_PLUS"] >= count for count in votes.values()) and is_served(text)


def is_served(text: str) -> bool:
    """Tells whether a text is in a language that the reader was trained on, or gives no sign."""
    words = _words(text)
    votes = _votes(words)
    served, other = (max(votes[name] for name in names) for names in (_SERVED, _OTHERS))
    num_strange = sum(_OTHER_LETTER.search(word) is not None for word in words)
    return other <= 1.2 * served + 1 and num_strange <= max(_STRAY_SHARE * len(words), served)
