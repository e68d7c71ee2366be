"""Cuts a file's running text into paragraphs and sentences, which keep each word's box."""

import re
from collections.abc import Iterator, Sequence

from mplug_docowl.document.structure import Block, Page, Word

_LONG_WORDS, _MAX_WORDS = 70, 160
_LINE_WORDS = 14  # A longer paragraph is no title, and should end in a full stop.
_MIN_PROSE_WORDS = 7  # A block needs this many words to read as sentences.
_MAX_HEADING_CHARS = 200
_SENTENCE_END = re.compile(r"[.!?][\"'\u201d\u2019)]*$")
_ABBREVIATION = re.compile(
    r"\W*(?:(?:\w\.)+|[\d.]{0,2}\.|(?:inc|ltd|corp|co|n[or]|mrs?|ms|dr|st|jr|sr|vs|fig|approx|ca|"
    r"bzw|art)\.)\W*",
    re.IGNORECASE,
)

CharRange = tuple[int, int]
"""This is a start and an end offset in a text."""

PageWord = tuple[int, Word]
"""This is a word with the number of its page."""


def is_prose(block: Block) -> bool:
    """Tells whether a block is prose, by the lower-case words that labels and addresses lack."""
    words = block.text.split()
    num_lower_case = sum(word[0].islower() for word in words)
    is_text = block.kind in ("paragraph", "list_item") and len(words) >= _MIN_PROSE_WORDS
    is_flowing = 3 * num_lower_case >= len(words) or len(words) >= _LONG_WORDS // 2
    return is_text and is_flowing and any(map(_SENTENCE_END.search, words))


def paragraphs_of(pages: Sequence[Page]) -> list[tuple[str, list[PageWord]]]:
    """Returns each paragraph with the heading over it. One may run on over a page or a column."""
    found: list[tuple[str, list[PageWord]]] = []
    heading, last, may_run_on = "", 0, False
    for page in pages:
        if page.number != last + 1:
            heading, may_run_on = "", False
        last = page.number
        for block in (x for x in page.blocks if x.kind not in ("header", "footer")):
            if block.kind in ("heading", "caption"):
                heading = " ".join(block.text[:_MAX_HEADING_CHARS].split())
            if block.kind not in ("paragraph", "list_item"):
                may_run_on = False
                continue
            words = [(last, word) for row in block.rows for line in row for word in line.words]
            if words and may_run_on and _runs_on(found[-1][1], words):
                found[-1][1].extend(words)
            elif words and (is_prose(block) or _is_flowing(block)):
                found.append((heading, words))
                may_run_on = True
            else:
                may_run_on = False
    return found


def sentences_of(words: Sequence[PageWord]) -> Iterator[Sequence[PageWord]]:
    start = 0
    for past, (_, word) in enumerate(words, 1):
        following = words[past][1].text if past < len(words) else ""
        is_stop = _SENTENCE_END.search(word.text) and not _ABBREVIATION.fullmatch(word.text)
        is_pause = word.text.endswith(";") and past - start >= _LONG_WORDS
        is_end = is_stop and not following[:1].islower()
        if is_end or is_pause or not following or past - start >= _MAX_WORDS:
            yield words[start:past]
            start = past


def _is_flowing(block: Block) -> bool:
    """Tells whether a block with no full stop wraps as a sentence does, before a page's end."""
    return len(block.rows) > 1 and len(block.text.split()) > _MIN_PROSE_WORDS * len(block.rows)


def _runs_on(before: list[PageWord], after: list[PageWord]) -> bool:
    """Tells whether a sentence continues into the next block, as over a page or column break."""
    last, first = before[-1][1].text, after[0][1].text
    is_cut = len(before) > _LINE_WORDS and not last.endswith((":", ";"))
    return not _SENTENCE_END.search(last) and (first[:1].islower() or is_cut)
