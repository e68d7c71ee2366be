"""The words of a text that are worth matching."""

import re
import threading

from bm25s.stopwords import STOPWORDS_EN
from Stemmer import Stemmer

_ASKING = "what which who whom whose when where why how many much does did do were has have from"
_STOPWORDS = frozenset([*STOPWORDS_EN, *_ASKING.split(), "s", "mentioned", "given", "according"])
# Chinese and Japanese have no spaces, so each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_GIST_CHARS = 1000
_per_thread = threading.local()  # a stemmer must not be shared


def gist(question: str) -> str:
    """As much as is worth matching: in a long one, the asking is at either end."""
    if len(question) <= 2 * _GIST_CHARS:
        return question
    return f"{question[:_GIST_CHARS]} {question[-_GIST_CHARS:]}"


def terms(text: str) -> list[str]:
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = Stemmer("english")
    words = [word for word in _WORD.findall(text.casefold()) if word not in _STOPWORDS]
    return list(_per_thread.stemmer.stemWords(words))
