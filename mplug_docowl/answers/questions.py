"""A question about some files, answered with its evidence."""

from dataclasses import replace

from mplug_docowl.answers import tasks
from mplug_docowl.answers.inquiry import Inquiry, by_file
from mplug_docowl.answers.search import Finding, search
from mplug_docowl.documents.parsing import by_page
from mplug_docowl.protocol import Answer, Done
from mplug_docowl.retrieval.ranking import Ranking

_SHORT_ANSWER_TOKENS = 96
_SOME_LINES = 0.1


async def ask(inquiry: Inquiry) -> Done:
    question = inquiry.request.turns[-1].text.strip()
    ranking = await inquiry.rank(inquiry.selected, question)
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
        "quoted" if finding.match and finding.match.similarity == 1 else "model",
        by_page((page.number, reason) for reason in page.review if is_affected),
    )
    return replace(finding.done, answer=answer)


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
