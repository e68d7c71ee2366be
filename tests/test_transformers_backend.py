"""Models that we have no code for."""

import json
import os
import shutil
import signal

import pytest
import torch
import transformers
from PIL import Image

from benchmarks import checkpoints
from benchmarks.servers import about
from tests.helpers import CHART, FLEX, NESTED_TENSOR, QUICK, error_of, faults, streamed


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "llava"
    vocabulary = checkpoints.byte_tokenizer(folder, "LlavaProcessor")
    torch.manual_seed(0)
    text = {"model_type": "qwen2", "vocab_size": len(vocabulary), "initializer_range": 0.3}
    text |= {"num_key_value_heads": 2, "eos_token_id": vocabulary["<end_of_utterance>"]}
    config = transformers.LlavaConfig(
        vision_config=checkpoints.TINY_VISION | {"image_size": 32, "patch_size": 8},
        text_config=checkpoints.TINY_TEXT | text,
        image_token_index=vocabulary["<image>"],
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32),
        transformers.AutoTokenizer.from_pretrained(folder),
        patch_size=8,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=(folder / "chat_template.jinja").read_text(),
    ).save_pretrained(folder)
    return folder


def test_another_family_survives_broken_imports_and_a_crash(start, llava):
    processor = transformers.AutoProcessor.from_pretrained(llava)
    prompt = "<|im_start|>User: <image>What?<end_of_utterance>\nAssistant:"
    inputs = processor(text=prompt, images=Image.open(CHART), return_tensors="pt")
    model = transformers.AutoModelForImageTextToText.from_pretrained(llava)
    ids = model.generate(**inputs, max_new_tokens=60, do_sample=False)
    expected = processor.decode(ids[0, inputs["input_ids"].shape[1] :]).strip()

    broken = faults("slow", dict.fromkeys((FLEX, "torch._dynamo"), NESTED_TENSOR))
    server = start("serve", "--no-ui", "--model", llava, env=broken)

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
    server = start("serve", *QUICK, "--model", folder)
    status, _, message = error_of(server.ask(CHART))
    assert status == 503
    assert "custom code" in message
    assert server.workers[0]["state"] == "failed"
    assert not (tmp_path / "ran").exists()
