"""The figures of `benchmarks.speed`, as ratios and as a plot."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

_TIMES = ("new", "next", "load", "livez p99", "longest pause", "controller", "follow-up answer")
_UNITS = dict.fromkeys(_TIMES, "s") | {"memory": "MB"}
_PANELS = {
    "new": "New scan: seconds to the first token",
    "next": "Next question: seconds to the first token",
    "decode": "One stream: tokens a second",
    "transcribe": "Transcribing: tokens a second",
}
_LABELS = {"low": "ours, detail: low", "original": "ours, the peers' tiles"}


def report(figures: dict[str, dict[str, list[float]]], plot: Path) -> None:
    medians = {m: {who: median(xs) for who, xs in row.items()} for m, row in figures.items()}
    for measure, row in medians.items():
        unit = _UNITS.get(measure, "tokens/s")
        print(f"{measure} ({unit}):", ", ".join(f"{who} {x:.4g}" for who, x in row.items()))

    def ratio(name: str, over: float | None, under: float | None, target: str) -> None:
        if over is not None and under is not None:
            print(f"| {name} | {over / under:.3g} | {target} |")

    new, following, decode = medians["new"], medians["next"], medians["decode"]
    eight, fastest = medians["eight streams"], min(new["transformers"], new.get("peer", 1e9))
    print("\n| ratio | measured | target |\n|---|---|---|")
    ratio("new scan, transformers / ours", new["transformers"], new["ours"], "2.5")
    for who, target in (("ours", "6"), ("low", "10"), ("original", "2")):
        ratio(f"new scan, faster peer / {_LABELS.get(who, who)}", fastest, new[who], target)
    ratio("new scan, eager / default", new["eager"], new["ours"], "at most 1.3")
    ratio("decode, default / eager", decode["ours"], decode["eager"], "at most 1.3")
    for who, slower, faster in (("transformers", "200", "4.5"), ("peer", "1", "1")):
        ratio(f"next question, {who} / ours", following.get(who), following["ours"], slower)
        ratio(f"decode, ours / {who}", decode["ours"], decode.get(who), faster)
    ratio(
        "transcribe, ours / peer",
        medians["transcribe"]["ours"],
        medians["transcribe"].get("peer"),
        "2",
    )
    one = medians["one stream"]
    ratio("one stream of text, ours / peer", one["ours"], one.get("peer"), "1")
    ratio("eight streams / one", eight["ours"], one["ours"], "3")
    ratio("eight streams / one, on a page", eight["ours, on a page"], decode["ours"], "3")
    ratio("eight streams, ours / peer", eight["ours"], eight.get("peer"), "1")
    for measure in ("memory", "load"):
        row = medians[measure]
        ratio(f"{measure}, ours / transformers", row["ours"], row["transformers"], "at most 0.5")
    first_load_s = figures["load"]["ours"][0]
    ratio("first load, ours / transformers", first_load_s, medians["load"]["transformers"], "")
    answer_s = medians["follow-up answer"]["ours"]
    ratio("controller / follow-up answer", medians["controller"]["ours"], answer_s, "under 0.02")

    figure = Figure(figsize=(11, 5), layout="constrained")
    for axes, (measure, title) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
        row = {k: x for k, x in medians[measure].items() if k not in ("eager", "no guessing")}
        row = dict(sorted(row.items(), key=lambda item: item[1]))
        colours = ["#868e96" if who in ("transformers", "peer") else "#1c7ed6" for who in row]
        bars = axes.barh([_LABELS.get(who, who) for who in row], row.values(), color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=3)
        axes.set(title=title, xticks=[], xmargin=0.12, frame_on=False)
    figure.savefig(plot, dpi=90)
