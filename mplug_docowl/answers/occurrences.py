"""`find`: every place where the pages have some text."""

import asyncio
from contextlib import aclosing

from mplug_docowl.answers import tasks
from mplug_docowl.answers.evidence import find_all
from mplug_docowl.answers.inquiry import Inquiry
from mplug_docowl.answers.questions import ask
from mplug_docowl.documents.parsing import by_page, read_pages
from mplug_docowl.protocol import Answer, Done, Evidence, Usage
from mplug_docowl.structure import Page

_MAX_MATCHES = 10_000


async def find_text(inquiry: Inquiry) -> Done:
    """A model that can point is asked under `--exact`, and where there is no text to search."""
    if inquiry.options.exact and await _can_point(inquiry):
        return await ask(inquiry)
    wanted, refs = inquiry.request.turns[-1].text.strip(), iter(inquiry.selected)
    evidence: list[Evidence] = []
    review: list[tuple[int, str]] = []
    confidence, has_text = 1.0, False
    pages = [(inquiry.documents[ref.file], ref.number) for ref in inquiry.selected]
    async with aclosing(read_pages(pages, inquiry.emit)) as reading:
        async for page in reading:
            inquiry.pages_read[ref := next(refs)] = None
            has_text |= bool(page.rows) and page.unread_share() <= Page.ILLEGIBLE
            review += ((page.number, reason) for reason in page.review)
            for place, sureness in await asyncio.to_thread(find_all, wanted, page, ref):
                evidence.append(place)
                confidence = min(confidence, sureness)
            if len(evidence) > _MAX_MATCHES:
                del evidence[_MAX_MATCHES:]
                review.append(
                    (page.number, f"the search stopped here, at {_MAX_MATCHES:,} matches")
                )
                break
    if not has_text and not evidence and await _can_point(inquiry):
        return await ask(inquiry)
    numbers = list(dict.fromkeys(place.page for place in evidence))
    read = [ref.number for ref in inquiry.pages_read]
    text = "\n".join(place.text for place in evidence)
    answer = Answer(
        text,
        round(confidence, 3) if evidence else 0.0,
        (numbers or read)[0],
        bool(evidence),
        evidence,
        list(dict.fromkeys(numbers + read))[: tasks.MAX_PAGES_RANKED],
        read,
        "stop",
        inquiry.usage,
        "quoted" if evidence else "none",
        by_page(review),
    )
    return Done(text, "stop", Usage(), answer=answer)


async def _can_point(inquiry: Inquiry) -> bool:
    await inquiry.load_model()
    return "find" in inquiry.profile.prompts
