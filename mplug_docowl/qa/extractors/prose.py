"""Makes candidates of sentences and of lists."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from mplug_docowl.document.geometry import union
from mplug_docowl.document.lexicon import is_marker
from mplug_docowl.document.structure import Page
from mplug_docowl.qa.candidate import Candidate, Region
from mplug_docowl.retrieval.sentences import PageWord, paragraphs_of, sentences_of

_MIN_WORDS = 5
_MAX_LEAD_CHARS = 300


def prose_candidates(pages: Sequence[Page]) -> Iterator[Candidate]:
    for heading, words in paragraphs_of(pages):
        parts = list(sentences_of(words))
        texts = [" ".join(word.text for _, word in part) for part in parts]
        for number, (part, text) in enumerate(zip(parts, texts, strict=True)):
            if len(part) >= _MIN_WORDS:
                yield Candidate(
                    "sentence",
                    text,
                    _regions(part, text),
                    label=tuple(texts[max(number - 1, 0) : number]),
                    section=tuple(texts[:1] * (number > 1)),
                    beside=tuple(texts[number + 1 : number + 2]),
                    title=(heading,) * bool(heading),
                    words=tuple(part),
                )
    yield from _lists(pages)


def _regions(words: Sequence[PageWord], text: str) -> tuple[Region, ...]:
    return tuple(
        Region(page, union(word.box for _, word in own), text)
        for page, own in groupby(words, lambda pair: pair[0])
    )


def _lists(pages: Sequence[Page]) -> Iterator[Candidate]:
    """Yields each run of list items with the text that leads into it. Each region is an item."""
    blocks = [(x.number, y) for x in pages for y in x.blocks if y.kind not in ("header", "footer")]
    lead = ""
    for is_list, group in groupby(blocks, lambda pair: pair[1].kind == "list_item"):
        run = list(group)
        if not is_list:
            lead = " ".join(run[-1][1].text[-_MAX_LEAD_CHARS:].split())
        elif len(run) > 1:
            items = tuple(Region(page, block.box, _item(block.text)) for page, block in run)
            yield Candidate("list", "; ".join(x.text for x in items), items, label=(lead,))


def _item(text: str) -> str:
    """Gives an item without its bullet, or the "; and" that leads on to the next."""
    marker, _, rest = " ".join(text.split()).partition(" ")
    return re.sub(
        r"[,;] [^\W\d]{1,3}$|[,;.]$", "", rest if is_marker(marker) else f"{marker} {rest}".strip()
    )
