"""DocOwl behind a real server."""

import pytest

from tests.support.api_calls import about, error_of
from tests.support.commands import FAST_SERVER
from tests.support.paths import CHART, HANDBOOK, INVOICE

pytestmark = pytest.mark.usefixtures("no_gradients")


def test_tasks_use_the_trained_prompts_and_no_page_text(start, docowl15, docowl2):
    models = "--model", docowl15, "--model", docowl2, "--reader-model", "none"
    server = start("serve", *FAST_SERVER, *models)
    prompts = {
        ("answer", "Total?", ""): "Total?",
        ("explain", "Why?", ""): "Why? Answer the question with detailed explanation.",
        ("text", "", ""): "Recognize text in the image.",
        ("markdown", "", ""): "Convert the picture to Markdown syntax.",
        ("find", "Tax", ""): "Predict the bounding box of the text <ocr> Tax </ocr>",
        (
            "region",
            "",
            "0,0,1,0.25",
        ): "Identify the text within the bounding box <bbox>0,0,999,250</bbox>",
    }
    for (task, question, region), prompt in prompts.items():
        file, page = (HANDBOOK, "2") if task in ("answer", "explain") else (INVOICE, "1")  # no OCR
        asked = server.ask(
            file, question, task=task, region=region, pages=page, max_tokens=8
        ).json()
        said = server.openai.chat.completions.create(
            model="owl15", messages=about(file, prompt), max_tokens=8, extra_body={"pages": page}
        )
        assert asked["answer"] == said.choices[0].message.content.removesuffix(".")
        assert asked["usage"]["prompt_tokens"] == said.usage.prompt_tokens

    together = server.ask(HANDBOOK, "How long is the warranty?", model="owl2", max_tokens=4).json()
    assert len(together["pages_read"]) == 4
    assert 5 in together["pages_read"]
    two = server.http.post(
        "/v1/chat/completions", json={"messages": about(CHART, "a") + about(INVOICE, "b")}
    )
    assert error_of(two)[:2] == (413, "limit_exceeded")
