"""A question or a task about some files, answered with its evidence."""

from dataclasses import replace

from mplug_docowl.answers import tasks
from mplug_docowl.answers.confidence import Signs, probability
from mplug_docowl.answers.inquiry import Inquiry, by_file
from mplug_docowl.answers.search import Finding, best_match, search, with_last_turn
from mplug_docowl.documents.page import PageRef
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Answer, Done, FinishReason, Progress, Usage
from mplug_docowl.retrieval.ranking import Ranking

_SHORT_ANSWER_TOKENS = 96
_MAX_PAGES_RANKED = 20
_PAGES_SEARCHED_FOR_TEXT = 5


async def ask(inquiry: Inquiry) -> Done:
    request = inquiry.request
    question = request.turns[-1].text.strip()
    if request.task in tasks.NEEDS_QUESTION:
        ranking = await inquiry.rank(inquiry.selected, question)
        finding = await _answer(inquiry, ranking, question)
    else:
        ranking = Ranking(inquiry.selected)
        finding = await _transcribe(inquiry, ranking.pages)
    file = finding.page.file
    answer = Answer(
        finding.answer,
        finding.confidence,
        finding.page.number,
        bool(finding.evidence),
        finding.evidence,
        by_file(ranking.pages)[file][:_MAX_PAGES_RANKED],
        by_file(inquiry.pages_read).get(file, []),
        finding.done.finish_reason,
        inquiry.usage,
    )
    return replace(finding.done, answer=answer)


def _prompt(inquiry: Inquiry, question: str) -> str:
    request, exact = inquiry.request, inquiry.options.exact
    return tasks.prompt(inquiry.profile, request.task, question, exact, request.region)


async def _answer(inquiry: Inquiry, ranking: Ranking, question: str) -> Finding:
    task, max_tokens = inquiry.request.task, inquiry.request.sampling.max_tokens
    profile = inquiry.profile
    if task == "find" and task not in profile.prompts:
        return await _find_in_text(inquiry, ranking, question)
    if task != "explain":
        max_tokens = max_tokens or _SHORT_ANSWER_TOKENS
    if task == "find" or (task == "explain" and profile.pages_per_prompt == 1):
        ranking = Ranking(ranking.pages[:1])
    prompt = _prompt(inquiry, question)
    finding = await search(
        inquiry, ranking, question, prompt, may_stream=True, max_tokens=max_tokens
    )
    if task == "find" and profile.box_format:
        boxes = (
            finding.page.evidence(x, question) for x in profile.box_format.read(finding.answer)
        )
        return replace(finding, match=None, boxes=tuple(boxes))
    return finding


async def _find_in_text(inquiry: Inquiry, ranking: Ranking, wanted: str) -> Finding:
    """For a model that cannot point."""
    pages = ranking.pages[:_PAGES_SEARCHED_FOR_TEXT]
    if (match := await best_match(inquiry, wanted, wanted, pages)) is None:
        return Finding(Done("", "stop", Usage()), "", pages[0], Signs(0))
    place, signs = match.evidence, Signs(match.similarity, match.similarity)
    return Finding(Done(place.text, "stop", Usage()), place.text, match.page, signs, match)


async def _transcribe(inquiry: Inquiry, pages: list[PageRef]) -> Finding:
    """Every selected page in turn."""
    region = inquiry.request.region
    if region and len(pages) > 1:
        raise DocOwlError("invalid_request", "a region is on one page: name it with `pages`")
    texts, weakest = [], 1.0
    reason: FinishReason = "stop"
    for count, page in enumerate(pages):
        inquiry.emit(Progress("reading", count, len(pages)))
        done, tokens = await inquiry.generate(
            with_last_turn(inquiry, _prompt(inquiry, "")),
            [page],
            "",
            stream=len(pages) == 1,
            region=None if inquiry.profile.box_format else region,
        )
        texts.append(done.text)
        weakest = min(weakest, probability(tokens, per_token=True))
        reason = done.finish_reason if reason == "stop" else reason
    text = "\n\n".join(texts)
    boxes = (pages[0].evidence(region, text),) if region else ()
    return Finding(Done(text, reason, Usage()), text, pages[0], Signs(weakest), boxes=boxes)
