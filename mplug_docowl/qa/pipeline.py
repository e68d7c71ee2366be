"""Answers a question, or finds a field, from the text of a request's likeliest pages."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.document.structure import Page
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.protocol import FileRef
from mplug_docowl.qa import languages
from mplug_docowl.qa.choice import ANYTHING, Expected, options_for, pooled
from mplug_docowl.qa.confidence import MOST_IF_FLAGGED, ocr_doubt
from mplug_docowl.qa.executor import Result
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.options import Option
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import WORD, Query
from mplug_docowl.qa.reply import Reply
from mplug_docowl.qa.whole_tables import with_whole_tables
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.system.storage import derived_key

MAX_QUESTION_WORDS = 80

_NUM_PAGES, _NUM_LANGUAGE_PAGES = 6, 2
_MAX_DOUBTED = 40  # By so many places, the doubt about what OCR read is at its greatest.
_MOST_MISREAD = 0.2  # That doubt takes at most this share off the confidence.
_BYTES_PER_NODE, _BYTES_PER_ROW = 2000, 4000
_UNSERVED = f"the reader knows only {languages.SERVED}, and this is another language"


@dataclass(frozen=True)
class Excerpt:
    """The pages of one file that the reader is given, with all that it may choose from."""

    file: FileRef
    pages: Sequence[Page]
    is_whole: bool  # The request allows no other pages.
    table: NodeTable

    def reply(self, result: Result, chance: float) -> Reply:
        regions = dict.fromkeys(region for value in result.cited for region in value.regions)
        evidence = [PageRef(self.file, x.page).evidence(x.box, x.text) for x in regions]
        is_checked = all(x.is_checked for x in result.cited)
        misread = 0 if is_checked else ocr_doubt(self.pages, evidence[:_MAX_DOUBTED])
        confidence = round(chance * (1 - _MOST_MISREAD * misread), 3)
        if not (result.text or self.is_whole):  # Another page may have it.
            confidence = min(confidence, MOST_IF_FLAGGED)
        reply = Reply(
            result.text, result.basis, evidence, confidence, [], result.calculation, result.unit
        )
        return reply.doubted(result.review)


@dataclass(frozen=True)
class Reading:
    """The reader's answers to a question, from the likeliest down."""

    question: str
    excerpt: Excerpt
    options: list[Option]

    @cached_property
    def best(self) -> Reply:
        return self.excerpt.reply(self.options[0].result, self.options[0].chance)

    @cached_property
    def language_doubts(self) -> list[str]:
        printed = "\n".join(page.text for page in self.excerpt.pages[:_NUM_LANGUAGE_PAGES])
        return [] if all(map(languages.is_served, (self.question, printed))) else [_UNSERVED]


def models_of(inquiry: Inquiry) -> TextModels:
    return inquiry.resources.text_models.reporting(inquiry.emit)


async def excerpt_of(inquiry: Inquiry, ranking: PageRanking) -> Excerpt:
    named_or_all, file = (
        PageRanking(ranking.pages[: ranking.num_named or None]),
        ranking.pages[0].file,
    )
    pages = await with_whole_tables(inquiry, named_or_all.of_best_file(_NUM_PAGES))

    async def build() -> NodeTable:
        return await asyncio.to_thread(lambda: NodeTable(contents_of(pages, inquiry.locale)))

    key = derived_key([file.sha256], "nodes", [page.number for page in pages], inquiry.locale)
    table = await inquiry.resources.store.remember(key, build, _num_bytes)
    return Excerpt(file, pages, len(pages) == len(inquiry.selected), table)


def note_as_read(inquiry: Inquiry, ranking: PageRanking, excerpt: Excerpt) -> None:
    refs = dict.fromkeys(PageRef(excerpt.file, page.number) for page in excerpt.pages)
    inquiry.pages_read.update(dict.fromkeys(ref for ref in ranking.pages if ref in refs) | refs)


def can_read(inquiry: Inquiry, question: str) -> bool:
    """Tells whether the reader is on and working, and the question is not too long for it."""
    return models_of(inquiry).has_reader and 0 < len(WORD.findall(question)) <= MAX_QUESTION_WORDS


async def read(
    inquiry: Inquiry,
    excerpt: Excerpt,
    question: str,
    earlier: str = "",
    expected: Expected = ANYTHING,
) -> Reading | None:
    """Returns None if the reader fails."""
    query = Query.of(question, excerpt.table.contents.notation, earlier)
    try:
        options = await options_for(models_of(inquiry), excerpt.table, query, expected)
    except NoTextModel:
        return None
    return Reading(question, excerpt, options)


def blended(reading: Reading, other: Reading, share: float) -> Reading:
    """Pools the answers to two wordings of a question, of which the `other` has this `share`."""
    parts = ((reading, 1 - share), (other, share))
    options = [replace(x, chance=x.chance * y) for each, y in parts for x in each.options]
    return replace(reading, options=pooled(options))


def _num_bytes(table: NodeTable) -> int:
    return _BYTES_PER_NODE * len(table.nodes) + _BYTES_PER_ROW * len(table.contents.long_rows)
