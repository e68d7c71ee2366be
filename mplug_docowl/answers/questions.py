"""A question about some files, answered with its evidence."""

from dataclasses import replace

from mplug_docowl.answers import tasks
from mplug_docowl.answers.absence import is_unsaid
from mplug_docowl.answers.confidence import copied_confidence
from mplug_docowl.answers.inquiry import Inquiry, by_file
from mplug_docowl.answers.lookup.asking import Result
from mplug_docowl.answers.lookup.stage import from_structure
from mplug_docowl.answers.search import Finding, search
from mplug_docowl.documents.page import PageRef
from mplug_docowl.documents.parsing import by_page
from mplug_docowl.protocol import Answer, Done, Token, Usage
from mplug_docowl.retrieval.ranking import Ranking
from mplug_docowl.structure import Page

_SHORT_ANSWER_TOKENS = 96
_SOME_LINES = 0.1


async def ask(inquiry: Inquiry) -> Done:
    question = inquiry.request.turns[-1].text.strip()
    ranking = await inquiry.rank(inquiry.selected, question)
    if _may_look_up(inquiry):
        # A model of high trust reads better than matching words does, but is no surer at sums.
        is_doubted = inquiry.profile.trust == "low"
        found = await from_structure(inquiry, ranking, question)
        if found and (is_doubted or found[0].basis == "computed"):
            return _looked_up(inquiry, ranking, *found)
        if is_doubted and await is_unsaid(inquiry, ranking.pages[0], question):
            nothing = Result("", "none", [], is_whole=False)
            return _looked_up(inquiry, ranking, nothing, [await inquiry.page(ranking.pages[0])])
    finding = await _answer(inquiry, ranking, question)
    page = await inquiry.page(finding.page)
    is_affected = not page.unread or page.unread_share() > _SOME_LINES  # a logo is no reason
    file = finding.page.file
    answer = Answer(
        finding.answer,
        finding.confidence,
        finding.page.number,
        bool(finding.evidence),
        finding.evidence,
        by_file(ranking.pages)[file][: tasks.MAX_PAGES_RANKED],
        by_file(inquiry.pages_read).get(file, []),
        finding.done.finish_reason,
        inquiry.usage,
        finding.basis,
        by_page((page.number, reason) for reason in page.review if is_affected),
    )
    return replace(finding.done, answer=answer)


def _may_look_up(inquiry: Inquiry) -> bool:
    is_plain = not inquiry.options.exact and all(x.detail != "original" for x in inquiry.documents)
    return is_plain and inquiry.request.task == "answer" and not inquiry.request.resume


def _looked_up(inquiry: Inquiry, ranking: Ranking, result: Result, pages: list[Page]) -> Done:
    file = ranking.pages[0].file
    inquiry.pages_read.update({PageRef(file, page.number): None for page in pages})
    evidence = [PageRef(file, cell.page).evidence(cell.box, cell.text) for cell in result.cells]
    is_clear = result.is_whole and not result.review
    answer = Answer(
        result.answer,
        copied_confidence(is_clear, pages, evidence),
        evidence[0].page if evidence else ranking.pages[0].number,
        bool(evidence),
        evidence,
        by_file(ranking.pages)[file][: tasks.MAX_PAGES_RANKED],
        [page.number for page in pages],
        "stop",
        inquiry.usage,
        result.basis,
        result.review,
        result.calculation,
    )
    inquiry.emit(Token(None, result.answer, None))
    return Done(result.answer, "stop", Usage(), answer=answer)


async def _answer(inquiry: Inquiry, ranking: Ranking, question: str) -> Finding:
    task, max_tokens = inquiry.request.task, inquiry.request.sampling.max_tokens
    profile = inquiry.profile
    if task != "explain":
        max_tokens = max_tokens or _SHORT_ANSWER_TOKENS
    if task == "find" or (task == "explain" and profile.pages_per_prompt == 1):
        ranking = Ranking(ranking.pages[:1])
    prompt = tasks.prompt(profile, task, question, inquiry.options.exact)
    finding = await search(
        inquiry, ranking, question, prompt, may_stream=True, max_tokens=max_tokens
    )
    if task == "find" and profile.box_format:
        boxes = (
            finding.page.evidence(x, question) for x in profile.box_format.read(finding.answer)
        )
        return replace(finding, match=None, boxes=tuple(boxes))
    return finding
