"""Tries to answer from the pages' structure, before the model is asked."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mplug_docowl.answers.inquiry import Inquiry
from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.asking import Asking, Result
from mplug_docowl.answers.lookup.calculating import calculate
from mplug_docowl.answers.lookup.cells import look_up, neighbour
from mplug_docowl.answers.lookup.facts import facts_of
from mplug_docowl.answers.lookup.matching import Matcher
from mplug_docowl.answers.lookup.ticks import ticked
from mplug_docowl.answers.notation import Notation, Unclear
from mplug_docowl.documents.page import PageRef
from mplug_docowl.documents.parsing import assemble
from mplug_docowl.retrieval.ranking import Ranking
from mplug_docowl.structure import Page

_PAGES_TRIED, _MAX_PAGES = 2, 30
_MAX_QUESTION_CHARS, _MAX_CELLS, _MAX_CONTEXT_CHARS = 300, 20_000, 300


async def from_structure(
    inquiry: Inquiry, ranking: Ranking, question: str
) -> tuple[Result, list[Page]] | None:
    """On the likeliest pages of the likeliest file. None leaves the question to the model."""
    if len(question) > _MAX_QUESTION_CHARS:
        return None
    file = ranking.pages[0].file
    starts = [ref for ref in ranking.pages[: ranking.num_named or _PAGES_TRIED] if ref.file == file]
    pages = await with_whole_tables(inquiry, starts[:_PAGES_TRIED])
    asked = [turn.text for turn in inquiry.request.turns[:-1] if turn.role == "user"]
    result = await asyncio.to_thread(answer_from, pages, question, asked, inquiry.locale)
    if result and result.basis == "none" and len(pages) < len(inquiry.selected):
        return None  # another page may have it
    return (result, pages) if result else None


async def with_whole_tables(inquiry: Inquiry, refs: Sequence[PageRef]) -> list[Page]:
    """These pages of one file, and those on either side that their tables may run on to."""
    pages = {ref.number: await inquiry.page(ref) for ref in refs}
    allowed = set(inquiry.selected)
    for ref in refs:
        for step in (-1, 1):
            while len(pages) < _MAX_PAGES and _has_table_at(pages[ref.number], step):
                if (after := replace(ref, number=ref.number + step)) not in allowed:
                    break
                pages[after.number], ref = await inquiry.page(after), after
    return [pages[number] for number in sorted(pages)]


def _has_table_at(page: Page, end: int) -> bool:
    """At its top for -1, or its foot, but for a line or two."""
    blocks = [block for block in page.blocks if block.kind not in ("header", "footer")]
    return any(block.table for block in blocks[::-end][:2])


def answer_from(
    pages: Sequence[Page], question: str, asked: Sequence[str] = (), locale: str | None = None
) -> Result | None:
    """`asked` are the conversation's earlier questions."""
    if result := ticked(pages, question):
        return result
    tables = assemble(pages).tables
    if (
        wording.NOT_FOR_A_CELL.match(question)
        or not 0 < sum(len(x.cells) for x in tables) < _MAX_CELLS
    ):
        return None
    context = {page.number: _context(page) for page in pages}
    matcher = Matcher([facts_of(table, context[table.cells[0].page]) for table in tables])
    notation = Notation.of("\n".join(page.text for page in pages), locale)
    asking = Asking(question, matcher, notation)
    if asked and wording.FOLLOW_UP.match(question):
        before = [text for text in asked if not wording.FOLLOW_UP.match(text)][-1:]
        earlier = asking.terms_of(" ".join(before)[:_MAX_QUESTION_CHARS])
        return (
            None
            if wording.OPERATORS.intersection(earlier) - wording.TOTAL
            else look_up(asking, earlier)
        )
    try:
        computed = calculate(asking)
    except Unclear as doubt:
        computed = calculate(Asking(question, matcher, replace(notation, decimal_mark=".")))
        computed = computed and replace(computed, review=[str(doubt)])
    ways = neighbour(asking), look_up(asking, []), computed
    return max(filter(None, ways), key=lambda result: result.is_whole, default=None)


def _context(page: Page) -> str:
    """Titles, and the sentences that introduce its tables."""
    texts = [
        block.text
        for block in page.blocks
        if not block.table and len(block.text) < _MAX_CONTEXT_CHARS
    ]
    texts += (
        a.text[-_MAX_CONTEXT_CHARS:] for a, b in pairwise(page.blocks) if b.table and not a.table
    )
    return " ".join(texts)
