"""Whether a document says nothing on what a question is about."""

import asyncio
import math
import re

from mplug_docowl.answers.inquiry import Inquiry, by_file
from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.notation import Notation
from mplug_docowl.answers.search import with_last_turn
from mplug_docowl.documents.page import PageRef
from mplug_docowl.structure import Page

_MAX_WORDS = 12
_MIN_PAGE_WORDS = 20
_DENIAL = 0.85  # its belief in "no"; below this it also denies what is there in other words


async def is_unsaid(inquiry: Inquiry, ref: PageRef, question: str) -> bool:
    """Asked for what is not there, a small model gives something that is.

    So when no page has any of the question's own words, it is first asked whether the likeliest
    one is about them at all.
    """
    spoken = re.findall(r"[^\W_]+", question[:300])
    own = [x for x in spoken if set(wording.words(x)) - wording.FILLER - wording.UNPRINTED]
    is_open = re.match(r"\W*(?:what|who|when|where|which|how (?:much|many|long))\b", question, re.I)
    if not is_open or not 0 < len(own) <= _MAX_WORDS or not question.isascii():
        return False
    if len(inquiry.request.turns) > 1 or not _is_all_text(await inquiry.page(ref)):
        return False
    texts = [
        summary.text
        for file, numbers in by_file(inquiry.selected).items()
        for summary in (await inquiry.documents[file].summaries(numbers, inquiry.emit)).values()
    ]
    texts.append((await inquiry.page(ref)).text)
    if await asyncio.to_thread(_could_mention, "\n".join(texts), own):
        return False
    check = f"Does this page mention {' '.join(own)}? Answer yes or no."
    no, yes = await inquiry.score(with_last_turn(inquiry, check), ref, ("No", "Yes"))
    return no - yes > math.log(_DENIAL / (1 - _DENIAL))


def _is_all_text(page: Page) -> bool:
    """A picture may show what no word on it says."""
    has_figure = any(block.kind == "figure" for block in page.blocks)
    is_read = page.unread_share() < 0.1 and len(page.text.split()) >= _MIN_PAGE_WORDS
    return is_read and not has_figure


def _could_mention(text: str, words: list[str]) -> bool:
    """In another language it could, in any words."""
    stems = set(wording.words(" ".join(words)))
    stems = stems.union(*(wording.ALIKE.get(stem, ()) for stem in stems))
    folded = text.casefold()
    return not Notation.of(text[:20_000]).is_english or any(
        re.search(rf"\b{x}", folded) for x in stems
    )
