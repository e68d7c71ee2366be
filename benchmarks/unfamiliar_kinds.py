"""Scores questions about kinds of paper that the reader was not trained on. Needs Chromium.

The papers in `unfamiliar/` and their questions are model-written, without sight of the code or the
training data. They have the format of `training/data`, and are printed as PDFs.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm

from benchmarks.calibration import SURE
from benchmarks.everyday_papers import render
from mplug_docowl import DocumentQA
from mplug_docowl.document.notation import Notation
from mplug_docowl.qa.executor import Result
from training.judge import Judge
from training.layout import as_html
from training.written import read_papers

SOURCES = Path(__file__).with_name("unfamiliar")
# Each paper has these questions, in this order.
KINDS = (
    *["in the paper's words"] * 3,
    *["in everyday words"] * 3,
    "in another language",
    "a calculation",
    *["yes or no"] * 2,
    *["not there"] * 2,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--options", type=json.loads, default={})
    options, verdicts = parser.parse_args().options, defaultdict(list)
    papers = [paper for path in sorted(SOURCES.glob("*.txt")) for paper in read_papers(path)]
    with tempfile.TemporaryDirectory() as name, DocumentQA(**options) as qa:
        folder = Path(name)
        for number, paper in enumerate(papers):
            (folder / f"{number}.html").write_text(as_html(paper.lines), "utf-8")
        render(folder.glob("*.html"), folder)
        for number, paper in enumerate(tqdm(papers, disable=None)):
            notation = Notation.of("\n".join(paper.lines))
            for kind, ((question,), label) in zip(KINDS, paper.questions, strict=True):
                result = qa.ask(folder / f"{number}.pdf", question)
                is_right = Judge(label, notation).is_right(Result(result.answer, result.basis))
                verdicts[kind].append(is_right)
                verdicts["sure"] += [is_right] * (result.confidence >= SURE)
    for kind, own in verdicts.items():
        print(f"{kind}: {sum(own)} of {len(own)} right")


if __name__ == "__main__":
    main()
