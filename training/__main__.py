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
from random import Random

import torch

from mplug_docowl.config import Options
from mplug_docowl.llm.text_messages import WEIGHTS, TextCheckpoint
from mplug_docowl.system import cpus
from mplug_docowl.system.hub import find_model
from training import calibration, contests, examples, lessons, matcher, planner, reranker, sources
from training.encoder import Encoder
from training.questions import is_held_out, trains_matching

_NUM_SHARDS, _NUM_CONTESTS = 16, 24_000
_SHIPPED = "matcher.npz", "planner.onnx", "reranker.npz", "calibration.json"
# Each stage of the reranker has so many questions on entries and on sentences, and a learning rate.
_STAGES = (28_000, 0, 1.5e-4), (9_000, 25_000, 1.5e-4), (0, 2_000, 1.2e-4)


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
    papers = [x for x in sources.papers(public) if x[0] in ("labels", "papers", "typed")]
    taught, held_out = (
        [
            own
            for source, name, paper in papers
            if is_kept(source, name) and (own := lessons.matching_of(paper)).questions
        ]
        for is_kept in (trains_matching, lambda _, name: is_held_out(name))
    )
    network = Encoder(base)
    curve = matcher.train(network, taught, held_out, seed)
    print("right labels on held-out papers:", {n: round(x, 3) for n, x in curve.items()})
    matcher.plot(curve, work / "learning.png")
    network.save(path)


def _examples(checkpoint: TextCheckpoint, work: Path, folder: Path) -> None:
    folder.mkdir()
    with _processes() as pool:
        build = partial(examples.build, checkpoint, work, folder)
        examples.report_ceiling(pool.map(build, _shards(work / "documents")))


def _planner(seed: int, num_epochs: int, work: Path, path: Path) -> None:
    loaded = _loaded(work / "examples")
    network = planner.train(loaded, num_epochs, seed)
    torch.save(network.state_dict(), work / "planner.pt")
    planner.export(network, loaded[0], path)


def _contests(work: Path, folder: Path) -> None:
    folder.mkdir()
    with _processes() as pool:
        build = partial(contests.build, work / "planner.pt", folder)
        list(pool.map(build, _shards(work / "documents"), _shards(work / "examples")))


def _reranker(base: Path, public: Path, seed: int, stage: int, work: Path, path: Path) -> None:
    """It learns from papers as they are written, then from prose, then from the planner's plans."""
    random, network = Random(seed + stage), reranker.untrained(base)

    def drawn(count: int, is_taken: Callable[[str, str], bool]) -> list[reranker.Contest]:
        papers = (x for source, name, x in sources.papers(public) if is_taken(source, name))
        found = [x for paper in papers for x in lessons.contests_of(paper, random)]
        return random.sample(found, min(count, len(found)))

    def is_short(source: str, name: str) -> bool:
        return not (
            source in ("sentences", "typed") or name.startswith("long/") or is_held_out(name)
        )

    num_entries, num_sentences, rate = _STAGES[stage]
    taught = drawn(num_entries, is_short) + drawn(num_sentences, lambda x, _: x == "sentences")
    if stage:
        network.load(work / f"reranker-{stage}.npz")
    if stage == len(_STAGES) - 1:
        found = _loaded(work / "contests")
        taught += random.sample(found, min(_NUM_CONTESTS, len(found)))
    reranker.train(network, taught, rate, seed)
    network.save(path)


def _calibration(work: Path, path: Path) -> None:
    for name in _SHIPPED[:-1]:
        shutil.copy(work / name, WEIGHTS)
    with _processes() as pool:
        calibration.fit(_shards(work / "documents"), path, pool)


def _loaded(folder: Path) -> list:
    return [x for shard in _shards(folder) for x in pickle.loads(shard.read_bytes())]


def _shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.pickle"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("public", type=Path, help="the folder with hitab.jsonl.gz and the others")
    parser.add_argument("--work", type=Path, default=Path("training/work"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--only", nargs="+", help="run just these steps, and install nothing")
    parser.add_argument("--threads", type=int, default=cpus.budget())
    args, options = parser.parse_args(), Options()
    base, cross = (find_model(x, lambda done, total: None) for x in options.text_models[:2])
    checkpoint = TextCheckpoint(base, True, args.work)
    steps: dict[str, Callable[[Path, Path], None]] = {
        "matcher.npz": partial(_matcher, base, args.public, args.seed),
        "documents": partial(_documents, args.public),
        "examples": partial(_examples, checkpoint),
        "planner.onnx": partial(_planner, args.seed, args.epochs),
        "contests": _contests,
        "reranker-1.npz": partial(_reranker, cross, args.public, args.seed, 0),
        "reranker-2.npz": partial(_reranker, cross, args.public, args.seed, 1),
        "reranker.npz": partial(_reranker, cross, args.public, args.seed, 2),
        "calibration.json": _calibration,
    }
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.only or steps:
        if not (result := args.work / name).exists():
            start, unfinished = time.monotonic(), args.work / f"unfinished-{name}"
            shutil.rmtree(unfinished, ignore_errors=True)
            torch.set_num_threads(args.threads)
            torch.manual_seed(args.seed)
            steps[name](args.work, unfinished)
            unfinished.rename(result)
            print(f"{name} took {time.monotonic() - start:.0f} s", flush=True)
    for name in () if args.only else _SHIPPED:
        shutil.copy(args.work / name, WEIGHTS / name)


if __name__ == "__main__":
    main()
