"""The default model on the tuned path, as a newcomer meets it."""

import base64
import json
import re
import subprocess
import sys

import pytest
from huggingface_hub import constants
from playwright.sync_api import expect

from mplug_docowl import DocumentQA
from mplug_docowl.config import DEFAULT_MODEL
from tests.support import drawing
from tests.support.browser import visiting
from tests.support.faults import FLEX, NESTED_TENSOR, faults
from tests.support.marks import needs_shared
from tests.support.paths import HANDBOOK, INVOICE, ROOT, SHARED
from tests.support.servers import Server
from tests.support.site import wait_for_page

pytestmark = pytest.mark.real_model

CONTRACT = SHARED / "evalset/pages/lldj0224_2.png"
APP = {"program": (sys.executable, "app.py")}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("real"), "", **APP) as server:
        yield server


@pytest.mark.parametrize(
    ("title", "where", "expected"),
    [
        ("Look something up", ".reply .text", ["24 months"]),
        ("Calculate", ".reply.sure .working", ["(25,800 - 24,000) / 24,000 = 7.5%"]),
        ("Get line items", "td.amount:last-child", ["248.00 $", "114.00 $", "222.00 $"]),
        ("Ask what is not there", ".reply.none", [re.compile("The document does not say")]),
        ("Ask several files", ".reply td a", ["$415.80", "$630.72"]),
    ],
)
def test_each_example_of_the_page(server, browser, title, where, expected):
    with visiting(browser, wait_for_page(server).url) as visitor:
        visitor.page.get_by_role("button", name=title).click()
        expect(visitor.page.locator(where)).to_have_text(expected, timeout=400_000)


def test_the_right_page_of_a_pdf(server):
    result = server.ask(HANDBOOK, "How long is the warranty?").json()
    assert "24 months" in result["answer"]
    assert (result["pages_read"][0], result["evidence"][0]["page"]) == (5, 5)


def test_extraction(server):
    fields = {
        "invoice_number": {"type": "string"},
        "total_due": {"type": "number"},
        "date": {"type": "string", "format": "date"},
        "passport_number": {"type": "string"},
    }
    form = {"schema": json.dumps({"properties": fields})}
    result = server.http.post("/v1/extract", files={"file": INVOICE.read_bytes()}, data=form).json()
    assert result["data"] == dict(zip(fields, ["70315", 630.72, "2026-03-14", None], strict=True))
    assert "630.72" in result["fields"]["/total_due"]["evidence"][0]["text"]


def chatted(server, path, question):
    """A chat goes to the vision model, which a question about plain print does not load."""
    url = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
    messages = [{"role": "user", "content": content}]
    reply = server.openai.chat.completions.create(
        model=DEFAULT_MODEL, messages=messages, temperature=0, max_tokens=40
    )
    return reply.choices[0].message.content


def test_the_vision_model_reads_an_invoice_in_int8(server):
    assert "70315" in chatted(server, INVOICE, "What is the invoice number?")
    assert server.workers[0]["int8"]


@pytest.mark.parametrize("name", ["README.md", "docs/api.md", "docs/collections.md"])
def test_the_examples_in_the_docs(server, name, monkeypatch, tmp_path):
    (tmp_path / "docowl").symlink_to(server.cache)  # with its prepared weights
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)
    examples = [
        (kind, code) for kind, code in blocks if kind == "python" or code.startswith("curl")
    ]
    assert examples
    for kind, code in examples:
        code = code.replace("http://127.0.0.1:7860", server.url).replace("curl ", "curl --fail ")
        command = ["bash", "-ec"] if kind == "sh" else [sys.executable, "-c"]
        output = subprocess.check_output([*command, code], cwd=ROOT, text=True)
        assert re.search("630.72|70315|24 months", output), code


@needs_shared
def test_the_contract_number_with_flex_attention_working_and_broken(server, start):
    env = faults(imports={FLEX: NESTED_TENSOR})
    broken = start("", "--no-ui", "--cache-dir", server.cache, "--disk-cache-mb", 0, env=env, **APP)
    for each, attention in ((server, "sdpa"), (broken, "eager")):
        assert each.ask(CONTRACT, "What is the contract number?").json()["answer"] == "AD05-892-587"
        assert "AD05-892-587" in chatted(each, CONTRACT, "What is the contract number?")
        assert each.workers[0]["attention"] == attention


@needs_shared
@pytest.mark.parametrize(
    "name",
    re.findall(
        r"`(\w+\.\w+)`(?=[,` |\w.]* \| )",
        (SHARED / "inputs/EXPECTED.md").read_text().split("must give")[0],
    )
    if SHARED.is_dir()
    else [],
)
def test_the_shared_awkward_files(server, name):
    for question, wanted in (
        ("What is the invoice number?", "48213"),
        ("What is the total?", "1274.50"),
    ):
        result = server.ask(SHARED / "inputs" / name, question).json()
        assert re.sub("[$, ]", "", result["answer"]) == wanted
        assert result["evidence"][0]["page"] == (2 if name == "fax_g4.tif" else 1)


def test_smolvlm_through_transformers(tmp_path):
    drawing.picture(drawing.invoice()).crop((0, 50, 900, 250)).save(tmp_path / "strip.png")
    model = "HuggingFaceTB/SmolVLM-256M-Instruct"
    with DocumentQA(model, backend="transformers", reader_model="none", cache_dir=tmp_path) as qa:
        assert "70315" in qa.ask(tmp_path / "strip.png", "What is the invoice number?").answer
