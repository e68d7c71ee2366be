"""Turns text into XLM-RoBERTa's tokens, and packs many short texts into one sequence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from mplug_docowl.llm.text_messages import Passage

_START, _END, _UNKNOWN = 0, 2, 3  # XLM-RoBERTa's other ids are SentencePiece's plus one.
_MAX_WORD_PIECES, _MAX_PIECES, _MAX_QUESTION_PIECES = 8, 400, 160
_CAPITALS = re.compile(r"[A-ZÀ-Þ]{4,}")  # The vocabulary has few words in capitals.


@dataclass(frozen=True)
class Pieces:
    """A text's tokens. `starts` has the first token of each word, as far as the words fit."""

    ids: list[int]
    starts: list[int]


@dataclass(frozen=True)
class PairPieces:
    """The tokens of a question and a passage, with the characters of each that a phrase may use."""

    ids: list[int]
    offsets: dict[int, tuple[int, int]]


class PieceVocabulary:
    def __init__(self, folder: Path) -> None:
        self._model = _processor((folder / "sentencepiece.bpe.model").read_bytes())

    def text(self, words: Sequence[str]) -> Pieces:
        pieces = Pieces([_START], [])
        for word in words:
            if len(pieces.ids) >= _MAX_PIECES:
                break
            ids = self._model.encode(word.lower() if word[1:].isupper() else word) or [0]
            pieces.starts.append(len(pieces.ids))
            pieces.ids.extend(map(_shifted, ids[:_MAX_WORD_PIECES]))
        pieces.ids.append(_END)
        return pieces

    def pair(self, question: str, passage: Passage) -> PairPieces:
        asked = self._model.encode(_readable(question))[:_MAX_QUESTION_PIECES]
        ids, offsets = [_START, *map(_shifted, asked), _END, _END], {}
        text, start, end = passage
        pieces = self._model.encode(_readable(text), out_type="offset_mapping")
        for number, (first, past) in zip(pieces["ids"], pieces["offsets"], strict=True):
            if len(ids) >= _MAX_PIECES:
                break
            first += text[first : first + 1].isspace()
            if start < past <= end and first < past:
                offsets[len(ids)] = max(first - start, 0), past - start
            ids.append(_shifted(number))
        return PairPieces([*ids, _END], offsets)


@cache
def _processor(model: bytes) -> SentencePieceProcessor:
    """Both of the reader's encoders have the same vocabulary, which is loaded once."""
    return SentencePieceProcessor(model_proto=model)


def _shifted(number: int) -> int:
    return number + 1 if number else _UNKNOWN


def _readable(text: str) -> str:
    """Every character keeps its offset."""
    text = text.encode(errors="replace").decode().replace("_", " ")
    return _CAPITALS.sub(lambda match: match[0].capitalize(), text)


def packed(texts: Sequence[list[int]], size: int) -> Iterator[list[list[int]]]:
    """Groups texts in their order, each group with about `size` tokens."""
    group: list[list[int]] = []
    for ids in texts:
        if group and sum(map(len, group)) + len(ids) > size:
            yield group
            group = []
        group.append(ids)
    if group:
        yield group


def attention_bias(group: Sequence[list[int]]) -> np.ndarray:
    owners = np.repeat(np.arange(len(group)), list(map(len, group)))
    return np.where(owners[:, None] == owners, np.float32(0), np.float32(-1e4))
