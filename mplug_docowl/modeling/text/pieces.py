"""Turns words into the reader's tokens, and packs many short texts into one sequence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

_START, _END, _UNKNOWN = 0, 2, 3  # XLM-RoBERTa's other ids are SentencePiece's plus one.
_MAX_WORD_PIECES, _MAX_PIECES = 8, 400


@dataclass(frozen=True)
class Pieces:
    """A text's tokens. `starts` has the first token of each word, as far as the words fit."""

    ids: list[int]
    types: list[int]
    starts: list[int]


class PieceVocabulary:
    def __init__(self, folder: Path) -> None:
        self._model = SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))

    def text(self, words: Sequence[str]) -> Pieces:
        return self._append(Pieces([_START], [0], []), words, frozenset())

    def pair(self, question: Sequence[str], words: Sequence[str]) -> Pieces:
        """Puts a text after a question. A word that both have gets the second token type."""
        shared = frozenset(map(_stem, question)) & frozenset(map(_stem, words))
        first = self._append(Pieces([_START], [0], []), question, shared)
        return self._append(Pieces(first.ids, first.types, []), words, shared)

    def _append(self, pieces: Pieces, words: Sequence[str], shared: frozenset[str]) -> Pieces:
        for word in words:
            if len(pieces.ids) >= _MAX_PIECES:
                break
            # The vocabulary has few words in capitals.
            ids = self._model.encode(word.lower() if word[1:].isupper() else word) or [0]
            ids = [x + 1 if x else _UNKNOWN for x in ids[:_MAX_WORD_PIECES]]
            pieces.starts.append(len(pieces.ids))
            pieces.ids.extend(ids)
            pieces.types.extend([int(bool(shared) and _stem(word) in shared)] * len(ids))
        pieces.ids.append(_END)
        pieces.types.append(0)
        return pieces


def _stem(word: str) -> str:
    return word.casefold() if re.match(r"\d", word) else word.casefold()[:5]


def packed(texts: Sequence[Pieces], size: int) -> Iterator[list[Pieces]]:
    """Groups texts in their order, each group with about `size` tokens."""
    group: list[Pieces] = []
    for pieces in texts:
        if group and sum(len(x.ids) for x in group) + len(pieces.ids) > size:
            yield group
            group = []
        group.append(pieces)
    if group:
        yield group


def attention_bias(group: Sequence[Pieces]) -> np.ndarray:
    owners = np.repeat(np.arange(len(group)), [len(x.ids) for x in group])
    return np.where(owners[:, None] == owners, np.float32(0), np.float32(-1e4))
