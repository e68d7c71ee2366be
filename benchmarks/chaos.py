"""Kills and freezes engines and workers at random, under load, and compares every answer.

All on loopback, with a tiny generated model. Exits 1 if a target is missed.
"""

import argparse
import os
import random
import signal
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import checkpoints
from benchmarks.drawing import EXAMPLES
from benchmarks.servers import Server, about, about_upload, memory_mb, wait_for

STALL_S = 3
SCHEMA = {"type": "array", "items": {"enum": ["red", "green", 7]}, "minItems": 8, "maxItems": 12}


@dataclass
class Report:
    num_requests: int = 0
    num_faults: int = 0
    num_paused: int = 0  # answers that had begun, and then had to wait for a restart or a move
    num_differing: int = 0
    lost: list[str] = field(default_factory=list)
    memory_mb: list[float] = field(default_factory=list)  # after each fault, all processes up


def make_cases(server: Server) -> list[dict[str, Any]]:
    upload = server.openai.files.create(file=EXAMPLES / "handbook.pdf", purpose="user_data")
    conversations = [
        [{"role": "user", "content": "Say something."}],
        about_upload(upload.id, "Cover?"),
        *(about(EXAMPLES / name, "What is this?") for name in ("invoice.png", "chart.png")),
    ]
    constrained = {"type": "json_schema", "json_schema": {"name": "list", "schema": SCHEMA}}
    styles = [
        {"temperature": 0, "frequency_penalty": 0.5},
        *({"temperature": 1, "seed": seed} for seed in range(3)),
        {"temperature": 1, "seed": 9, "response_format": constrained},
    ]
    common = {"model": "tiny", "max_tokens": 60, "stream": True, "timeout": 300}
    return [
        common | style | {"messages": messages} for messages in conversations for style in styles
    ]


def answer(server: Server, case: dict[str, Any]) -> tuple[str, float]:
    """The text, and its longest pause."""
    text, longest_s, last_at, has_finished = "", 0.0, 0.0, False
    for chunk in server.openai.chat.completions.create(**case):
        now = time.monotonic()
        longest_s, last_at = max(longest_s, now - last_at if text else 0), now
        text += chunk.choices[0].delta.content or ""
        has_finished |= chunk.choices[0].finish_reason is not None
    if not has_finished:
        raise EOFError("the stream ended early")
    return text, longest_s


def strike(workers: list[Server], rng: random.Random) -> None:
    """One fault, on the busiest worker or its engine, and the wait for its repair."""
    worker = max(workers, key=lambda w: w.http.post("/worker_get_status").json()["queue_length"])
    how, is_engine = rng.choice([signal.SIGKILL, signal.SIGSTOP]), rng.random() < 0.5
    old_engine = wait_for(lambda: worker.workers[0]["engine_pid"])
    os.kill(old_engine if is_engine else worker.process.pid, how)
    if is_engine:
        wait_for(lambda: worker.workers[0]["engine_pid"] != old_engine)
    elif how == signal.SIGKILL:
        worker.process.wait()
        worker.start()
    else:
        time.sleep(rng.uniform(0.3, 1.5) * STALL_S)
        worker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: worker.workers[0]["state"] == "ready", 180)


def run(
    folder: Path, num_requests: int, num_clients: int, num_faults: int, seed: int = 0
) -> Report:
    """Requests come in one wave for each fault, so that each fault meets answers in progress."""
    rng, report = random.Random(seed), Report()
    model = checkpoints.idefics3(folder / "tiny")
    with ExitStack() as stack:
        shared = ("--stall-timeout", STALL_S, "--ocr", "never")
        controller = stack.enter_context(Server(folder / "c", "controller", "--no-ui", *shared))
        flags = (*shared, "--model", model, "--exact", "--preload", "--attention", "sdpa")
        flags += ("--controller", controller.url)
        env = {"OMP_NUM_THREADS": "1"}  # two engines share this machine
        workers = [stack.enter_context(Server(folder / n, "worker", *flags, env=env)) for n in "ab"]
        wait_for(lambda: [w["state"] for w in controller.workers] == ["ready"] * 2)
        cases = make_cases(controller)
        expected = [answer(controller, case)[0] for case in cases]
        lock = threading.Lock()

        def check(number: int) -> None:
            try:
                text, pause_s = answer(controller, cases[number])
            except Exception as error:
                report.lost.append(repr(error))
                return
            with lock:
                report.num_differing += text != expected[number]
                report.num_paused += pause_s > 1

        clients = stack.enter_context(ThreadPoolExecutor(num_clients))
        for wave in range(num_faults):
            size = num_requests * (wave + 1) // num_faults - report.num_requests
            pending = [clients.submit(check, rng.randrange(len(cases))) for _ in range(size)]
            report.num_requests += size
            time.sleep(rng.uniform(0.3, 0.9))
            strike(workers, rng)
            report.num_faults += 1
            for request in pending:
                request.result()
            for worker in workers:  # a new worker has no decoder process yet
                worker.ask(EXAMPLES / "chart.png", max_tokens=1)
            report.memory_mb.append(sum(memory_mb(s.process.pid) for s in (controller, *workers)))
            wait_for(lambda: len(controller.workers) == 2)
        for server in (controller, *workers):
            print(*(line for line in server.log.splitlines() if "Traceback" in line), end="")
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = run(Path(folder), args.requests, args.clients, args.faults, args.seed)
    fifth = max(1, len(report.memory_mb) // 5)  # the first fifth is the warm-up
    early = statistics.median(report.memory_mb[fifth : 2 * fifth] or report.memory_mb)
    late = statistics.median(report.memory_mb[-fifth:])
    print(f"{report.num_requests} requests, {report.num_faults} faults")
    print(f"{report.num_paused} answers paused for over 1 s in mid-stream")
    print(f"{len(report.lost)} lost, {report.num_differing} differing", *report.lost[:5], sep="\n")
    print(
        f"memory {early:.0f} MB after warm-up, {late:.0f} MB at the end ({late / early - 1:+.1%})"
    )
    return int(bool(report.lost or report.num_differing) or abs(late / early - 1) > 0.1)


if __name__ == "__main__":
    sys.exit(main())
