"""A question or a task about one file, answered with its evidence."""

from dataclasses import replace

from mplug_docowl.answers import tasks
from mplug_docowl.answers.confidence import Signs, probability
from mplug_docowl.answers.reader import Reader
from mplug_docowl.answers.search import Finding, best_match, search, with_last_turn
from mplug_docowl.documents.ranking import Ranking
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Answer, Done, Evidence, FinishReason, Progress, Usage

_SHORT_ANSWER_TOKENS = 96
_MAX_PAGES_RANKED = 20
_PAGES_SEARCHED_FOR_TEXT = 5


async def ask(reader: Reader) -> Done:
    request = reader.request
    file, question = request.files[0], request.turns[-1].text.strip()
    if request.task in tasks.NEEDS_QUESTION:
        ranking = await reader.rank(file, question)
        finding = await _answer(reader, ranking, question)
    else:
        ranking = Ranking(reader.selected_pages(file))
        finding = await _transcribe(reader, ranking.pages)
    answer = Answer(
        finding.answer,
        finding.confidence,
        finding.page,
        bool(finding.evidence),
        finding.evidence,
        ranking.pages[:_MAX_PAGES_RANKED],
        reader.pages_read.get(file.id, []),
        finding.done.finish_reason,
        reader.usage,
    )
    return replace(finding.done, answer=answer)


def _prompt(reader: Reader, question: str) -> str:
    request, is_docowl = reader.request, reader.traits.is_docowl
    return tasks.prompt(request.task, question, request.region, is_docowl, reader.options.exact)


async def _answer(reader: Reader, ranking: Ranking, question: str) -> Finding:
    task, max_tokens = reader.request.task, reader.request.sampling.max_tokens
    if task == "find" and not reader.traits.is_docowl:
        return await _find_in_text(reader, ranking, question)
    if task != "explain":
        max_tokens = max_tokens or _SHORT_ANSWER_TOKENS
    if task == "find" or (task == "explain" and reader.traits.family != "docowl2"):
        ranking = Ranking(ranking.pages[:1])
    prompt = _prompt(reader, question)
    finding = await search(
        reader, ranking, question, prompt, may_stream=True, max_tokens=max_tokens
    )
    if task == "find":
        boxes = tuple(
            Evidence(finding.page, box, question) for box in tasks.boxes_in(finding.answer)
        )
        return replace(finding, match=None, boxes=boxes)
    return finding


async def _find_in_text(reader: Reader, ranking: Ranking, wanted: str) -> Finding:
    """Only DocOwl can point, so for other models the page's text is searched instead."""
    pages = ranking.pages[:_PAGES_SEARCHED_FOR_TEXT]
    if (match := await best_match(reader, wanted, wanted, pages)) is None:
        return Finding(Done("", "stop", Usage()), "", pages[0], Signs(0))
    place, signs = match.evidence, Signs(match.similarity, match.similarity)
    return Finding(Done(place.text, "stop", Usage()), place.text, place.page, signs, match)


async def _transcribe(reader: Reader, numbers: list[int]) -> Finding:
    """Every selected page in turn."""
    region, file = reader.request.region, reader.request.files[0]
    if region and len(numbers) > 1:
        raise DocOwlError("invalid_request", "a region is on one page: name it with `pages`")
    texts, weakest = [], 1.0
    reason: FinishReason = "stop"
    for count, number in enumerate(numbers):
        reader.emit(Progress("reading", count, len(numbers)))
        done, tokens = await reader.generate(
            with_last_turn(reader, _prompt(reader, "")),
            {file: [number]},
            "",
            stream=len(numbers) == 1,
            region=None if reader.traits.is_docowl else region,
        )
        texts.append(done.text)
        weakest = min(weakest, probability(tokens, per_token=True))
        reason = done.finish_reason if reason == "stop" else reason
    text = "\n\n".join(texts)
    boxes = (Evidence(numbers[0], region, text),) if region else ()
    return Finding(Done(text, reason, Usage()), text, numbers[0], Signs(weakest), boxes=boxes)
