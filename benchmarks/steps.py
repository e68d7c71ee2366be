"""Times a start, and a new scan's first token as each lossy step is added. Use an idle machine."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.drawing import EXAMPLES
from benchmarks.servers import Server, about
from benchmarks.speed import FIRST, first_token_s, unseen

STEPS = [
    (("--no-load-8bit", "--no-skip-paper"), ["auto"]),
    (("--no-load-8bit",), ["auto"]),
    ((), ["auto", "low"]),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    pages, starts = parser.parse_args().pages, []
    for flags, details in STEPS:
        with tempfile.TemporaryDirectory() as folder:
            started = Server(Path(folder), "", *flags, program=(sys.executable, "app.py"))
            start = time.perf_counter()
            with started as server:
                starts.append(time.perf_counter() - start)
                first_token_s(server.openai, about(EXAMPLES / "chart.png", FIRST))  # loads
                for detail in details:
                    asks = (about(unseen(page), FIRST, detail) for page in pages)
                    seconds = median(first_token_s(server.openai, ask) for ask in asks)
                    print(f"{' '.join(flags) or 'default'}, detail {detail}: {seconds:.1f} s")
    print(f"/livez answers {median(starts):.2f} s after the start (at most {max(starts):.2f} s)")


if __name__ == "__main__":
    main()
