"""Looks for a short answer, page by page, until one is convincing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mplug_docowl.answers import confidence, evidence
from mplug_docowl.answers.reader import Reader
from mplug_docowl.documents.ranking import Ranking
from mplug_docowl.protocol import Done, Evidence, Turn

_MAX_PAGES_TRIED = 3
_CONVINCING = float(os.environ.get("X_CONV", 0.5))
_PAGES_TOGETHER = {"docowl2": 4}


@dataclass(frozen=True)
class Finding:
    done: Done
    answer: str
    page: int
    evidence: list[Evidence]
    signs: dict[str, float]

    @property
    def confidence(self) -> float:
        return confidence.confidence(self.signs)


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
        places = [match.evidence] if match else []
        answer = done.text if reader.options.exact else _without_full_stop(done.text, places)
        page = match.evidence.page if match else group[0]
        findings.append(Finding(done, answer, page, places, confidence.signs(tokens, match, rank)))
        if findings[-1].confidence >= _CONVINCING:
            break
    return max(findings, key=lambda finding: finding.confidence)


async def best_match(
    reader: Reader, answer: str, question: str, numbers: Sequence[int]
) -> evidence.Match | None:
    document = reader.documents[reader.request.files[0]]
    matches = [evidence.find(answer, question, await document.page(n), n) for n in numbers]
    return max(filter(None, matches), key=lambda m: (m.similarity, m.closeness), default=None)


def _without_full_stop(text: str, places: list[Evidence]) -> str:
    """The stop stays if it ends a sentence, or if the page has it too, as in "Inc."."""
    is_on_page = any(text.lower() in place.text.lower() for place in places)
    is_abbreviation = is_on_page and text[-2:-1].isalpha()
    return text if is_abbreviation or len(text.split()) > 12 else text.removesuffix(".")
