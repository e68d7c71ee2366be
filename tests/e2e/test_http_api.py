"""The public API, through real sockets and the official client."""

import base64
import io
import json
import re
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from typing import Literal

import openai
import pydantic
import pytest
from PIL import Image

from tests.support import drawing
from tests.support.api_calls import HELLO, about, error_of, sse_events, streamed
from tests.support.commands import FAST_SERVER
from tests.support.paths import CHART, HANDBOOK, INVOICE
from tests.support.servers import Server, free_port
from tests.support.waiting import wait_for

PICTURE_PORT = free_port()


@pytest.fixture(scope="module")
def server(tiny, tmp_path_factory, prepared_weights):
    limits = ("--max-body-mb", 2, "--max-pixels", 4_000_000, "--max-pages", 20, "--max-images", 3)
    allowed = ("--allow-url-host", f"127.0.0.1:{PICTURE_PORT}")
    with Server(
        tmp_path_factory.mktemp("api"),
        "serve",
        *FAST_SERVER,
        "--model",
        tiny,
        *limits,
        *allowed,
        weights=prepared_weights,
    ) as server:
        yield server
    assert "Traceback" not in server.log


def chat(server, messages=HELLO, **options):
    options = {"model": "tiny", "max_tokens": 30} | options
    return server.openai.chat.completions.create(messages=messages, **options)


def post_chat(server, **body):
    return server.http.post(
        "/v1/chat/completions",
        content=json.dumps({"messages": HELLO} | body),
        headers={"content-type": "application/json"},
    )


def test_models(server, tiny):
    assert [model.id for model in server.openai.models.list()] == [str(tiny)]
    assert server.openai.models.retrieve("tiny").id == str(tiny)
    with pytest.raises(openai.NotFoundError, match="no model is named"):
        chat(server, model="HuggingFaceTB/SmolVLM-256M-Instruct")


def test_streamed_equals_whole_over_several_pictures_and_turns(server):
    first = about(INVOICE, "One?")
    earlier = chat(server, first).choices[0].message
    messages = [
        {"role": "developer", "content": "Be brief."},
        *first,
        earlier,
        *about(CHART, "Two?"),
    ]
    whole = chat(server, messages)
    chunks = list(chat(server, messages, stream=True, stream_options={"include_usage": True}))
    assert (
        "".join(c.choices[0].delta.content or "" for c in chunks[:-1])
        == whole.choices[0].message.content
    )
    assert chunks[-2].choices[0].finish_reason == whole.choices[0].finish_reason == "length"
    assert chunks[-1].usage.completion_tokens == 30
    assert chunks[-1].usage.prompt_tokens_details.cached_tokens > 0.8 * whole.usage.prompt_tokens
    assert len(whole.pages_read) == 2


def test_a_picture_after_its_question_is_cached_too(server):
    (message,) = about(CHART, "Which?")
    expected = chat(server, [message])
    turned = chat(server, [message | {"content": message["content"][::-1]}])
    assert turned.choices[0].message.content == expected.choices[0].message.content
    assert turned.usage.prompt_tokens_details.cached_tokens > 16


def test_seed_temperature_top_p_and_stop(server):
    text = streamed(server, seed=1)
    assert streamed(server, seed=1) == text != streamed(server, seed=2)
    assert streamed(server, top_p=0, max_tokens=30) == streamed(
        server, temperature=0, max_tokens=30
    )
    stop = text[20:23]
    assert streamed(server, seed=1, stop=[stop]) == text.partition(stop)[0].strip()


def test_logprobs(server):
    tokens = chat(server, logprobs=True, top_logprobs=3).choices[0].logprobs.content
    assert len(tokens) == 30
    for token in tokens:
        best, second, _ = token.top_logprobs
        assert (best.bytes, best.logprob) == (token.bytes, token.logprob)
        assert second.logprob <= best.logprob <= 0


def test_parse(server):
    class Item(pydantic.BaseModel):
        size: Literal["small", "large"]
        count: int = pydantic.Field(ge=0, le=99)

    class Order(pydantic.BaseModel):
        paid: bool
        note: str | None = pydantic.Field(max_length=8)
        items: list[Item] = pydantic.Field(max_length=2)

    reply = server.openai.chat.completions.parse(
        model="tiny", messages=HELLO, response_format=Order
    )
    assert isinstance(reply.choices[0].message.parsed, Order)


def test_a_file_is_uploaded_once_and_asked_many_times(server):
    upload = server.openai.files.create(file=HANDBOOK, purpose="user_data")
    assert (upload.filename, upload.pages) == ("handbook.pdf", 6)
    assert upload.id in [file.id for file in server.openai.files.list()]
    assert server.openai.files.content(upload.id).content == HANDBOOK.read_bytes()
    page = Image.open(io.BytesIO(server.http.get(f"/v1/files/{upload.id}/pages/6").content))
    assert page.width / page.height == pytest.approx(8.5 / 11, abs=0.01)

    parts = [
        {"type": "file", "file": {"file_id": upload.id}},
        {"type": "text", "text": "Warranty?"},
    ]
    assert 5 in chat(server, [{"role": "user", "content": parts}]).pages_read[upload.id]
    form = {"file_id": upload.id, "question": "What is on page 2?", "max_tokens": 4}
    assert server.http.post("/v1/ask", data=form).json()["pages_ranked"][:2] == [3, 2]
    narrowed = server.http.post("/v1/ask", data=form | {"pages": "5-"}).json()
    assert sorted(narrowed["pages_ranked"]) == [5, 6]

    assert server.openai.files.delete(upload.id).deleted
    assert error_of(server.http.post("/v1/ask", data=form))[:2] == (404, "file_not_found")
    assert not list(server.cache.rglob(f"{upload.id}*"))


def test_uploads_expire(server):
    expiry = {"anchor": "created_at", "seconds": 1}
    upload = server.openai.files.create(file=CHART, purpose="vision", expires_after=expiry)
    assert wait_for(lambda: server.http.get(f"/v1/files/{upload.id}").status_code == 404, 10)


def test_a_prepared_file_is_already_read(server):
    image = io.BytesIO()
    Image.open(CHART).rotate(1).save(image, "PNG")
    upload = server.openai.files.create(file=("new.png", image.getvalue()), purpose="vision")
    assert server.http.post(f"/v1/files/{upload.id}/prepare").status_code == 204
    form = {"file_id": upload.id, "question": "What?", "max_tokens": 1}
    assert server.http.post("/v1/ask", data=form).json()["usage"]["cached_tokens"] > 16


def test_ask_streams_progress_tokens_and_a_result(server):
    events = sse_events(server.ask(INVOICE, "Describe it.", stream=True, max_tokens=20))
    assert events[0][0] == "progress"
    assert events[-1][0] == "result"
    result = events[-1][1]
    pieces = [event["text"] for name, event in events if name == "token"]
    assert len(pieces) > 5
    assert (
        "".join(pieces)
        == result["answer"]
        == server.ask(INVOICE, "Describe it.", max_tokens=20).json()["answer"]
    )
    assert (result["found"], result["basis"], result["pages_read"]) == (False, "model", [1])
    assert [place["text"] for place in result["evidence"]] == [""]  # the picture, and no words


def test_find_gives_the_box(server):
    (place,) = server.ask(HANDBOOK, "part F-118", task="find").json()["evidence"]
    assert (place["page"], place["text"]) == (6, "Limescale filter: part F-118")
    assert place["box"] == pytest.approx([72 / 612, 0.14, 0.345, 0.157], abs=0.01)


def test_no_page_is_dropped_from_a_transcription(server):
    assert server.ask(HANDBOOK, "", task="text", max_tokens=2).json()["pages_read"] == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]


def test_extract_gives_null_rather_than_an_invention(server):
    properties = {
        "colour": {"type": "string"},
        "part": {"properties": {"kind": {"enum": ["filter"]}}},
    }
    form = {"schema": json.dumps({"type": "object", "properties": properties}), "pages": "6"}
    result = server.http.post(
        "/v1/extract", files={"file": HANDBOOK.read_bytes()}, data=form
    ).json()
    assert result["data"] == {"colour": None, "part": {"kind": "filter"}}
    (place,) = result["fields"]["/part/kind"]["evidence"]
    assert place["text"] == "Limescale filter: part F-118"
    assert list(result["fields"]) == ["/colour", "/part/kind"]


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {}


def as_format(schema):
    return {
        "response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
    }


def with_url(url):
    return {
        "messages": [
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        ]
    }


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "status", "code", "words"),
    [
        ({"tools": [{"type": "function"}]}, 400, "unsupported_option", "tools: not supported"),
        ({"n": 2}, 400, "invalid_request", "n: "),
        ({"temperature": float("nan")}, 400, "invalid_request", "temperature"),
        (
            {"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]},
            400,
            "invalid_request",
            "input_audio",
        ),
        ({"messages": [{"role": "user", "content": "\ud800"}]}, 400, "invalid_request", "nicode"),
        (
            {"messages": [{"role": "user", "content": "x" * 5000}]},
            400,
            "context_length_exceeded",
            "holds 4096",
        ),
        ({"max_tokens": 9000}, 413, "limit_exceeded", "8,192 (--max-tokens)"),
        ({"messages": about(CHART, "?") * 4}, 413, "limit_exceeded", "--max-images"),
        ({"messages": about(b"\0\1\2", "?")}, 400, "unreadable_file", "is not a PDF"),
        (with_url(f"file://{CHART}"), 400, "invalid_request", "paths are never opened"),
        (with_url(str(CHART)), 400, "invalid_request", "paths are never opened"),
        (with_url("http://127.0.0.1:9/a.png"), 403, "forbidden", "--allow-url-host"),
        (as_format(nested(60)), 413, "limit_exceeded", "--max-schema-depth"),
        (as_format({"type": "wrong"}), 400, "invalid_schema", "wrong"),
        (as_format({"$ref": "http://127.0.0.1:9/s"}), 400, "invalid_schema", "cannot be used"),
    ],
)
def test_refusals_name_the_cause(server, body, status, code, words, stream):
    refusal = error_of(post_chat(server, **body, stream=stream))
    assert refusal[:2] == (status, code)
    assert words in refusal[2]


def test_limits_on_files(server, tmp_path):
    huge, long = tmp_path / "huge.png", tmp_path / "long.pdf"
    Image.new("1", (30_000, 30_000)).save(huge)
    long.write_bytes(drawing.text_pdf([["Page"]] * 21))
    assert "30000 x 30000 pixels; the limit is 4,000,000" in error_of(server.ask(huge))[2]
    assert "21 pages; the limit is 20" in error_of(server.ask(long))[2]
    assert "pages 1-6" in error_of(server.ask(HANDBOOK, pages="7"))[2]
    assert error_of(server.ask(CHART, colour="red"))[1] == "unsupported_option"
    assert error_of(server.ask(CHART, question=["a", "b"]))[1] == "invalid_request"
    unannounced = iter([b'{"a": "', b"x" * (3 << 20), b'"}'])
    reply = server.http.post(
        "/v1/chat/completions", content=unannounced, headers={"content-type": "application/json"}
    )
    assert error_of(reply)[:2] == (413, "limit_exceeded")


def test_an_allowed_host_is_fetched_but_its_redirects_are_not(server):
    handler = partial(SimpleHTTPRequestHandler, directory=CHART.parents[1])
    with HTTPServer(("127.0.0.1", PICTURE_PORT), handler) as pictures:
        threading.Thread(target=pictures.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{PICTURE_PORT}/examples"
        assert post_chat(server, max_tokens=1, **with_url(f"{base}/chart.png")).is_success
        assert "301" in error_of(post_chat(server, **with_url(base)))[2]
        pictures.shutdown()


def test_worker_generate_stream(server):
    prompt = "USER: <image>\nWhat? ASSISTANT:"
    body = {"prompt": prompt, "images": [base64.b64encode(CHART.read_bytes()).decode()]}
    reply = server.http.post(
        "/worker_generate_stream", json=body | {"temperature": 0, "max_new_tokens": 30}
    )
    frames = [json.loads(frame) for frame in reply.content.split(b"\0")[:-1]]
    assert all(frames[-1]["text"].startswith(frame["text"]) for frame in frames)
    assert (
        frames[-1]["text"]
        == prompt + chat(server, about(CHART, "What?")).choices[0].message.content
    )
    assert frames[-1]["finish_reason"] == "length"
    refusal = json.loads(
        server.http.post("/worker_generate_stream", json={"prompt": prompt}).content[:-1]
    )
    assert refusal == {"text": "the prompt has 1 image markers for 0 images", "error_code": 40001}


def test_a_deadline_stops_the_work(server):
    body = {"messages": HELLO, "max_tokens": 4000, "temperature": 2, "top_p": 0.8}
    reply = server.http.post(
        "/v1/chat/completions", json=body, headers={"x-request-timeout": "0.05"}
    )
    assert error_of(reply)[:2] == (408, "deadline_exceeded")


def test_ids_logs_and_metrics(server):
    secret = f"secret-{time.time()}"
    form = {"question": secret, "max_tokens": 2}
    files = {"file": (f"{secret}.png", CHART.read_bytes())}
    reply = server.http.post("/v1/ask", data=form, files=files, headers={"x-request-id": "mine-1"})
    assert reply.headers["x-request-id"] == "mine-1"
    assert (
        server.http.post("/v1/ask", data=form, files={"file": (secret, b"\0\1")}).status_code == 400
    )
    line = wait_for(lambda: [x for x in server.log.splitlines() if "mine-1" in x])[0]
    assert json.loads(line).items() >= {"route": "/v1/ask", "status": 200}.items()
    assert secret not in server.log
    metrics = server.http.get("/metrics").text
    assert 'docowl_requests_total{code="unreadable_file",kind="ask"}' in metrics
    for name in ("queue_length", "request_seconds", "tokens_total", "engine_restarts", "fallbacks"):
        assert f"\ndocowl_{name}" in metrics


def test_no_generated_input_gets_a_server_error(server, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--checks=not_a_server_error", "--max-examples=25", "--seed=1", "--no-color"]
    command += ["--phases=coverage,fuzzing", "--request-timeout=60", "--suppress-health-check=all"]
    # Registration would make the server call whatever address was generated.
    command += ["--exclude-path=/register_worker"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"\d{3,} generated", result.stdout)
