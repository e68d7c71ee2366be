"""Decides when the vision model is asked as well as the reader, and whose answer stands."""

from dataclasses import replace

from mplug_docowl.answers import topics
from mplug_docowl.answers.seeing import has_unread_parts
from mplug_docowl.qa.pipeline import Reading
from mplug_docowl.qa.reply import NOT_THERE, Reply
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.retrieval.tokens import words_of

# The vision model is not asked if the reader is this confident: beside a picture, or on a scan.
_BESIDE_PICTURE, _ON_SCAN = 0.8, 0.6
_UNLIKELY = 0.12
_NUM_PAGES = 2
_DISPUTED = "this is the model's own reading, and the page's text does not bear it out"


def needs_looking(reading: Reading, ranking: PageRanking) -> bool:
    """Tells whether the pages' text may not suffice for this question."""
    read, likeliest = reading.best, {ref.number for ref in ranking.pages[:_NUM_PAGES]}
    pages = [page for page in reading.excerpt.pages if page.number in likeliest]
    is_pictured = any(map(has_unread_parts, pages))
    if topics.is_about_looks(reading.question) or reading.language_doubts:
        return not read.text or read.confidence < (_BESIDE_PICTURE if is_pictured else _ON_SCAN)
    if is_pictured:
        return not read.text or read.confidence < _BESIDE_PICTURE
    return any(page.source == "ocr" for page in pages) and read.confidence < _ON_SCAN


def weighed(reading: Reading, seen: Reply) -> Reply:
    """Takes the vision model's answer as one more candidate, beside the reader's own."""
    read = reading.best
    if not seen.text:
        return read
    for option in (x for x in reading.options if _agree(x.result.text, seen.text)):
        own = reading.excerpt.reply(option.result, option.chance)
        confidence = round(1 - (1 - own.confidence) * (1 - seen.confidence / 2), 3)
        if own.confidence > _UNLIKELY / 4 and confidence >= read.confidence * bool(read.text):
            return replace(own, confidence=confidence).doubted(())
    # The reader's "not there" speaks only for what it can read.
    is_blind = any(map(has_unread_parts, reading.excerpt.pages))
    is_blind = is_blind or bool(reading.language_doubts) or topics.is_about_looks(reading.question)
    if read.text or not is_blind:
        rival = replace(seen, confidence=round(seen.confidence * (1 - read.confidence), 3))
        return rival.doubted([_DISPUTED]) if seen.confidence * 0.7 > read.confidence else read
    return seen.doubted([_DISPUTED] * (seen.basis == "quoted"))


def withheld_if_unlikely(reply: Reply, least: float = _UNLIKELY) -> Reply:
    if not reply.text or reply.confidence >= least:
        return reply
    guess = f'the best guess, "{reply.text[:200]}", is unlikely to be right'
    return NOT_THERE.doubted([*(x for x in reply.review if x != _DISPUTED), guess])


def _agree(a: str, b: str) -> bool:
    shorter, longer = sorted((set(words_of(x.casefold())) for x in (a, b)), key=len)
    return bool(shorter) and shorter <= longer and len(longer) <= len(shorter) + 2
