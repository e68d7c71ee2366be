"""Fits the weights of `qa/confidence.py` to runs of `benchmarks.paperwork` and `accuracy`.

They are for the vision model's answers; `training/` fits the reader's.
Files that were set aside are never fitted to. The others are left out one at a time.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.evalset import auroc
from mplug_docowl.qa.confidence import WEIGHTS, Signs

RIDGE, SURE = 0.5, 0.9
_AGAINST = ("searched", "rank", "ocr_doubt")
PRIOR = np.array([0 if x == "bias" else -1 if x in _AGAINST else 1 for x in WEIGHTS], float)
"""The fit is drawn towards these directions, because some signs have few examples."""


@contextmanager
def recorded_signs() -> Iterator[dict[float, dict[str, float]]]:
    """Yields a dict that maps each confidence worked out in the block to the signs behind it."""
    signs, original = {}, vars(Signs)["confidence"].fget

    def confidence(self: Signs) -> float:
        signs[original(self)] = asdict(self)
        return original(self)

    with patch.object(Signs, "confidence", property(confidence)):
        yield signs


def fit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fits a logistic regression by Newton's method. A sign that counts the wrong way gets 0."""
    weights, kept = np.zeros(x.shape[1]), np.ones(x.shape[1], bool)
    for step in range(50):
        if step >= 10:
            kept &= weights * PRIOR >= 0
            weights *= kept
        p, some = 1 / (1 + np.exp(-x @ weights)), x[:, kept]
        curvature = (some.T * p * (1 - p)) @ some + RIDGE * np.eye(kept.sum())
        slope = some.T @ (p - y) + RIDGE * (weights - PRIOR)[kept]
        weights[kept] -= np.linalg.solve(curvature, slope)
    return weights


def report(name: str, logits: np.ndarray, y: np.ndarray) -> None:
    p = 1 / (1 + np.exp(-logits))
    print(f"{name}: AUROC {auroc(p.tolist(), y.tolist()):.3f} over {len(y)} values")
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, SURE), (SURE, 1.1)):
        kept = y[(low <= p) & (p < high)]
        print(f"  from {low}: {kept.sum()} of {len(kept)} are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    rows = [row for run in parser.parse_args().runs for row in json.loads(run.read_text())]
    values = [(row, *judged) for row in rows for judged in row["judged"]]
    x = np.array([[signs[name] for name in WEIGHTS] for _, signs, _ in values], float)
    y = np.array([is_right for _, _, is_right in values])
    files = np.array([row["file"] for row, _, _ in values])
    seen = np.array([not row.get("is_aside") for row, _, _ in values])
    weights = fit(x[seen], y[seen])
    print("weights:", dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True)))
    logits = x @ weights
    for file in set(files[seen]):
        others = seen & (files != file)
        logits[files == file] = x[files == file] @ fit(x[others], y[others])
    report("cross-validated", logits[seen], y[seen])
    if not seen.all():
        report("set aside", logits[~seen], y[~seen])


if __name__ == "__main__":
    main()
