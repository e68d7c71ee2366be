"""Checks a request, opens its files, and hands it to the handler of its task."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mplug_docowl.answers.questions import ask
from mplug_docowl.answers.records import extract
from mplug_docowl.config import Options, locale_problem
from mplug_docowl.document.document import Document
from mplug_docowl.document.page_ref import PageRef
from mplug_docowl.document.resources import Resources
from mplug_docowl.errors import DocOwlError
from mplug_docowl.json_schema.conformance import extractable_fields
from mplug_docowl.json_schema.fields import check_schema
from mplug_docowl.llm.base import Model
from mplug_docowl.protocol import Done, Emit, FileRef, Request
from mplug_docowl.qa import prompts
from mplug_docowl.qa.inquiry import Inquiry, by_file
from mplug_docowl.retrieval.references import select_pages
from mplug_docowl.tasks import structured_chat
from mplug_docowl.tasks.chat import chat, prepare
from mplug_docowl.tasks.find import find_text
from mplug_docowl.tasks.index import page_texts
from mplug_docowl.tasks.transcribe import parse, transcribe

_MAX_TURNS = 10_000
_HANDLERS = {"chat": chat, "count": chat, "prepare": prepare}
_LAZY_MODEL_HANDLERS = {  # These handlers load the model only if they turn out to need it.
    "parse": parse,
    "index": page_texts,
    "find": find_text,
    **dict.fromkeys(("answer", "explain"), ask),
    **dict.fromkeys(("text", "markdown", "region"), transcribe),
}


async def serve(
    request: Request,
    model: Model,
    resources: Resources,
    locate: Callable[[FileRef], Path],
    emit: Emit,
) -> Done:
    """Serves one request.

    Whatever can be refused without the model is refused before it is loaded.
    """
    options = resources.options
    _check_limits(request, options)
    _check_shape(request, options)
    fields, schema = [], request.schema or {}
    if structured_chat.applies(request, options):
        fields = await resources.schema_checker.run(extractable_fields, schema, options)
    elif request.kind == "extract" or request.schema is not None:
        fields = await resources.schema_checker.run(check_schema, request.kind, schema, options)
    documents = {
        file: await Document.open(file, await asyncio.to_thread(locate, file), resources)
        for file in request.files
    }
    selected = [
        PageRef(file, number)
        for file, document in documents.items()
        for number in select_pages(request.pages, document.outline.num_pages)
    ]
    inquiry = Inquiry(request, resources, model, documents, selected, emit)
    if handler := _LAZY_MODEL_HANDLERS.get(request.task if request.kind == "ask" else request.kind):
        done = await handler(inquiry)
    elif fields:
        done = await (structured_chat.fill if request.kind == "chat" else extract)(inquiry, fields)
    else:
        await inquiry.load_model()
        done = await _HANDLERS[request.kind](inquiry)
    pages_read: dict[str, list[int]] = {}
    # One file id may come with two names.
    for file, numbers in by_file(inquiry.pages_read).items():
        pages_read[file.id] = list(dict.fromkeys(pages_read.get(file.id, []) + numbers))
    return replace(done, usage=inquiry.usage, pages_read=pages_read)


def _check_limits(request: Request, options: Options) -> None:
    if len(request.turns) > _MAX_TURNS:
        raise DocOwlError("limit_exceeded", f"the request has over {_MAX_TURNS:,} messages")
    options.check_limit("max_tokens", len(request.resume), "tokens to resume from")
    options.check_limit("max_images", len(request.files), "pictures and files")
    options.check_limit("max_tokens", request.sampling.max_tokens or 0, "tokens for its answer")
    num_chars = sum(len(turn.text) + len(turn.parts) for turn in request.turns)
    options.check_limit("max_text_chars", num_chars, "characters")


def _check_shape(request: Request, options: Options) -> None:
    def require(condition: object, message: str) -> None:
        if not condition:
            raise DocOwlError("invalid_request", message)

    require(request.turns, "there must be a message")
    for turn in request.turns:
        require(turn.parts, "a message is empty")
        require(turn.role != "raw" or len(request.turns) == 1, "a raw prompt must stand alone")
        require(not re.search("[\ud800-\udfff]", turn.text), "the text is not Unicode")
    if options.exact and any(file.detail == "low" for file in request.files):
        raise DocOwlError("unsupported_option", "`detail: low` is not possible under --exact")
    if request.kind in ("chat", "count"):
        return
    problem = request.locale and locale_problem(request.locale)
    require(not problem, str(problem))
    require(request.files, "give a file")
    if request.kind == "ask":
        task, has_question = request.task, bool(request.turns[-1].text.strip())
        require(has_question or task not in prompts.NEEDS_QUESTION, "the question is empty")
        require(
            not has_question or task in prompts.NEEDS_QUESTION, f"task {task} takes no question"
        )
        require((task == "region") == bool(request.region), "`region` goes with task region")
    if box := request.region:
        is_box = 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1
        require(is_box, "region must be left,top,right,bottom, each from 0 to 1")
