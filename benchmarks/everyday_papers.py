"""Scores questions about made-up statements, payslips, letters and the like. Needs Chromium.

Each line of `everyday/questions.tsv` has a file, a question, and its answers with `|` between them,
or none if the paper does not say. A `.png` is the paper as a grey, blurred and skewed scan.
The papers in `everyday/aside/` were not used to write the rules, and are reported apart.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright
from tqdm import tqdm

from benchmarks.calibration import recorded_signs
from mplug_docowl import DocumentQA
from tests.support import drawing

SOURCES = Path(__file__).with_name("everyday")
_MAX_EXTRA_CHARS = 24


def render(sources: Iterable[Path], folder: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for source in sources:
            page.set_content(source.read_text("utf-8"))
            page.add_style_tag(path=SOURCES / "style.css")
            content = page.pdf(path=folder / f"{source.stem}.pdf", print_background=True)
            scan = drawing.picture(content, 150).convert("L")
            scan = scan.rotate(0.8, Image.Resampling.BICUBIC, fillcolor=255)
            scan.filter(ImageFilter.GaussianBlur(0.5)).save(folder / f"{source.stem}.png")


def is_right(answer: str, labels: str) -> bool:
    """A right answer has a label's whole words and little else. Trailing zeros do not count."""
    given, *wanted = (
        re.sub(r"(\.\d*[1-9])0+\b|\.0+\b", r"\1", x) for x in (answer, *labels.split("|"))
    )
    if not labels:
        return not given
    return any(
        re.search(rf"(?i)(?<![^\W_])(?<!\d[.,]){re.escape(label)}(?![^\W_]|[.,]\d)", given)
        and len(given) <= len(label) + _MAX_EXTRA_CHARS
        for label in wanted
    )


def ask(qa: DocumentQA, folder: Path, line: str) -> dict[str, Any]:
    file, question, labels = f"{line}\t".split("\t")[:3]
    with recorded_signs() as signs:
        result = qa.ask(folder / file, question)
    verdict = is_right(result.answer, labels)
    return {
        "file": f"everyday/{file}",
        "question": question,
        "labels": labels,
        "answer": result.answer,
        "confidence": result.confidence,
        "is_right": verdict,
        "judged": [(signs[result.confidence], verdict)] if result.confidence in signs else [],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default="seen,aside")
    parser.add_argument("--options", type=json.loads, default={})
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results/everyday.json"))
    args, rows = parser.parse_args(), []
    for part in args.parts.split(","):
        sources = SOURCES / "aside" if part == "aside" else SOURCES
        lines = (sources / "questions.tsv").read_text("utf-8").splitlines()
        with tempfile.TemporaryDirectory() as folder, DocumentQA(**args.options) as qa:
            render(sources.glob("*.html"), Path(folder))
            found = [ask(qa, Path(folder), line) for line in tqdm(lines, part, disable=None)]
        rows += (row | {"is_aside": part == "aside"} for row in found)
        for name, kept in (
            ("answerable", [row for row in found if row["labels"]]),
            ("not there", [row for row in found if not row["labels"]]),
            ("sure", [row for row in found if row["confidence"] >= 0.9]),
        ):
            print(f"{part}, {name}: {sum(row['is_right'] for row in kept)} of {len(kept)} right")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
