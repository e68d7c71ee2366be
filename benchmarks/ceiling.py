"""Measures how often any plan gives the label, which is as well as a perfect planner could do.

The search sees the label. It tries every candidate, the plans over each grid, and arithmetic on
the eight figures that match the question best. It leaves out the documents that are set aside.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from benchmarks.paperwork import Case, set_aside
from mplug_docowl import DocumentQA
from mplug_docowl.config import Options
from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.modeling.text.reader import Matcher
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.planners.matching import Matches, TextIndex
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from mplug_docowl.system.hub import find_model
from training.oracle import Oracle
from training.questions import Question
from training.written import Label

LOOK_UPS, COMPUTED = ("plain", "reworded", "foreign"), ("computed",)


def kind_of(case: Case) -> str | None:
    if case["suite"] in LOOK_UPS:
        return "household look-ups that are a candidate"
    if case["suite"] in COMPUTED:
        return "household calculations that some plan gives"
    return (
        "accounts' calculations that some plan gives" if case.get("kind") == "arithmetic" else None
    )


def is_reached(case: Case, table: NodeTable, encoder: Matcher) -> bool:
    query = Query.of(case["question"], table.contents.notation)
    table = table.asked(query)
    nodes, (words,) = table.arrays(), encoder.embed([query.words])
    relevance = Matches(nodes, TextIndex(nodes.texts, encoder.embed), query, words).relevance()
    figures = frozenset(abs(x.number) for x in table.nodes if isinstance(x, Candidate) and x.number)
    operations = frozenset({"select"}) if case["suite"] in LOOK_UPS else None
    questions = (
        Question(query.text, Label("any", (x,)), "", operations, figures) for x in case["answers"]
    )
    return any(Oracle(table, question, relevance).choices() for question in questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--options", type=json.loads, default={})
    args, tables, verdicts = parser.parse_args(), {}, defaultdict(list)
    cases = list(map(json.loads, (args.folder / "cases.jsonl").read_text("utf-8").splitlines()))
    options, aside = Options(**args.options), set_aside(cases)
    folder = find_model(options.reader_model, lambda done, total: None)
    encoder = Matcher(TextCheckpoint(folder, True, options.cache_dir))
    with DocumentQA(**args.options) as qa:
        for case in (x for x in cases if kind_of(x) and x["id"] not in aside):
            if case["file"] not in tables:
                tables[case["file"]] = NodeTable(
                    contents_of(qa.parse(args.folder / case["file"]).pages)
                )
            verdicts[kind_of(case)].append(is_reached(case, tables[case["file"]], encoder))
    for kind, own in verdicts.items():
        print(f"{kind}: {sum(own)} of {len(own)}")


if __name__ == "__main__":
    main()
