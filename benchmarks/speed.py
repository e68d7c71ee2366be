"""Times the product beside transformers and any OpenAI-compatible peer, on an idle machine.

The contenders take turns on each page, and each figure is a median over the pages.
"""

import argparse
import io
import json
import multiprocessing
import os
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import openai
from PIL import Image

from benchmarks import stock
from benchmarks.drawing import EXAMPLES
from benchmarks.servers import PeakMemory, Server, about, wait_for
from benchmarks.speed_report import report
from mplug_docowl.options import DEFAULT_MODEL

FIRST = "What is the date?" + stock.BRIEF
NEXT = [f"What is the {x}?{stock.BRIEF}" for x in ("title", "first name", "last number")]
DESCRIBE, TRANSCRIBE = "Describe this page in detail.", "Transcribe all the text in this image."
TOPICS = ["rivers", "bread", "bridges", "bees", "clocks", "glass", "maps", "salt"]
NUM_TOKENS = 96

Figures = dict[str, dict[str, list[float]]]  # by measure, then by contender


def unseen(page: Path) -> bytes:
    """The page with its first pixel changed, so that no cache knows it."""
    image, file = Image.open(page).convert("RGB"), io.BytesIO()
    image.putpixel((0, 0), tuple(random.choices(range(256), k=3)))
    image.save(file, "PNG")
    return file.getvalue()


class Run(NamedTuple):
    start: float
    times: list[float]  # of each piece of the answer
    num_tokens: int


def timed(client: openai.OpenAI, messages: list[Any], max_tokens: int) -> Run:
    body = {"messages": messages, "max_tokens": max_tokens, "temperature": 0, "stream": True}
    body |= {"stream_options": {"include_usage": True}}
    start, times = time.perf_counter(), []
    for chunk in client.post(
        "/chat/completions",
        body=body,
        cast_to=openai.types.chat.ChatCompletion,
        stream=True,
        stream_cls=openai.Stream[openai.types.chat.ChatCompletionChunk],
    ):
        if chunk.choices and (chunk.choices[0].delta.content or chunk.choices[0].finish_reason):
            times.append(time.perf_counter())
        if chunk.usage:
            num_tokens = chunk.usage.completion_tokens
    return Run(start, times, num_tokens)


def first_token_s(client: openai.OpenAI, messages: list[Any]) -> float:
    run = timed(client, messages, 2)
    return run.times[0] - run.start


def tokens_per_s(client: openai.OpenAI, conversations: list[list[Any]]) -> float:
    """In total, from the first token of any stream to the last of all."""
    with ThreadPoolExecutor(len(conversations)) as pool:
        runs = list(pool.map(lambda messages: timed(client, messages, NUM_TOKENS), conversations))
    times = [moment for run in runs for moment in run.times]
    return (sum(run.num_tokens for run in runs) - 1) / (max(times) - min(times))


def measure_server(figures: Figures, name: str, client: openai.OpenAI, page: Path) -> bytes:
    image = unseen(page)
    figures["new"][name].append(first_token_s(client, about(image, FIRST)))
    figures["next"][name].append(median(first_token_s(client, about(image, q)) for q in NEXT))
    figures["decode"][name].append(tokens_per_s(client, [about(image, DESCRIBE)]))
    figures["transcribe"][name].append(tokens_per_s(client, [about(image, TRANSCRIBE)]))
    return image


def measure_streams(figures: Figures, name: str, client: openai.OpenAI) -> None:
    """Without a page, since a peer may read it again for each stream."""
    essays = [[{"role": "user", "content": f"Write a long essay about {x}."}] for x in TOPICS]
    figures["one stream"][name].append(tokens_per_s(client, essays[:1]))
    figures["eight streams"][name].append(tokens_per_s(client, essays))


def measure_transformers(figures: Figures, process: ProcessPoolExecutor, page: Path) -> None:
    figures["new"]["transformers"].append(
        process.submit(stock.token_times, page, FIRST, 1).result()[0]
    )
    times = process.submit(stock.token_times, page, DESCRIBE, NUM_TOKENS).result()
    figures["next"]["transformers"].append(times[0])
    figures["decode"]["transformers"].append((len(times) - 1) / (times[-1] - times[0]))


def measure_under_load(figures: Figures, server: Server, page: Path) -> None:
    """Eight streams on a page. Then one while a new page is read, and /livez is probed."""
    image = unseen(page)
    first_token_s(server.openai, about(image, FIRST))
    asks = [
        about(image, f"Describe this page in detail, for a reader who likes {x}.") for x in TOPICS
    ]
    figures["eight streams"]["ours, on a page"].append(tokens_per_s(server.openai, asks))
    new = about(unseen(page), FIRST)
    with ThreadPoolExecutor(2) as pool:
        stream = pool.submit(timed, server.openai, asks[0], NUM_TOKENS)
        reading, delays = pool.submit(first_token_s, server.openai, new), []
        while not reading.done():
            delays.append(server.http.get("/livez").elapsed.total_seconds())
            time.sleep(0.02)
    figures["livez p99"]["ours"].append(quantiles(delays, n=100)[98])
    figures["longest pause"]["ours"].append(max(b - a for a, b in pairwise(stream.result().times)))


def measure_controller(figures: Figures, server: Server, folder: Path, image: bytes) -> None:
    """A separate controller's cost shows best on a request that does almost nothing."""
    run = timed(server.openai, about(image, FIRST), 48)
    figures["follow-up answer"]["ours"].append(run.times[-1] - run.start)
    with Server(folder / "controller", "controller", "--no-ui") as controller:
        status = {"model_names": ["m"], "docowl_v1": server.workers}
        entry = {"worker_name": server.url, "check_heart_beat": False, "worker_status": status}
        controller.http.post("/register_worker", json=entry).raise_for_status()
        for _ in range(50):
            direct, relayed = (
                s.http.post("/count_token", json={"prompt": "a"}).raise_for_status().elapsed
                for s in (server, controller)
            )
            figures["controller"]["ours"].append((relayed - direct).total_seconds())


def measure_loading(figures: Figures, folder: Path, model: str) -> None:
    with Server(
        folder / "ours", "serve", "--model", model, "--no-ui", "--idle-unload", 0.5
    ) as server:
        for _ in range(5):
            reply = server.http.post("/count_token", json={"prompt": "a"}).raise_for_status()
            figures["load"]["ours"].append(reply.elapsed.total_seconds())
            wait_for(lambda: server.workers[0]["engine_pid"] is None)
            with new_process() as process:
                figures["load"]["transformers"].append(process.submit(stock.load, model).result())


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(args: argparse.Namespace, folder: Path) -> Figures:
    figures: Figures = defaultdict(lambda: defaultdict(list))
    peer = args.peer and openai.OpenAI(base_url=args.peer, api_key="none")
    cache = ("--model", args.model, "--cache-dir", folder / "ours/cache")
    variants = {"ours": (), "eager": ("--attention", "eager"), "no guessing": ("--no-speculate",)}
    # A first start prepares the weights.
    with Server(folder / "ours", "serve", *cache, "--no-ui") as server:
        server.http.post("/count_token", json={"prompt": "a"}).raise_for_status()
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(folder / name, "serve", *cache, *flags))
            for name, flags in variants.items()
        }
        ours, process = servers["ours"], stack.enter_context(new_process())
        for server in servers.values():
            first_token_s(server.openai, about(unseen(EXAMPLES / "chart.png"), FIRST))
        process.submit(stock.load, args.model).result()
        with (
            PeakMemory(ours.process.pid) as our_peak,
            PeakMemory(process.submit(os.getpid).result()) as their_peak,
        ):
            for page in args.pages:
                measure_transformers(figures, process, page)
                for name, server in reversed(servers.items()):
                    image = measure_server(figures, name, server.openai, page)
                for detail in ("low", "original"):
                    messages = about(unseen(page), FIRST, detail)
                    figures["new"][detail].append(first_token_s(ours.openai, messages))
                if peer:
                    measure_server(figures, "peer", peer, page)
        figures["memory"] |= {"ours": [our_peak.mb], "transformers": [their_peak.mb]}
        for _ in range(3):
            for name, client in (("ours", ours.openai), ("peer", peer)):
                if client:
                    measure_streams(figures, name, client)
        for page in args.pages:
            measure_under_load(figures, ours, page)
        measure_controller(figures, ours, folder, image)
    measure_loading(figures, folder, args.model)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+", help="letter-size scans")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--peer", help="such as http://127.0.0.1:8080/v1, with the same model")
    parser.add_argument("--output", type=Path, default=Path("benchmarks/results/speed.json"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = run(args, Path(folder))
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(figures, indent=1))
    report(figures, args.output.with_suffix(".png"))


if __name__ == "__main__":
    main()
