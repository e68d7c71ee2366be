"""A real server runs models that we have no code for."""

import json
import os
import shutil
import signal

import transformers
from PIL import Image

from tests.support import drawing
from tests.support.api_calls import about, error_of, streamed
from tests.support.commands import FAST_SERVER
from tests.support.faults import FLEX, NESTED_TENSOR, faults
from tests.support.paths import CHART


def test_it_gets_what_a_native_model_gets(start, qwen, llava):
    models = "--model", qwen, "--model", llava, "--reader-model", "none"
    server = start("serve", *FAST_SERVER, *models)
    upload = server.openai.files.create(file=("a.pdf", drawing.invoice()), purpose="vision")
    assert server.http.post(f"/v1/files/{upload.id}/prepare").status_code == 204

    def usage(**form):
        form |= {"file_id": upload.id, "question": "Is it red?", "max_tokens": 1}
        return server.http.post("/v1/ask", data=form).raise_for_status().json()["usage"]

    auto = usage()
    assert auto["cached_tokens"] > 0.9 * auto["prompt_tokens"]
    low, high = (usage(detail=detail)["prompt_tokens"] for detail in ("low", "high"))
    assert low + 1000 < auto["prompt_tokens"] < high - 300
    assert server.workers[0]["degraded"] == []

    # This one scales every picture to 16 tokens, so only the page's text can lengthen its prompt.
    lengths = [
        usage(model="llava", detail=x)["prompt_tokens"] for x in ("original", "auto", "high")
    ]
    assert lengths[0] + 200 < lengths[1] == lengths[2]
    assert server.workers[1]["degraded"] == [
        "this model has no `detail: high`; using `auto` in its place"
    ]


def test_another_family_survives_broken_imports_and_a_crash(start, llava):
    processor = transformers.AutoProcessor.from_pretrained(llava)
    prompt = "<|im_start|>User: <image>What?<end_of_utterance>\nAssistant:"
    inputs = processor(text=prompt, images=Image.open(CHART), return_tensors="pt")
    model = transformers.AutoModelForImageTextToText.from_pretrained(llava)
    ids = model.generate(**inputs, max_new_tokens=60, do_sample=False)
    expected = processor.decode(ids[0, inputs["input_ids"].shape[1] :]).strip()

    broken = faults("slow", dict.fromkeys((FLEX, "torch._dynamo"), NESTED_TENSOR))
    server = start("serve", "--no-ui", "--exact", "--model", llava, env=broken)

    def crash():
        os.kill(server.workers[0]["engine_pid"], signal.SIGKILL)

    options = {"model": "llava", "temperature": 0, "max_tokens": 60}
    assert streamed(server, crash, about(CHART, "What?"), **options) == expected
    assert (
        server.workers[0].items()
        >= {"family": "transformers", "attention": "eager", "restarts": 1}.items()
    )
    assert streamed(server, messages=about(CHART, "A typed <image> is text."), **options)
    schema = {"type": "json_schema", "json_schema": {"schema": {"enum": ["yes"]}}}
    assert streamed(server, response_format=schema, **options) == '"yes"'


def test_a_model_that_needs_its_own_code_says_why_it_cannot_load(start, llava, tmp_path):
    folder = shutil.copytree(llava, tmp_path / "custom")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    server = start("serve", *FAST_SERVER, "--model", folder)
    status, _, message = error_of(server.ask(CHART))
    assert status == 503
    assert "custom code" in message
    assert server.workers[0]["state"] == "failed"
    assert not (tmp_path / "ran").exists()
