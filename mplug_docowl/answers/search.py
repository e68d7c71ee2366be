"""Looks for a short answer, page by page, until one is convincing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rapidfuzz import fuzz

from mplug_docowl.answers.confidence import Signs, probability
from mplug_docowl.answers.evidence import Match, find
from mplug_docowl.answers.reader import Reader
from mplug_docowl.documents.ranking import Ranking
from mplug_docowl.protocol import Done, Evidence, Turn

_MAX_PAGES_TRIED = 3
_CONVINCING = 0.15
_PAGES_TOGETHER = {"docowl2": 4}


@dataclass(frozen=True)
class Finding:
    done: Done
    answer: str
    page: int
    signs: Signs
    match: Match | None = None
    boxes: tuple[Evidence, ...] = ()  # places that the model or the caller pointed to

    @property
    def evidence(self) -> list[Evidence]:
        return [self.match.evidence] if self.match else list(self.boxes)

    @property
    def confidence(self) -> float:
        return self.signs.confidence


def with_last_turn(reader: Reader, text: str) -> list[Turn]:
    """The request's conversation, ending in this text instead of its own."""
    *earlier, last = reader.request.turns
    files = (part for part in last.parts if not isinstance(part, str))
    return [*earlier, replace(last, parts=(*files, text))]


async def search(
    reader: Reader,
    ranking: Ranking,
    question: str,
    prompt: str,
    *,
    may_stream: bool = False,
    max_tokens: int | None = None,
    schema: dict[str, Any] | None = None,
) -> Finding:
    """An answer is streamed only when there is no other page that could replace it."""
    file = reader.request.files[0]
    together = _PAGES_TOGETHER.get(reader.traits.family)
    pages = ranking.pages[: ranking.num_named or None][: together or _MAX_PAGES_TRIED]
    groups = [pages] if together else [[page] for page in pages]
    findings = []
    for rank, group in enumerate(groups):
        done, tokens = await reader.generate(
            with_last_turn(reader, prompt),
            {file: sorted(group)},
            question,
            stream=may_stream and len(groups) == 1,
            max_tokens=max_tokens,
            schema=schema,
        )
        match = await best_match(reader, done.text, question, group)
        answer = done.text if reader.options.exact else _tidied(done.text, match)
        signs = Signs(
            probability(tokens, per_token=reader.request.task == "explain" or schema is not None),
            match.similarity if match else 0,
            len(reader.selected_pages(file)) > 1,
            rank,
        )
        findings.append(
            Finding(done, answer, match.evidence.page if match else group[0], signs, match)
        )
        if findings[-1].confidence >= _CONVINCING:
            break
    return max(findings, key=lambda finding: finding.confidence)


async def best_match(
    reader: Reader, answer: str, question: str, numbers: Sequence[int]
) -> Match | None:
    document = reader.documents[reader.request.files[0]]
    matches = [find(answer, question, await document.page(n), n) for n in numbers]
    return max(filter(None, matches), key=lambda m: (m.similarity, m.closeness), default=None)


def _tidied(text: str, match: Match | None) -> str:
    """A near miss takes the page's spelling. A final stop stays in a sentence, or in "Inc."."""
    if match and match.similarity < 1 and fuzz.ratio(text.lower(), match.spelling.lower()) >= 85:
        return match.spelling
    is_abbreviation = (
        match and match.spelling.endswith(".") and re.search(r"\b[A-Z][A-Za-z]{0,3}\.$", text)
    )
    return text if is_abbreviation or len(text.split()) > 12 else text.removesuffix(".")
