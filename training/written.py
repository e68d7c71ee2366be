"""Reads the model-written papers and questions. `data/README.md` describes their format.

python -m training.written FILE...   checks files, and counts their questions.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

DATA = Path(__file__).parent / "data"
NEXT_LINE = " // "
_CALL = re.compile(r"(sum|mean|difference|product|ratio|share|change|days|count|all)\((.+)\)")
_VERDICT = re.compile(r"(YES|NO) @ (.+)")

Run = tuple[str, list[str]]
"""This is a kind of line, and some lines of that kind which stand together."""


@dataclass(frozen=True)
class Label:
    """What a group of questions should get."""

    operation: str  # This is "select", "none", "yes", "no" or the name of a calculation.
    operands: tuple[str, ...] = ()
    name: str = ""  # In a typed paper, this is the label that is printed for the value.


@dataclass
class Paper:
    kind: str
    language: str
    lines: list[str] = field(default_factory=list)
    questions: list[tuple[list[str], Label]] = field(default_factory=list)
    is_typed: bool = False  # Its lines are laid out with spaces, as on a typewriter.


def parse_label(text: str) -> Label:
    if text == "NONE":
        return Label("none")
    if verdict := _VERDICT.fullmatch(text):
        return Label(verdict[1].lower(), (verdict[2].strip(),))
    if call := _CALL.fullmatch(text):
        return Label(call[1], tuple(part.strip() for part in call[2].split(" ; ")))
    value, _, name = text.partition(" @@ ")
    return Label("select", (value.strip(),), name.strip())


def read_papers(path: Path) -> list[Paper]:
    papers: list[Paper] = []
    is_typed = path.parent.name == "typed"
    for line in map(str.rstrip if is_typed else str.strip, path.read_text("utf-8").splitlines()):
        if line.startswith("=== "):
            kind, _, language = line[4:].rpartition(" | ")
            papers.append(Paper(kind, language, is_typed=is_typed))
        elif line.startswith("? "):
            wordings, _, label = line[2:].rpartition(" => ")
            questions = [wording.strip() for wording in wordings.split(" | ")]
            papers[-1].questions.append((questions, parse_label(label.strip())))
        elif papers and not papers[-1].questions:
            papers[-1].lines.append(line)
    return papers


def faults(paper: Paper) -> Iterator[str]:
    """Name each label that the paper does not bear out."""
    text = " ".join(" ".join(paper.lines).split())
    for questions, label in paper.questions:
        if not all(questions):
            yield f"{paper.kind}: a line has an empty question, or lacks ' => ': {label.operands}"
        elif label.operation == "count":
            if not label.operands[0].isdigit():
                yield f"{paper.kind}: a count takes a whole number: {questions[0]}"
        else:
            for part in (x for y in (*label.operands, label.name) for x in y.split(NEXT_LINE)):
                if " ".join(part.split()) not in text:
                    yield f"{paper.kind}: {part!r} is not printed: {questions[0]}"


def with_ticks(line: str) -> str:
    return line.replace("[x]", "\u2612").replace("[ ]", "\u2610")


def runs_of(lines: list[str]) -> list[Run]:
    lines = [with_ticks(line) for line in lines]
    return [(kind, list(group)) for kind, group in groupby(lines, _kind)]


def _kind(line: str) -> str:
    if not line or line[0] in "#|":
        return line[:1]
    if " :: " in line or line.endswith(" ::"):
        return "pair"
    return "item" if line.startswith("- ") else "prose" if len(line) > 70 else "line"


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]


def pair_of(line: str) -> list[str]:
    return [part.strip() for part in line.split("::", 1)]


def main() -> int:
    papers = [paper for name in sys.argv[1:] for paper in read_papers(Path(name))]
    found = [fault for paper in papers for fault in faults(paper)]
    questions = sum(len(wordings) for paper in papers for wordings, _ in paper.questions)
    print(*found, f"{len(papers)} papers, {questions} questions", sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
