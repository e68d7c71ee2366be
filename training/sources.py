"""Loads the public sets and the written papers as documents."""

import ast
import gzip
import json
import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

from training.entries import entries_of
from training.layout import from_html, pages_of
from training.near_misses import add_strangers
from training.questions import Document, Question
from training.typewriter import typed_page
from training.written import DATA, NEXT_LINE, Label, Paper, faults, read_papers

_MAX_HTML_CHARS = 20_000
_BLANK_SHARE = 0.02
# The planner gets these shares of the wordings. The encoders learn words better than it does.
_TYPED_SHARE, _WORDING_SHARES = 0.65, {"labels": 0.25, "papers": 0.7, "prose": 1.0}
_LOOK_UPS = {"select", "join", "list", "phrase"}
_RANKINGS = {"select", "highest", "lowest", "second_highest", "second_lowest"}
_HITAB_OPERATIONS = {
    "none": _LOOK_UPS,
    "opposite": _LOOK_UPS,
    "pair-argmax": {"larger"},
    "pair-argmin": {"smaller"},
    "div": {"ratio", "share"},
    "sum": {"sum", "total"},
    "diff": {"difference"},
    "average": {"mean", "average"},
    "diff div": {"change"},
    **dict.fromkeys(("argmax", "argmin", "max", "min", "kth-argmax", "kth-argmin"), _RANKINGS),
}

Loader = Callable[[], Document]


def loaders(public: Path) -> list[Loader]:
    """Returns a call for each document, so that several processes can share the work."""
    found: list[Loader] = []
    for source, parse in (("hitab", _hitab), ("tatqa", _tatqa), ("wtq", _wtq)):
        with gzip.open(public / f"{source}.jsonl.gz", "rt", encoding="utf-8") as file:
            entries = [x for x in map(json.loads, file) if len(x["html"]) < _MAX_HTML_CHARS]
        found += (partial(_public, source, parse, entry) for entry in entries)
    own = [x for x in papers(public) if x[0] != "sentences"]
    found += (partial(typed, name, x, False) for source, name, x in own if source == "typed")
    found += (partial(typed, name, x, True) for source, name, x in own if source == "typed")
    return found + [partial(written, *x) for x in own if x[0] != "typed"]


def papers(public: Path) -> Iterator[tuple[str, str, Paper]]:
    """Yields each written paper after its source and its name."""
    for path in sorted(DATA.glob("*/*.txt")):
        source = "papers" if path.parent.name == "long" else path.parent.name
        source = "prose" if path.name.startswith(("prose", "letters")) else source
        for number, paper in enumerate(read_papers(path)):
            yield source, f"{path.parent.name}/{path.stem}/{number}", paper
    yield from (("labels", x.kind, x) for x in _everyday(public / "everyday.tsv"))


def save(calls: list[Loader], path: Path) -> None:
    documents = [call() for call in calls]
    add_strangers(documents)
    path.write_bytes(pickle.dumps(documents))


def typed(name: str, paper: Paper, is_scan: bool) -> Document:
    """Each paper is printed twice, and each print gets some of the wordings."""
    random = Random(f"{name} {is_scan}")
    document = Document("typed", name, [typed_page(paper, random, is_scan)], values=frozenset())
    for wordings, label in paper.questions:
        operands = tuple(" ".join(x.replace(NEXT_LINE, " ").split()) for x in label.operands)
        for wording in (x for x in wordings if random.random() < _TYPED_SHARE):
            listed = document.arrays if "[]" in wording else document.questions
            listed.append(Question(wording, replace(label, operands=operands)))
    return document


def written(source: str, name: str, paper: Paper) -> Document:
    """Lays a paper out, with a few of its values left blank."""
    random, lines, blanks, text = Random(name), [], {}, "\n".join(paper.lines)
    for line in paper.lines:
        printed, is_pair, value = line.partition(" :: ")
        if (
            is_pair
            and text.count(value) == 1
            and "[" not in value
            and random.random() < _BLANK_SHARE
        ):
            blanks[value] = printed
            line = f"{printed} ::"
        lines.append(line)
    questions = []
    for wordings, label in paper.questions:
        if any(faults(replace(paper, questions=[(wordings, label)]))):
            continue
        if any(operand in blank for operand in label.operands for blank in blanks):
            if label.operation != "select" or label.operands[0] not in blanks:
                continue
            label = Label("none", (blanks[label.operands[0]],))
        kept = (x for x in wordings if random.random() < _WORDING_SHARES[source])
        questions += (Question(wording, label) for wording in kept)
    entries = (x for x in entries_of(replace(paper, lines=lines)) if x.kind in ("cell", "labelled"))
    values = frozenset(((x.heading or x.label)[0], x.text) for x in entries)
    return Document(source, name, pages_of(lines, random), questions, values=values)


def _everyday(path: Path) -> Iterator[Paper]:
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
    for kind, group in groupby(rows, lambda row: row[0]):
        own = list(group)
        lines = [f"# {kind}", *(f"{label} :: {value}" for _, label, value, *_ in own)]
        yield Paper(kind, "en", lines, [(x[3:], Label("select", (x[2],))) for x in own])


def _public(
    source: str, parse: Callable[[Any], Question | None], entry: dict[str, Any]
) -> Document:
    questions = list(filter(None, map(parse, entry["questions"])))
    return Document(source, f"{source}/{entry['id']}", from_html(entry["html"]), questions)


def _answers(entry: dict[str, Any]) -> Label:
    answers = entry["answer"] if isinstance(entry["answer"], list) else [entry["answer"]]
    return Label("any", tuple(re.sub(r"^(-?\d+)\.0$", r"\1", str(x)) for x in answers))


def _hitab(entry: dict[str, Any]) -> Question | None:
    if not (operations := _HITAB_OPERATIONS.get(" ".join(entry["operation"]))):
        return None
    links = entry["links"]["quantity_link"]
    values = [x for cells in links.values() for x in cells.values() if isinstance(x, int | float)]
    figures = frozenset(abs(Decimal(str(x))) for x in values) if len(values) > 1 else None
    places = list(map(ast.literal_eval, links.get("[ANSWER]", ())))
    cell = places[0] if len(places) == 1 and operations == _LOOK_UPS else None
    return Question(entry["question"], _answers(entry), "", frozenset(operations), figures, cell)


def _tatqa(entry: dict[str, Any]) -> Question | None:
    question = Question(entry["question"], _answers(entry))
    if entry["answer_type"] == "count":
        return replace(question, operations=frozenset({"count"}))
    if entry["answer_type"] != "arithmetic":
        return replace(
            question, operations=frozenset(_LOOK_UPS | _RANKINGS | {"larger", "smaller"})
        )
    digits = re.findall(r"\d[\d,]*(?:\.\d+)?", entry["derivation"])
    return replace(question, figures=frozenset(Decimal(x.replace(",", "")) for x in digits))


def _wtq(entry: dict[str, Any]) -> Question | None:
    return Question(entry["question"], _answers(entry))
