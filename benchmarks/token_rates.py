"""Tokens a second, and what serving costs beside them."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import quantiles

from benchmarks.contest import Contest, brief, chat, new_picture, tokens_per_s
from benchmarks.servers import about
from benchmarks.workload import Workload

_TOPICS = ["rivers", "bread", "bridges", "bees", "clocks", "glass", "maps", "salt"]
_ESSAYS = [[{"role": "user", "content": f"Write a long essay about {x}."}] for x in _TOPICS]


def streams(contest: Contest, _workload: Workload) -> None:
    """Without a page, since a peer may read it again for each stream."""
    clients = {"ours": contest.ours.openai, "llama-server": contest.peer}
    rounds = [("one stream", [essay]) for essay in _ESSAYS] + [("eight streams", _ESSAYS)] * 3
    for measure, conversations in rounds:
        for who, client in clients.items():
            if client:
                contest.record(measure, who, tokens_per_s(client, conversations))


def pauses(contest: Contest, workload: Workload) -> None:
    """One stream goes on, and /livez is probed, while a new scan is read."""
    server = contest.ours
    for page in workload.pages["scan"][:3]:
        old, new = new_picture(page.file), new_picture(page.file)
        brief(server.openai, old, "What is this?")
        with ThreadPoolExecutor(2) as pool:
            stream = pool.submit(chat, server.openai, about(old, "Describe this page in detail."))
            reading, delays = pool.submit(brief, server.openai, new, "What is this?"), []
            while not reading.done():
                delays.append(server.http.get("/livez").elapsed.total_seconds())
                time.sleep(0.02)
        longest = max(b - a for a, b in pairwise(stream.result().times))
        contest.record("while a scan is read", "/livez p99", quantiles(delays, n=100)[98])
        contest.record("while a scan is read", "longest pause", longest)
