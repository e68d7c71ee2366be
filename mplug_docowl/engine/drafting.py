"""Guesses the next tokens from the page's own text, for the model to check in one pass."""

import numpy as np

_LONGEST_MATCH = 6


def draft(context: np.ndarray, limit: int) -> list[int]:
    """What followed the longest earlier occurrence of the context's ending.

    Negative numbers stand for picture positions. A longer match earns a longer guess, because
    a wrong guess costs time.
    """
    ends = np.flatnonzero(context[:-1] == context[-1])
    length = 1
    while length < _LONGEST_MATCH and len(ends):
        longer = ends[ends >= length]
        longer = longer[context[longer - length] == context[-1 - length]]
        if not len(longer):
            break
        ends, length = longer, length + 1
    if not len(ends) or (length == 1 and len(ends) > 1):
        return []
    guess = context[ends[-1] + 1 :][: min(limit, 2 * length)]
    return [int(token) for token in guess[np.cumsum(guess < 0) == 0]]
