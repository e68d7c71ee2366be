"""The page's HTML. Whatever a user, a document or a model wrote is escaped here."""

import base64
from collections.abc import Sequence
from html import escape
from typing import Any

from controller.ui.client import Json
from mplug_docowl.tables import column_name, to_csv, value_at, whole_fields

NO_DOCUMENT = (
    '<p class="hint">Upload a PDF, a scan, an office file or an e-mail, or pick an example.</p>'
)


def text(content: str) -> str:
    return f'<span class="plain">{escape(content)}</span>'


def note(content: str, kind: str = "hint") -> str:
    return f'<span class="{kind}">{escape(content)}</span>'


def sheet(file_id: str, number: int, evidence: Sequence[Json]) -> str:
    """The address is relative, so it holds under a proxy's sub-path."""
    marks = "".join(
        f'<div class="mark" style="left:{left:.2%};top:{top:.2%};'
        f'width:{right - left:.2%};height:{bottom - top:.2%}"></div>'
        for left, top, right, bottom in (x["box"] for x in evidence if x["page"] == number)
    )
    source = f"v1/files/{escape(file_id)}/pages/{number}"
    image = f'<img src="{source}" alt="Page {number}" draggable="false">'
    return f'<div class="sheet">{image}{marks}</div>'


def progress(event: Json) -> str:
    share = f" {event['done'] / event['total']:.0%}" if event["total"] else ""
    return note(f"{event['stage'].capitalize()}{share}…")


def _citation(page: int) -> str:
    return f'<a class="cite page-{page}">page {page}</a>'


def _review(support: Json) -> list[str]:
    return [note(reason, "problem") for reason in support["review"]]


def answer(result: Json, task: str) -> str:
    if result["basis"] == "none":
        blanks = [_citation(place["page"]) for place in result["evidence"][:1]]
        verdict = "There is no match." if task == "find" else "The document does not say."
        return "<br>".join([note(verdict), *blanks, *_review(result)])
    remarks = [f"confidence {result['confidence']:.0%}"]
    if result["calculation"]:
        remarks.append(result["calculation"])
    if not result["found"] and task in ("answer", "find"):
        remarks.append("not found in the page's text")
    if result["finish_reason"] != "stop":
        remarks.append(f"cut short ({result['finish_reason']})")
    footer = f"{_citation(result['page'])} {note(' · '.join(remarks))}"
    return "<br>".join([text(result["answer"]), footer, *_review(result)])


def fields(result: Json) -> str:
    whole = set(whole_fields(result["fields"]))
    rows: list[list[Any]] = [
        [
            column_name(pointer),
            value_at(result["data"], pointer),
            support["confidence"],
            next((place["page"] for place in support["evidence"]), None),
        ]
        for pointer, support in result["fields"].items()
        if pointer in whole
    ]
    body = "".join(
        f"<tr><td>{text(name)}</td>"
        + (
            f"<td>{note('not found')}</td><td></td>"
            if value is None
            else f"<td>{text(str(value))}</td><td>{confidence:.0%}</td>"
        )
        + f"<td>{_citation(page) if page else ''}</td></tr>"
        for name, value, confidence, page in rows
    )
    review = "".join(
        f"<br>{note(f'{column_name(pointer)}: {reason}', 'problem')}"
        for pointer, support in result["fields"].items()
        for reason in support["review"]
    )
    header = ["Field", "Value", "Confidence", "Page"]
    csv = base64.b64encode(to_csv([header, *rows])).decode()
    return (
        f"<table><tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table>"
        f'<a download="fields.csv" href="data:text/csv;base64,{csv}">Download CSV</a>{review}'
    )


def model_state(workers: Sequence[Json], model: str | None) -> str:
    lines = []
    for worker in (w for w in workers if model in (None, w["model"])):
        facts = [f"Model {worker['progress'] or worker['state']}"]
        if worker["state"] == "idle":
            facts.append("it loads when it is needed")
        elif worker["state"] == "ready" and worker["device"]:
            numbers = "int8" if worker["int8"] else worker["dtype"]
            facts += [worker["device"], numbers, f"{worker['attention']} attention"]
        lines += [note(" · ".join(facts)), *(note(x, "problem") for x in worker["degraded"])]
    return "<br>".join(lines) or note("No worker is registered.", "problem")
