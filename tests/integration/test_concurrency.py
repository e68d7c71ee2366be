"""Work that is done side by side, and what must not be done twice."""

import asyncio
import json
from unittest.mock import patch

import pytest

from controller.cli import main
from mplug_docowl.config import Options
from mplug_docowl.document.resources import Resources
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import FileRef, Progress, Request, Turn
from mplug_docowl.tasks.service import serve
from tests.support import drawing
from tests.support.scripted import ScriptedModel, run, text_of

COLOURS = ["red", "blue", "green", "pink", "grey"]
SCHEMA = {"properties": {f"{x}_part": {"enum": COLOURS} for x in COLOURS}}
SCRIPT = {f"the {x} part": x for x in COLOURS}
FILES = {"a.pdf": [["Some parts"]]}


class SlowModel(ScriptedModel):
    """It notes how many prompts it held as each one came."""

    def __init__(self, script, **profile):
        super().__init__(script, **profile)
        self.held, self.num_running = [], 0

    async def generate(self, generation, render, emit):
        self.num_running += 1
        self.held.append(self.num_running)
        try:
            await self.wait(generation)
            return await super().generate(generation, render, emit)
        finally:
            self.num_running -= 1

    async def wait(self, generation):
        await asyncio.sleep(0.2)


@pytest.mark.parametrize(("caches", "most"), [(True, 3), (False, 1)])
def test_fields_are_asked_together_once_the_model_has_their_page(caches, most):
    model = SlowModel(SCRIPT, caches_pictures=caches)
    done, _ = run(model, FILES, kind="extract", schema=SCHEMA, options={"max_batch": 3})
    assert list(done.extraction.data.items()) == [(f"{x}_part", x) for x in COLOURS]
    assert (model.held[:2], max(model.held)) == ([1, 1], most)
    assert done.usage.prompt_tokens == 100 * len(COLOURS)


def test_one_fields_failure_is_the_requests_and_stops_the_others():
    model = SlowModel(SCRIPT | {"the blue part": DocOwlError("out_of_memory", "no room")})
    with pytest.raises(DocOwlError, match="no room"):
        run(model, FILES, kind="extract", schema=SCHEMA, options={"max_batch": 2})
    assert model.num_running == 0
    assert not any("the grey part" in text_of(prompt) for prompt in model.prompts)


def test_a_folders_later_files_go_on_beside_a_slow_one_and_keep_their_order(
    tmp_path, cache_dir, capsys
):
    class Model(SlowModel):
        last_is_asked = asyncio.Event()

        async def wait(self, generation):
            if "grey goods" in text_of(generation):
                self.last_is_asked.set()
            if "red goods" in text_of(generation):
                await asyncio.wait_for(self.last_is_asked.wait(), 60)

    for number, colour in enumerate(COLOURS):
        pdf = drawing.text_pdf([["A receipt from the corner shop", f"for some {colour} goods"]])
        (tmp_path / f"{number}.pdf").write_bytes(pdf)
    (schema := tmp_path / ".json").write_text(json.dumps({"properties": {"x": {"enum": COLOURS}}}))
    flags = ["--schema", schema, "--ocr", "never", "--cache-dir", cache_dir]
    flags += ["--reader-model", "none"]
    model = Model({f"{x} goods": x for x in COLOURS})
    with patch("mplug_docowl.tasks.session.create_model", return_value=model):
        assert main(list(map(str, ["extract", tmp_path, *flags]))) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row["data"]["x"] for row in rows] == COLOURS


def test_a_request_that_joins_anothers_reading_hears_how_far_it_is(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(drawing.text_pdf([[f"Part {n}"] for n in range(40)]))
    request = Request("ask", (Turn("user", (FileRef("id", "sha", "a.pdf"), "What is it?")),))
    resources = Resources(Options(disk_cache_mb=0, reader_model="none"))
    model, heard = ScriptedModel({"": "Nothing"}), ([], [])

    async def work():
        await asyncio.gather(
            *(serve(request, model, resources, lambda _: path, own.append) for own in heard)
        )
        await resources.rest()

    asyncio.run(work())
    last = Progress("indexing", 40, 40, unit="page")
    assert [last in own for own in heard] == [True, True]
