"""`docowl doctor` checks the environment, and says how to fix each failure."""

import asyncio
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.ocr import tesseract
from mplug_docowl.document.resources import Resources
from mplug_docowl.document.structure import WHOLE_PAGE
from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.llm.base import Generation, Message, Picture
from mplug_docowl.llm.factory import create_model
from mplug_docowl.llm.text_messages import Passage
from mplug_docowl.llm.text_models import NoTextModel
from mplug_docowl.protocol import Sampling
from mplug_docowl.qa.candidate import Candidate, Region
from mplug_docowl.qa.choice import options_for
from mplug_docowl.qa.extractors import Contents
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from mplug_docowl.system.child import turn_off_telemetry
from mplug_docowl.system.lockfile import find_drift, lock_path
from worker.settings import ModelSettings

_TIMEOUT_S = 300

# Each import is tried in a process of its own: one that half fails spoils those after it.
_IMPORTS = {
    "torch": "no model can load",
    "torch._dynamo": "eager attention is used instead",
    "torch.nn.attention.flex_attention": "eager attention is used instead",
    "transformers": "only native models load",
    "onnxruntime": "there is no OCR, no reader, and no int8 on a CPU",
    "rapidocr.main": "pages are read without OCR",
    "pypdfium2, pillow_heif": "files cannot be opened",
    "cv2": "no page's text can be read",
    "lxml.etree, docx": "Word and OpenDocument files cannot be read",
    "openpyxl, xlfmt": "Excel files cannot be read",
    "pptx": "PowerPoint files cannot be read",
    "selectolax.lexbor, tinycss2, markdown_it": "HTML and Markdown cannot be read",
    "chardet, w3lib.encoding, olefile": "text and mail cannot be read, nor old Office files named",
    "fontTools.ttLib": "only PDFs and pictures can be read",
    "stdnum.iban": "a page with an IBAN cannot be read",
    "xlsxwriter": "tables cannot be written as XLSX",
    "jsonschema, llguidance": "no question can be answered",
    "gradio": "there is no page, only the API",
}


class DoctorCommand(ModelSettings):
    """Checks versions, imports, the device, the dtype and each kernel. Exits 1 on any failure."""

    def run(self) -> int:
        turn_off_telemetry()
        num_failures = 0
        for name, problem, fix in self._checks():
            print(
                f"FAIL  {name}: {problem}\n      fix: {fix}" if problem else f"ok    {name}",
                flush=True,
            )
            num_failures += bool(problem)
        return int(num_failures > 0)

    def _checks(self) -> Iterator[tuple[str, str | None, str]]:
        """Yields each check's name, its problem if it failed, and the fix."""
        install = f"{sys.executable} -m pip install --no-deps -r {lock_path()}"
        yield "versions match the lock", "; ".join(map(str, find_drift())), install
        yield f"{self.cache_dir} is writable", self._write_problem(), "choose another --cache-dir"
        has_torch = True
        for module, effect in _IMPORTS.items():
            _, problem = _python("-c", f"import {module}")
            has_torch &= not (problem and module == "torch")
            reinstall = f"reinstall it with `{install} --force-reinstall`; until then {effect}"
            yield f"import {module}", problem, reinstall
        if self.ocr_languages:
            problem = tesseract.problem(self.ocr_languages)
            yield "Tesseract reads --ocr-language", problem, "install it, or leave the flag out"
        for name in self.model if self.model_url else ():
            problem = asyncio.run(self._server_problem(name))
            yield f"{name} answers about a picture", problem, "check --model-url and its server"
        if self.text_models:
            problem = asyncio.run(self._text_problem())
            yield "the text models read a sentence", problem, "run `docowl pull`, or name others"
        if has_torch and not self.model_url:
            output, problem = _python("-m", "mplug_docowl.engine.selftest", self.device, self.dtype)
            yield from map(json.loads, output.splitlines())
            if problem:
                yield "the hardware's checks run", problem, "reinstall torch"

    async def _server_problem(self, name: str) -> str | None:
        async def render(_key: str) -> Image.Image:
            return Image.new("RGB", (64, 64), "white")

        message = Message("user", (Picture("blank"), "What colour is this?"))
        try:
            model = create_model(name, self)
            await model.generate(Generation((message,), Sampling(4)), render, lambda _: None)
        except DocOwlError as error:
            return error.message
        return None

    async def _text_problem(self) -> str | None:
        models = Resources(self).text_models
        question, sentence = "When is it due?", "It is due in May."
        notation, value = (
            Notation(),
            Candidate("line", sentence, (Region(1, WHOLE_PAGE, sentence),)),
        )
        with suppress(NoTextModel):
            table = NodeTable(Contents([value], [], [], notation))
            await options_for(models, table, Query.of(question, notation))
        with suppress(NoTextModel):
            await models.judge(question, [Passage(sentence)])
        with suppress(NoTextModel):
            await models.span_bounds(question, [sentence])
        await models.rest()
        return "; ".join(models.problems) or None

    def _write_problem(self) -> str | None:
        try:
            self.cache_dir.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.cache_dir, buffering=0) as file:
                file.write(bytes(4096))
        except OSError as error:
            return describe(error)
        return None


def _python(*arguments: str) -> tuple[str, str | None]:
    """Runs a new Python process, and returns its output and, if it failed, the reason."""
    command = [sys.executable, "-P", *arguments]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return "", f"it took over {_TIMEOUT_S} s"
    last_line = result.stderr.strip().rpartition("\n")[2]
    problem = last_line or f"it crashed with status {result.returncode}"
    return result.stdout, problem if result.returncode else None
