"""Asks the paperwork's folder of contracts about one of them, in many wordings.

Each line of `questions/contracts-*.tsv` has a field and a model-written question. The party's name
and the right value come from the folder's own cases. `blind` is only for scoring, and is put to the
contracts that were set aside.
"""

import argparse
import json
import runpy
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from dateutil.parser import parse
from tqdm import tqdm

from benchmarks.calibration import SURE, recorded_signs
from benchmarks.paperwork import QUESTIONS, Case, set_aside
from mplug_docowl import DocumentQA

FIELDS = ("jurisdiction", "effective_date", "term", "absent")
_CONTRACTS_EACH = 3


def questions(folder: Path, part: str) -> Iterator[Case]:
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text("utf-8").splitlines()]
    aside = set_aside(cases)
    names = {x["source"]: x["question"].split(" with ")[1][:-1] for x in cases if "source" in x}
    records = [x for x in cases if x["file"] in names and (x["id"] in aside) == (part == "blind")]
    stating = {
        field: cycle([x for x in records if field == "absent" or x["expected"][field]])
        for field in FIELDS
    }
    for line in (QUESTIONS / f"contracts-{part}.tsv").read_text("utf-8").splitlines():
        field, wording = line.split("\t")
        for record in islice(stating[field], _CONTRACTS_EACH):
            question = wording.format(name=names[record["file"]])
            label = record["expected"].get(field)
            yield {"file": record["file"], "field": field, "question": question, "label": label}


def is_right(scorer: dict[str, Any], case: Case, answer: str) -> bool:
    if not (answer and case["label"]):
        return not (answer or case["label"])
    if case["field"] == "effective_date":
        with suppress(ValueError):
            return parse(answer, fuzzy=True).date().isoformat() == case["label"]
    if case["field"] == "term":
        return bool(scorer["same_value"]("term", answer, case["label"]))
    return bool(scorer["same_answer"](answer, case["label"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", choices=("tuning", "blind"), default="blind")
    parser.add_argument("--options", type=json.loads, default={})
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results/rewordings.json"))
    args = parser.parse_args()
    scorer = runpy.run_path(str(args.folder / "score.py"))
    rows = list(questions(args.folder, args.questions))
    with DocumentQA(**args.options) as qa:
        for row in tqdm(rows, disable=None):
            with recorded_signs() as signs:
                result = qa.ask(args.folder / "contracts", row["question"])
            is_cited = all(x.filename == Path(row["file"]).name for x in result.evidence)
            verdict, p = is_cited and is_right(scorer, row, result.answer), result.confidence
            row |= {"answer": result.answer, "confidence": p, "is_cited": is_cited}
            row |= {"is_right": verdict, "is_aside": args.questions == "blind"}
            row["judged"] = [(signs[p], verdict)] if result.answer and p in signs else []
    groups = {field: [row for row in rows if row["field"] == field] for field in FIELDS}
    for name, kept in (groups | {"sure": [x for x in rows if x["confidence"] >= SURE]}).items():
        print(f"{name}: {sum(row['is_right'] for row in kept)} of {len(kept)} right")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
