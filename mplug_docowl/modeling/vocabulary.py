"""Provides what the engine needs from a tokenizer in order to generate."""

from collections.abc import Callable, Iterable
from functools import cached_property

from llguidance import LLTokenizer


class Vocabulary:
    def __init__(self, end_ids: Iterable[int], make_guide: Callable[[], LLTokenizer]) -> None:
        self.end_ids = frozenset(end_ids)
        self._make_guide = make_guide

    @cached_property
    def guide(self) -> LLTokenizer:
        """Returns the tokenizer as llguidance sees it."""
        return self._make_guide()

    def piece(self, token_id: int) -> bytes:
        """Returns a token's bytes.

        A special token gives its name, as some models use it as markup.
        """
        return self.guide.decode_bytes([token_id])


def end_ids(*configs: dict[str, object]) -> list[int]:
    """Returns the end-of-answer tokens of the first config that names any."""
    for config in configs:
        match config.get("eos_token_id"):
            case int(one):
                return [one]
            case list(several):
                return several
    raise ValueError("no config of this model has an eos_token_id")
