"""Recognises English questions that the reader is not for, or that lean on an earlier one."""

import re

_FRAGMENT_WORDS = 3
_LOOKS = re.compile(
    r"\b(?:chart|graph|diagram|map|picture|photo\w*|image|logo|colou?r|stamp|handwrit\w+|"
    r"heading|underlined|bold|corner|page number)s?\b",
    re.IGNORECASE,
)
_TASK = re.compile(
    r"\W*(?:describe|summari[sz]e|translate|write|draft|transcribe|hello|hi|thanks?)\b",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(
    r"\W*(?:is|are|was|were|do|does|did|has|have|had|can|could|may|must|will|would|should)\b",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\W*(?:and|(?:what|how) about|(?:the )?same for|now for)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"\b(?:he|she|him|her|his|they|them|their|it|its|those|then|same)\b|\bthat(?: \w+)?\W?$",
    re.IGNORECASE,
)


def is_elliptical(question: str) -> bool:
    """Tells whether a question is only the part that differs from the one before: "And in Q3?"."""
    count = len(question.split())
    is_fragment = count <= _FRAGMENT_WORDS and not re.match(r"\w+ is", question)
    return is_fragment or (_GOES_ON.match(question) is not None and count <= 2 * _FRAGMENT_WORDS)


def is_follow_up(question: str) -> bool:
    """Tells whether a question may lean on the one before it in any way."""
    return bool(
        is_elliptical(question) or _GOES_ON.match(question) or _POINTS_BACK.search(question)
    )


def is_about_looks(question: str) -> bool:
    return _LOOKS.search(question) is not None


def is_task(question: str) -> bool:
    """Tells whether a message asks for a piece of writing, and not for something printed."""
    return _TASK.match(question) is not None


def seeks_words(question: str) -> bool:
    """Tells whether a page's text is enough for the question, without the page's image."""
    return not (is_task(question) or is_about_looks(question) or _YES_OR_NO.match(question))
