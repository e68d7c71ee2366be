"""Answers a question, or finds a field, from the text of a request's likeliest pages."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.document.structure import Page
from mplug_docowl.llm.text_models import NoTextModel
from mplug_docowl.protocol import FileRef
from mplug_docowl.qa.calibration import chance
from mplug_docowl.qa.choice import Accepts, Option, options_for
from mplug_docowl.qa.confidence import MOST_IF_FLAGGED, WEIGHTS, ocr_doubt
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import WORD, Query
from mplug_docowl.qa.reply import Reply
from mplug_docowl.qa.whole_tables import with_whole_tables
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.system.storage import derived_key

MAX_QUESTION_WORDS = 80

_NUM_PAGES = 6
_MAX_DOUBTED = 40  # By so many places, the doubt about what OCR read is at its greatest.
_BYTES_PER_NODE, _BYTES_PER_ROW = 2000, 4000


@dataclass(frozen=True)
class Reading:
    """The reader's answers on some pages of one file, from the likeliest down."""

    file: FileRef
    pages: Sequence[Page]
    is_whole: bool  # The request allows no other pages.
    options: list[Option]

    def reply(self, option: Option) -> Reply:
        result = option.result
        regions = dict.fromkeys(region for value in result.cited for region in value.regions)
        evidence = [PageRef(self.file, x.page).evidence(x.box, x.text) for x in regions]
        doubt = -WEIGHTS["ocr_doubt"] * ocr_doubt(self.pages, evidence[:_MAX_DOUBTED])
        confidence = chance(option.signs, doubt)
        if not (result.text or self.is_whole):  # Another page may have it.
            confidence = min(confidence, MOST_IF_FLAGGED)
        reply = Reply(
            result.text, result.basis, evidence, confidence, [], result.calculation, result.unit
        )
        return reply.doubted(result.review)


async def read(
    inquiry: Inquiry,
    ranking: PageRanking,
    question: str,
    earlier: str = "",
    accepts: Accepts = lambda _: True,
    in_full: str = "",
) -> Reading | None:
    """Returns None if the reader is off or has failed, or if the question is too long for it."""
    models, file = inquiry.resources.text_models.reporting(inquiry.emit), ranking.pages[0].file
    num_words = len(WORD.findall(f"{earlier} {question}"))
    if not models.has_reader or not 0 < num_words <= MAX_QUESTION_WORDS:
        return None
    named_or_all = PageRanking(ranking.pages[: ranking.num_named or None])
    pages = await with_whole_tables(inquiry, named_or_all.of_best_file(_NUM_PAGES))

    async def build() -> NodeTable:
        return await asyncio.to_thread(lambda: NodeTable(contents_of(pages, inquiry.locale)))

    key = derived_key([file.sha256], "nodes", [page.number for page in pages], inquiry.locale)
    table = await inquiry.resources.store.remember(key, build, _num_bytes)
    query = Query.of(question, table.contents.notation, earlier)
    try:
        options = await options_for(models, table, query, accepts, in_full)
    except NoTextModel:
        return None
    refs = dict.fromkeys(PageRef(file, page.number) for page in pages)
    inquiry.pages_read.update(dict.fromkeys(ref for ref in ranking.pages if ref in refs) | refs)
    return Reading(file, pages, len(pages) == len(inquiry.selected), options)


def _num_bytes(table: NodeTable) -> int:
    return _BYTES_PER_NODE * len(table.nodes) + _BYTES_PER_ROW * len(table.contents.long_rows)
