"""Scores the product on an evaluation folder, beside the stock pipeline.

Options for the product are JSON, such as --options '{"load_8bit": false}'.
"""

import argparse
import json
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any

from tqdm import tqdm

from benchmarks import evalset
from benchmarks.calibration import recorded_signs
from benchmarks.evalset import Question
from benchmarks.stock import Stock
from mplug_docowl import DocumentQA
from mplug_docowl.config import DEFAULT_MODEL

Row = dict[str, Any]


def stock_answers(model: str, questions: list[Question], saved: Path) -> dict[str, str]:
    """The stock answers are deterministic and take half an hour, so they are kept in `saved`."""
    answers = json.loads(saved.read_text()) if saved.exists() else {}
    if missing := [q for q in questions if q.kind != "pdf" and q.id not in answers]:
        stock = Stock(model)
        for file, group in groupby(tqdm(missing, "stock"), lambda q: q.file):
            asked = {q.id: q.question for q in group}
            answers |= dict(zip(asked, stock.answer_all(file, list(asked.values())), strict=True))
            saved.write_text(json.dumps(answers))
    return answers


def ask(qa: DocumentQA, question: Question, detail: Any) -> Row:
    with recorded_signs() as signs:
        result = qa.ask(question.file, question.question, detail=detail)
    pages, is_right = question.evidence_pages, question.is_right(result.answer)
    return {
        "id": question.id,
        "kind": question.kind,
        "file": question.file.name,
        "answer": result.answer,
        "score": question.score(result.answer),
        "is_right": is_right,
        "exact": question.is_exact(result.answer),
        "confidence": result.confidence,
        "is_extractive": question.is_extractive,
        "has_box": any(evalset.holds(place.text, result.answer) for place in result.evidence),
        "rank": next((i for i, page in enumerate(result.pages_ranked, 1) if page in pages), 99),
        "basis": result.basis,
        "judged": [(signs[result.confidence], is_right)] if result.confidence in signs else [],
    }


def report(rows: list[Row], questions: list[Question], stock: dict[str, str]) -> None:
    kinds = list(dict.fromkeys(row["kind"] for row in rows))
    images = [kind for kind in kinds if kind != "pdf"]
    print("| questions | count | score | exact | stock score |\n|---|---|---|---|---|")
    for name, wanted in [*((kind, [kind]) for kind in kinds), ("all images", images)]:
        if ours := [row for row in rows if row["kind"] in wanted]:
            theirs = [q.score(stock[q.id]) for q in questions if q.kind in wanted and q.id in stock]
            figures = (mean(row[key] for row in ours) for key in ("score", "exact"))
            cells = [name, len(ours), *(f"{x:.3f}" for x in figures)]
            print("|", *(f"{x} |" for x in cells), f"{mean(theirs):.3f} |" if theirs else "|")
    if ranks := [row["rank"] for row in rows if row["kind"] == "pdf"]:
        print("page recall:", *(f"@{k} {mean(r <= k for r in ranks):.3f}" for k in (1, 3, 5)))
    boxes = [r["has_box"] for r in rows if r["is_extractive"] and r["is_right"]]
    print(f"right extractive answers with a box that holds them: {sum(boxes)} of {len(boxes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evalset", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--kinds", default="page,receipt,chart,pdf")
    parser.add_argument("--detail", default="auto")
    parser.add_argument("--options", type=json.loads, default={})
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results/accuracy.json"))
    parser.add_argument("--stock", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    args.output.parent.mkdir(parents=True, exist_ok=True)
    questions = evalset.load(args.evalset, args.kinds.split(","))
    saved = args.output.with_name(f"stock-{Path(args.model).name}.json")
    stock = stock_answers(args.model, questions, saved) if args.stock else {}
    with (
        tempfile.TemporaryDirectory() as cache,
        DocumentQA(args.model, **{"cache_dir": cache} | args.options) as qa,
    ):
        rows = [ask(qa, question, args.detail) for question in tqdm(questions, disable=None)]
    args.output.write_text(json.dumps(rows, indent=1))
    report(rows, questions, stock)


if __name__ == "__main__":
    main()
