"""What the page's controls do."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import gradio as gr

from controller.ui import views
from controller.ui.client import Client, Json
from controller.ui.visit import Exchange, Stopped, Visit
from mplug_docowl.answers.tasks import NEEDS_QUESTION
from mplug_docowl.errors import DocOwlError

_REMEMBERED_EXCHANGES = 3


class Actions:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def watch(self, model: str | None, known: list[str]) -> tuple[str, Any, list[str]]:
        workers = await self._client.workers()
        names = list(dict.fromkeys([*known, *(worker["model"] for worker in workers)]))
        model = model or next(iter(names), None)
        picker = gr.skip() if names == known else gr.update(choices=names, value=model)
        return views.model_state(workers, model), picker, names

    async def open(self, earlier: Visit, path: str | None) -> tuple[Any, ...]:
        earlier.clear()
        visit, problem = Visit(), None
        if path:
            try:
                upload = await self._client.upload(Path(path))
                visit = Visit(upload["id"], upload["pages"])
            except DocOwlError as error:
                problem = views.note(error.message, "problem")
        number = gr.update(value=1, label=f"Page, of {visit.num_pages}")
        return visit, problem or visit.turn_to(1)[0], number, [], ""

    async def prepare(self, visit: Visit, model: str | None, detail: str) -> None:
        """Reads while the question is being typed. The question will meet any failure itself."""
        if visit.file_id:
            with suppress(DocOwlError, Stopped):
                await visit.until_stopped(self._client.prepare(visit.file_id, model, detail))

    async def ask(
        self, visit: Visit, question: str, task: str, *controls: Any
    ) -> AsyncIterator[tuple[Any, ...]]:
        """Yields the chat, the question's box, the viewer and the page number."""
        if not visit.file_id:
            raise gr.Error("Upload a document first.", print_exception=False)
        region, shown_page, model, detail, pages, temperature, top_p, max_tokens, seed = controls
        answered = [x for x in visit.exchanges if x.result and x.task in ("answer", "explain")]
        history = [(x.question, x.result["answer"]) for x in answered if x.result]
        needs_question = task in NEEDS_QUESTION
        exchange = Exchange((needs_question and question) or "", task, views.note("Reading…"))
        visit.exchanges.append(exchange)
        yield visit.chat(), "", gr.skip(), gr.skip()
        request = {
            "file_id": visit.file_id,
            "question": exchange.question,
            "task": task,
            "region": region if task == "region" else None,
            "history": json.dumps(history[-_REMEMBERED_EXCHANGES:])
            if task in ("answer", "explain")
            else None,
            "pages": pages if needs_question else visit.turn_to(shown_page)[1],
            "model": model,
            "detail": detail,
            "temperature": temperature,
            "top_p": top_p,
            "max_tokens": max_tokens or None,
            "seed": seed,
        }
        text, view = "", (gr.skip(), gr.skip())
        try:
            async with aclosing(visit.stream(self._client.stream("/v1/ask", request))) as events:
                async for name, event in events:
                    if name == "token":
                        text += event["text"]
                        exchange.shown = views.text(text)
                    elif name == "result":
                        exchange.result, exchange.shown = event, views.answer(event, task)
                        visit.evidence = event["evidence"]
                        view = visit.turn_to(event["page"])
                    elif not text:
                        exchange.shown = views.progress(event)
                    yield visit.chat(), gr.skip(), *view
        except Stopped:
            exchange.shown = f"{views.text(text)}<br>{views.note('Stopped.')}"
            yield visit.chat(), gr.skip(), *view
        except DocOwlError as error:
            exchange.shown = views.note(error.message, "problem")
            yield visit.chat(), exchange.question, *view

    async def regenerate(
        self, visit: Visit, _question: str, _task: str, *controls: Any
    ) -> AsyncIterator[tuple[Any, ...]]:
        if not visit.exchanges:
            raise gr.Error("There is no answer to regenerate.", print_exception=False)
        visit.stop()
        last = visit.exchanges.pop()
        async with aclosing(self.ask(visit, last.question, last.task, *controls)) as updates:  # type: ignore[type-var]
            async for update in updates:
                yield update

    async def stop(self, visit: Visit) -> None:
        visit.stop()

    async def clear(self, visit: Visit, number: float | None) -> tuple[list[Json], str]:
        visit.clear()
        return [], visit.turn_to(number)[0]

    async def extract(
        self, visit: Visit, wanted: str, model: str | None, detail: str, pages: str
    ) -> AsyncIterator[tuple[Any, ...]]:
        """Yields the table, the viewer and the page number."""
        if not visit.file_id:
            raise gr.Error("Upload a document first.", print_exception=False)
        request = {"file_id": visit.file_id, "model": model, "detail": detail, "pages": pages}
        try:
            stream = self._client.stream("/v1/extract", request | {"schema": _schema(wanted or "")})
            async with aclosing(visit.stream(stream)) as events:
                async for name, event in events:
                    if name == "progress":
                        yield views.progress(event), gr.skip(), gr.skip()
                        continue
                    visit.evidence = [x for f in event["fields"].values() for x in f["evidence"]]
                    first = next((place["page"] for place in visit.evidence), 1)
                    yield views.fields(event), *visit.turn_to(first)
        except Stopped:
            yield "", gr.skip(), gr.skip()
        except DocOwlError as error:
            yield views.note(error.message, "problem"), gr.skip(), gr.skip()


def _schema(wanted: str) -> str:
    """A JSON schema as it is, or one field a line, as `name` or `name: question`."""
    if wanted.lstrip().startswith("{"):
        return wanted
    lines = (line.partition(":") for line in wanted.splitlines() if line.strip())
    properties = {name.strip(): {"type": "string", "description": hint} for name, _, hint in lines}
    return json.dumps({"type": "object", "properties": properties})
