"""Gives a written paper's values, lines and sentences with the context that its writer meant."""

import re
from collections.abc import Iterator

from mplug_docowl.qa.candidate import Candidate, Region
from training.written import Paper, cells_of, pair_of, runs_of

_SENTENCE_GAP = re.compile(r"(?<=[^\W\d]{3}[.!?]) (?=[A-ZÀ-Þ¿])|(?<=\d{3}\.) (?=[A-Z][a-z]+ )")


def entries_of(paper: Paper) -> Iterator[Candidate]:
    if paper.is_typed:
        texts = (text for line in paper.lines for text in re.split(r" {2,}|\.{3,}", line))
        yield from (_entry("line", text.strip(), ()) for text in texts if text.strip())
        return
    title: tuple[str, ...] = ()
    for kind, lines in runs_of(paper.lines):
        if kind == "pair":
            pairs = map(pair_of, lines)
            yield from (_entry("labelled", value, title, label=(name,)) for name, value in pairs)
        elif kind == "|":
            yield from _cells(list(map(cells_of, lines)), title)
        elif kind == "prose":
            for line in lines:
                parts = [line] if paper.kind == "sentence" else _SENTENCE_GAP.split(line)
                yield from (_entry("sentence", text, title) for text in parts)
        elif kind:
            texts = [line.lstrip("#- ") for line in lines]
            for number, text in enumerate(texts):
                above, below = texts[max(number - 1, 0) : number], texts[number + 1 : number + 2]
                yield _entry("line", text, title, heading=tuple(above), beside=tuple(below))
            title = tuple(texts[-1:]) if kind == "#" else title


def _cells(table: list[list[str]], title: tuple[str, ...]) -> Iterator[Candidate]:
    for row in table[1:]:
        name = next((x for x in row if any(map(str.isalpha, x))), row[0])
        for heading, text in zip(table[0], row, strict=False):
            label = (name,) * (text != name)
            yield _entry("cell", text, title, label=label, heading=(heading,), beside=tuple(row))


def _entry(kind: str, text: str, title: tuple[str, ...], **context: tuple[str, ...]) -> Candidate:
    return Candidate(kind, text, (Region(1, (0, 0, 1, 1), text),), title=title, **context)
