"""Reads the model-written papers and questions. `data/README.md` describes their format.

python -m training.written FILE...   checks files, and counts their questions.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

DATA = Path(__file__).parent / "data"
_CALL = re.compile(r"(sum|mean|difference|product|ratio|share|change|days|count|all)\((.+)\)")
_VERDICT = re.compile(r"(YES|NO) @ (.+)")


@dataclass(frozen=True)
class Label:
    """What a group of questions should get."""

    operation: str  # This is "select", "none", "yes", "no" or the name of a calculation.
    operands: tuple[str, ...] = ()


@dataclass
class Paper:
    kind: str
    language: str
    lines: list[str] = field(default_factory=list)
    questions: list[tuple[list[str], Label]] = field(default_factory=list)


def parse_label(text: str) -> Label:
    if text == "NONE":
        return Label("none")
    if verdict := _VERDICT.fullmatch(text):
        return Label(verdict[1].lower(), (verdict[2].strip(),))
    if call := _CALL.fullmatch(text):
        return Label(call[1], tuple(part.strip() for part in call[2].split(" ; ")))
    return Label("select", (text,))


def read_papers(path: Path) -> list[Paper]:
    papers: list[Paper] = []
    for line in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if line.startswith("=== "):
            kind, _, language = line[4:].rpartition(" | ")
            papers.append(Paper(kind, language))
        elif line.startswith("? "):
            wordings, _, label = line[2:].rpartition(" => ")
            questions = [wording.strip() for wording in wordings.split(" | ")]
            papers[-1].questions.append((questions, parse_label(label.strip())))
        elif papers and not papers[-1].questions:
            papers[-1].lines.append(line)
    return papers


def faults(paper: Paper) -> Iterator[str]:
    """Name each label that the paper does not bear out."""
    text = " ".join(filter(None, paper.lines))
    for questions, label in paper.questions:
        if not all(questions):
            yield f"{paper.kind}: a line has an empty question, or lacks ' => ': {label.operands}"
        elif label.operation == "count":
            if not label.operands[0].isdigit():
                yield f"{paper.kind}: a count takes a whole number: {questions[0]}"
        else:
            for operand in label.operands:
                if operand not in text:
                    yield f"{paper.kind}: {operand!r} is not printed: {questions[0]}"


def main() -> int:
    papers = [paper for name in sys.argv[1:] for paper in read_papers(Path(name))]
    found = [fault for paper in papers for fault in faults(paper)]
    questions = sum(len(wordings) for paper in papers for wordings, _ in paper.questions)
    print(*found, f"{len(papers)} papers, {questions} questions", sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
