"""Rebuilds the reader's weights. A step whose result is in the work folder is not run again."""

import argparse
import os
import pickle
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch

from mplug_docowl.config import Options
from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.modeling.text.reader import WEIGHTS
from mplug_docowl.system import cpus
from mplug_docowl.system.hub import find_model
from training import calibration, encoder, examples, lessons, planner, sources
from training.questions import is_held_out, trains_matching

_NUM_SHARDS = 16


def _processes() -> ProcessPoolExecutor:
    """Starts a process for each core. Each inherits a limit of one thread."""
    count = cpus.budget()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return ProcessPoolExecutor(count, get_context("spawn"))


def _documents(public: Path, work: Path, folder: Path) -> None:
    folder.mkdir()
    calls = sources.loaders(public)
    with _processes() as pool:
        paths = [folder / f"{n}.pickle" for n in range(_NUM_SHARDS)]
        shards = [calls[n::_NUM_SHARDS] for n in range(_NUM_SHARDS)]
        list(pool.map(sources.save, shards, paths))


def _matcher(base: Path, public: Path, seed: int, work: Path, path: Path) -> None:
    papers = [x for x in sources.papers(public) if x[0] in ("labels", "papers")]
    taught, held_out = (
        [
            own
            for source, name, paper in papers
            if is_kept(source, name) and (own := lessons.matching_of(paper)).questions
        ]
        for is_kept in (trains_matching, lambda _, name: is_held_out(name))
    )
    network = encoder.Encoder(base)
    curve = encoder.train_matcher(network, taught, held_out, seed)
    print("right labels on held-out papers:", {n: round(x, 3) for n, x in curve.items()})
    encoder.plot(curve, work / "learning.png")
    network.save(path)


def _phrases(base: Path, public: Path, seed: int, work: Path, path: Path) -> None:
    papers = (
        x
        for source, name, x in sources.papers(public)
        if source == "sentences" or not is_held_out(name)
    )
    readings = [reading for paper in papers for reading in lessons.readings_of(paper)]
    print(f"{len(readings)} phrases and verdicts")
    network = encoder.Encoder(base)
    encoder.train_phrases(network, readings, seed)
    network.save(path)


def _examples(checkpoint: TextCheckpoint, work: Path, folder: Path) -> None:
    folder.mkdir()
    with _processes() as pool:
        build = partial(examples.build, checkpoint, work, folder)
        examples.report_ceiling(pool.map(build, _shards(work / "documents")))


def _planner(seed: int, num_epochs: int, work: Path, path: Path) -> None:
    loaded = [x for shard in _shards(work / "examples") for x in pickle.loads(shard.read_bytes())]
    planner.export(planner.train(loaded, num_epochs, seed), loaded[0], path)


def _calibration(work: Path, path: Path) -> None:
    for name in ("matcher.npz", "planner.onnx", "phrases.npz"):
        shutil.copy(work / name, WEIGHTS)
    calibration.fit(_shards(work / "documents"), path)


def _shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.pickle"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("public", type=Path, help="the folder with hitab.jsonl.gz and the others")
    parser.add_argument("--work", type=Path, default=Path("training/work"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--until", help="the last step to run")
    args, options = parser.parse_args(), Options()
    base = find_model(options.reader_model, lambda done, total: None)
    checkpoint = TextCheckpoint(base, True, args.work)
    steps: dict[str, Callable[[Path, Path], None]] = {
        "matcher.npz": partial(_matcher, base, args.public, args.seed),
        "documents": partial(_documents, args.public),
        "examples": partial(_examples, checkpoint),
        "planner.onnx": partial(_planner, args.seed, args.epochs),
        "phrases.npz": partial(_phrases, base, args.public, args.seed),
        "calibration.json": _calibration,
    }
    args.work.mkdir(parents=True, exist_ok=True)
    for name, step in steps.items():
        if not (result := args.work / name).exists():
            start, unfinished = time.monotonic(), args.work / f"unfinished-{name}"
            shutil.rmtree(unfinished, ignore_errors=True)
            torch.set_num_threads(cpus.budget())
            torch.manual_seed(args.seed)
            step(args.work, unfinished)
            unfinished.rename(result)
            print(f"{name} took {time.monotonic() - start:.0f} s", flush=True)
        if name == args.until:
            return
    for name in (name for name in steps if "." in name):
        shutil.copy(args.work / name, WEIGHTS / name)


if __name__ == "__main__":
    main()
