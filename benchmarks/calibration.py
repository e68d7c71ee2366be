"""Fits the confidence weights to a run of `benchmarks.accuracy`, leaving out one file at a time."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evalset import RIGHT, auroc
from mplug_docowl.answers.confidence import WEIGHTS

RIDGE = 0.3


def signs_of(candidates: list[dict[str, Any]]) -> np.ndarray:
    return np.array([[candidate["signs"][name] for name in WEIGHTS] for candidate in candidates])


def fit(rows: list[dict[str, Any]]) -> np.ndarray:
    """Logistic regression by Newton's method."""
    candidates = [candidate for row in rows for candidate in row["tried"]]
    x, y = signs_of(candidates), np.array([c["score"] >= RIGHT for c in candidates])
    weights = np.zeros(len(WEIGHTS))
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * p * (1 - p)) @ x + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + RIDGE * weights)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?", default="benchmarks/results/accuracy.json")
    rows = json.loads(parser.parse_args().run.read_text())
    held_out, is_right = [], []
    for row in rows:
        logits = signs_of(row["tried"]) @ fit([r for r in rows if r["file"] != row["file"]])
        held_out.append(1 / (1 + np.exp(-logits.max())))
        is_right.append(row["tried"][logits.argmax()]["score"] >= RIGHT)
    print("weights:", dict(zip(WEIGHTS, fit(rows).round(2).tolist(), strict=True)))
    print(f"cross-validated AUROC: {auroc(held_out, is_right):.3f} over {len(rows)} answers")
    for threshold in (0, 0.5, 0.7, 0.8):
        kept = [right for p, right in zip(held_out, is_right, strict=True) if p >= threshold]
        print(f"confidence from {threshold}: {sum(kept)} of {len(kept)} are right")


if __name__ == "__main__":
    main()
