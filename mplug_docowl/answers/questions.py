"""Answers a question about some files, from their text or else from their pixels."""

import re
from dataclasses import replace

from mplug_docowl.answers import topics, weighing
from mplug_docowl.answers.search import Finding
from mplug_docowl.answers.seeing import from_pixels
from mplug_docowl.document.notation.units import unit_of
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.protocol import Answer, Done, Request, Task, Token, Turn, Usage
from mplug_docowl.qa import pipeline, prompts
from mplug_docowl.qa.inquiry import Inquiry, by_file
from mplug_docowl.qa.omissions import omissions
from mplug_docowl.qa.options import Option
from mplug_docowl.qa.pipeline import Reading
from mplug_docowl.qa.reply import Reply
from mplug_docowl.qa.table_values import unit_at
from mplug_docowl.retrieval.ranking import PageRanking

# An answer of this form is one figure, perhaps with a currency before it or a measure after it.
_FIGURE = re.compile(r"\W{0,3}(?:[A-Z]{1,3}\W{0,2})?\d[\d.,'\u2019 ]*+(?:[eE][+-]\d+)?[^\d:]{0,20}")


async def ask(inquiry: Inquiry) -> Done:
    *earlier, question = (x.text.strip() for x in inquiry.request.turns if x.role != "assistant")
    is_follow_up = bool(earlier) and topics.is_follow_up(question)
    subject = " ".join([*earlier[-1:] * is_follow_up, question])
    ranking = await inquiry.rank(inquiry.selected, subject)
    may_copy, reading = inquiry.may_copy and inquiry.request.task != "find", None
    is_trusted = await inquiry.is_model_trusted()
    if may_copy and not (inquiry.request.resume or topics.is_task(question)):
        reading = await _read(inquiry, ranking, question, _leant_on(earlier, question))
    if may_copy and not (is_trusted or is_follow_up):
        inquiry.request = _without_history(inquiry.request)  # It would repeat its last answer.
    reply, finding = await _reply(inquiry, ranking, question, reading, is_trusted)
    if may_copy and (finding or reply.basis == "none"):
        reply = reply.doubted(await omissions(inquiry))
    if finding and reply.text == finding.answer:
        done, page, is_found = finding.done, finding.page, bool(finding.evidence and reply.text)
    else:
        done, page = Done(reply.text, "stop", Usage()), _page_of(inquiry, reply, ranking)
        inquiry.pages_read[page], is_found = None, bool(reply.evidence)
    answer = Answer(
        reply.text,
        reply.confidence,
        page.number,
        is_found,
        reply.evidence,
        by_file(ranking.pages)[page.file][: prompts.MAX_PAGES_RANKED],
        by_file(inquiry.pages_read).get(page.file, []),
        done.finish_reason,
        inquiry.usage,
        reply.basis,
        reply.review,
        reply.calculation,
        unit=await _unit(inquiry, reply, page),
    )
    return replace(done, answer=answer)


async def _read(
    inquiry: Inquiry, ranking: PageRanking, question: str, earlier: str
) -> Reading | None:
    if not pipeline.can_read(inquiry, f"{earlier} {question}"):
        return None
    excerpt = await pipeline.excerpt_of(inquiry, ranking)
    if reading := await pipeline.read(inquiry, excerpt, question, earlier):
        pipeline.note_as_read(inquiry, ranking, excerpt)
    return reading


async def _reply(
    inquiry: Inquiry, ranking: PageRanking, question: str, reading: Reading | None, is_trusted: bool
) -> tuple[Reply, Finding | None]:
    """Returns the vision model's finding too, if that was asked."""
    task, finding = inquiry.request.task, None
    if not (reading and _suffices(reading.options[0], task, is_trusted)):
        await inquiry.load_model()
        return await from_pixels(inquiry, ranking, question, may_stream=True)
    best, reply = reading.options[0], reading.best
    if task == "explain":
        reply = replace(reply, text=best.result.calculation or best.result.cited[0].statement)
    elif not is_trusted and weighing.needs_looking(reading, ranking):
        await inquiry.load_model()
        seen, finding = await from_pixels(inquiry, ranking, question, may_stream=False)
        reply = weighing.weighed(reading, seen)
    if doubts := reading.language_doubts:
        reply = replace(reply, confidence=reply.confidence * bool(reply.text)).doubted(doubts)
    reply = weighing.withheld_if_unlikely(reply)
    inquiry.emit(Token(None, reply.text, None))
    return reply, finding


def _suffices(option: Option, task: Task, is_trusted: bool) -> bool:
    """A model of high trust reads better than the reader does, but is no surer at sums."""
    if is_trusted:
        is_worked_out = option.result.basis == "computed" and option.operation != "verify"
        return is_worked_out and option.chance > 0.5
    return task != "explain" or bool(option.result.text)


def _leant_on(earlier: list[str], question: str) -> str:
    """Returns the last whole question, with the follow-ups since, if this one only amends them."""
    leant: list[str] = []
    while earlier and topics.is_elliptical(leant[0] if leant else question) and len(leant) < 3:
        *earlier, last = earlier
        leant.insert(0, last)
    return " ".join(leant)


async def _unit(inquiry: Inquiry, reply: Reply, page: PageRef) -> str:
    if reply.unit is not None:
        return reply.unit
    if reply.basis == "none" or not inquiry.may_copy or not _FIGURE.fullmatch(reply.text):
        return ""
    if not (reply.evidence and reply.evidence[0].text):
        return unit_of(reply.text)
    place = reply.evidence[0]
    text = reply.text if reply.text in place.text else place.text
    return unit_at(await inquiry.page(replace(page, number=place.page)), place.box, text)


def _without_history(request: Request) -> Request:
    return replace(request, turns=(Turn("user", (*request.files, request.turns[-1].text)),))


def _page_of(inquiry: Inquiry, reply: Reply, ranking: PageRanking) -> PageRef:
    if not reply.evidence:
        return ranking.pages[0]
    place = reply.evidence[0]
    return PageRef(next(x for x in inquiry.documents if x.id == place.file_id), place.page)
