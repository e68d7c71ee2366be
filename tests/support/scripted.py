"""A model that follows a script and documents that are only text give answers in milliseconds."""

import asyncio
import math
import re
from dataclasses import dataclass, replace
from unittest.mock import patch

from mplug_docowl.config import Options
from mplug_docowl.document.document import Document
from mplug_docowl.document.page_ref import Outline, PageSummary
from mplug_docowl.document.resources import Resources
from mplug_docowl.document.structure import WHOLE_PAGE, Block, Line, Page, Word, row_text
from mplug_docowl.llm.base import BY_AREA, ModelProfile, Picture
from mplug_docowl.protocol import Done, FileRef, Request, Token, TopToken, Turn, Usage
from mplug_docowl.tasks.service import serve
from mplug_docowl.tasks.session import Session

PROFILE = ModelProfile("scripted", BY_AREA)


def text_of(prompt):
    parts = (part for message in prompt.messages for part in message.parts)
    return "".join(part.text if isinstance(part, Picture) else part for part in parts)


class ScriptedModel:
    """`script` maps a pattern, sought in a prompt's text, to the reply. The first that fits wins.

    A reply is a text, a text and its probability, or an error to raise.
    """

    is_known_to_be_small = False

    def __init__(self, script, **profile):
        self.profile = replace(PROFILE, **profile)
        self.prompts, self.degraded, self.num_loads = [], [], 0
        self._script = script

    async def load(self, emit):
        self.num_loads += 1
        return self.profile

    async def unload(self):
        self.prompts.clear()

    def degrade(self, reason):
        self.degraded.append(reason)

    async def generate(self, generation, render, emit):
        text, probability = self._reply(generation)
        emit(Token(0, text, TopToken(tuple(text.encode()), math.log(probability))))
        return Done(text, "stop", Usage(100, 1))

    def _reply(self, prompt):
        self.prompts.append(prompt)
        for pattern, reply in self._script.items():
            if re.search(pattern, text_of(prompt), re.DOTALL):
                if isinstance(reply, Exception):
                    raise reply
                return (reply, 0.9) if isinstance(reply, str) else reply
        raise AssertionError(f"the script has nothing for {text_of(prompt)!r}")


def session_with(model, **options):
    """Returns a session that has this model, with real files, helpers and text models."""
    with patch("mplug_docowl.tasks.session.create_model", return_value=model):
        return Session("scripted", **{"disk_cache_mb": 0} | options)


def page_of(rows, size=(1000, 1000), number=1):
    block = Block("paragraph", WHOLE_PAGE, "\n".join(map(row_text, rows)), tuple(rows))
    return Page(number, size, WHOLE_PAGE, (block,))


@dataclass
class TextDocument(Document):
    """Row `n` of a page is at a height of `n / 10`."""

    pages: tuple[list[str], ...] = ()

    async def page(self, number):
        def line(n, text):
            box = (0.0, n / 10, 0.5, (n + 1) / 10)
            return Line(text, box, (Word(text, box),))

        return page_of([(line(*row),) for row in enumerate(self.pages[number - 1])], number=number)

    async def rotation(self, number):
        return 0.0

    async def text_layers(self, numbers, emit):
        return {n: PageSummary((await self.page(n)).text, needs_ocr=False) for n in numbers}


def run(model, files, question="", kind="ask", detail="auto", options=None, **request):
    """Serves one request without the reader, and returns its `Done` and its events.

    `files` maps a name to its pages, each of which is a list of rows.
    """

    async def open_text(file, path, resources):
        pages = files[file.name]
        return TextDocument(file, path, resources, Outline(len(pages), is_pdf=True), pages)

    refs = [FileRef(f"id-{name}", name, name, detail) for name in files]
    request = Request(kind, (Turn("user", (*refs, question)),), **request)
    plain = {"disk_cache_mb": 0, "reader_model": "none"}
    resources, events = Resources(Options(**plain | (options or {}))), []

    async def work():
        try:
            return await serve(request, model, resources, lambda _: None, events.append)
        finally:
            await resources.rest()

    with patch.object(Document, "open", open_text):
        return asyncio.run(work()), events
