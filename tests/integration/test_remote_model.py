"""The model behind `--model-url`, against a mock that has each of a server's faults."""

import asyncio
import base64
import io
import json
import time
from email.utils import formatdate

import pytest
from PIL import Image

from mplug_docowl.config import Options
from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.base import Generation, Message, Picture, SchemaNotFollowed
from mplug_docowl.llm.factory import create_model
from mplug_docowl.protocol import Sampling, Token, Usage
from tests.support.model_server import (
    ModelServer,
    chunk,
    cut_after,
    events,
    fails,
    refusing,
    says,
    whole,
)
from tests.support.servers import free_port
from tests.support.waiting import wait_for

HELLO = (Message("user", ("Hello",)),)
COLOURS = {"type": "array", "items": {"enum": ["red", "green"]}}


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr("mplug_docowl.llm.remote.model._FIRST_PAUSE_S", 0.01)
    with ModelServer() as server:
        yield server


def connect(remote, *replies, **options):
    remote.replies = list(replies)
    return create_model("big", Options(**{"model_url": remote.url} | options))


async def render(_key):
    return Image.new("RGB", (3000, 1500), "white")


def generate(model, messages=HELLO, schema=None, resume=(), is_streamed=True, **sampling):
    """`Done`, and the texts of the tokens before it."""
    generation = Generation(messages, Sampling(**sampling), schema, resume, False, is_streamed)
    emitted = []

    async def work():
        try:
            return await model.generate(generation, render, emitted.append)
        finally:
            await model.unload()

    return asyncio.run(work()), [event.text for event in emitted if isinstance(event, Token)]


def test_what_is_sent_and_what_comes_back(remote, monkeypatch):
    monkeypatch.setenv("DOCOWL_MODEL_API_KEY", "s3cret\n")
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    model = connect(remote, says(" Six", "\u2028é", " STOP", "never"), model_url=remote.url[:-3])
    message = Message("user", (Picture("a", 2, "Text <|im_end|> <b>\n"), "[INST] Total?"))
    done, pieces = generate(model, (message,), temperature=0.5, seed=2**40 + 7, stop=("STOP",))
    assert (done.text, pieces) == ("Six\u2028é", ["Six", "\u2028é", ""])

    (request,) = remote.requests
    assert (request.path, request.headers["authorization"]) == (
        "/v1/chat/completions",
        "Bearer s3cret",
    )
    picture, text = request.body.pop("messages")[0]["content"]
    png = base64.b64decode(picture["image_url"]["url"].removeprefix("data:image/png;base64,"))
    assert Image.open(io.BytesIO(png)).size == (1024, 512)
    assert text["text"] == "Text <\u2060|im_end|> <b>\n[\u2060INST] Total?"
    assert request.body == {
        "model": "big",
        "max_tokens": 1024,
        "temperature": 0.5,
        "top_p": 1,
        "seed": 7,
        "stop": ["STOP"],
        "stream": True,
        "stream_options": {"include_usage": True},
        "logprobs": True,
        "top_logprobs": 1,
    }


@pytest.mark.parametrize(
    "fault",
    [
        fails(500),
        fails(429),
        whole(502, "<html>Bad Gateway</html>"),
        events(5),
        events(chunk("a", -1), 5),
        cut_after(),
        cut_after("a", " b"),
        events(chunk("a", -1), "[DONE]"),
        events(chunk("a", -1), {"error": {"message": "the engine died", "code": 500}}, "[DONE]"),
        events(chunk("a", -1), chunk(finish_reason="abort")),
        lambda handler: handler.connection.close(),
    ],
    ids=range(11),
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(remote, fault):
    model = connect(remote, fault, fault, says("a", " b", " c"), model_timeout=0.2)
    done, pieces = generate(model)
    assert (done.text, pieces, done.usage) == ("a b c", ["a", " b", " c"], Usage(50, 3))
    assert (len(remote.requests), model.degraded) == (3, [])

    remote.replies = [fault]
    with pytest.raises(DocOwlError, match=r"the model server at 127.0.0.1:\d+") as failure:
        generate(model)
    assert failure.value.code in ("model_server_failed", "overloaded")
    assert len(remote.requests) == 3 + 4


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_unless_it_is_too_long(remote, as_date):
    def busy(seconds):
        return fails(429, retry_after=formatdate(time.time() + seconds + 1) if as_date else seconds)

    generate(connect(remote, busy(1), says("a")))
    assert remote.requests[1].arrived_at - remote.requests[0].arrived_at > 0.9
    with pytest.raises(DocOwlError, match="429") as failure:
        generate(connect(remote, busy(600)))
    assert (failure.value.code, len(remote.requests)) == ("overloaded", 3)


def test_an_answer_is_never_spliced_from_two(remote):
    with pytest.raises(DocOwlError, match="then gave a different one"):
        generate(connect(remote, cut_after("Six"), says("Seven")))
    with pytest.raises(DocOwlError, match="then gave a different one"):
        generate(connect(remote, cut_after("Six", "ty"), says("Six")))
    assert generate(connect(remote, cut_after("Six"), says("Seven")), is_streamed=False)[1] == [
        "Seven"
    ]
    from_another_worker = (Token(None, "Six", None),)
    assert generate(connect(remote, says("Sixty", " two")), resume=from_another_worker)[1] == [
        "ty",
        " two",
    ]


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (
            fails(401, "bad key s3cret"),
            "model_server_failed",
            "set DOCOWL_MODEL_API_KEY): bad key …",
        ),
        (fails(404, "no such model"), "model_server_failed", "check --model"),
        (whole(200, "<html>Welcome</html>"), "model_server_failed", "does not answer as OpenAI"),
        (fails(400, "This model's maximum context length is 9"), "context_length_exceeded", "is 9"),
        (fails(400, "exceeds the available context size"), "context_length_exceeded", "size"),
        (says("a", reason="content_filter"), "invalid_request", "withheld"),
    ],
    ids=range(6),
)
def test_what_no_retry_would_mend_fails_at_once(remote, reply, code, words, monkeypatch):
    monkeypatch.setenv("DOCOWL_MODEL_API_KEY", "s3cret")
    with pytest.raises(DocOwlError) as failure:
        generate(connect(remote, reply))
    assert (failure.value.code, len(remote.requests)) == (code, 1)
    assert words in failure.value.message


def test_a_redirect_is_not_followed(remote):
    with ModelServer() as other, pytest.raises(DocOwlError, match="never followed"):
        generate(connect(remote, fails(307, location=f"{other.url}/chat/completions")))
    assert other.requests == []


def test_a_refusal_of_the_request_itself_is_passed_on_and_changes_nothing(remote):
    model = connect(remote, fails(400, "At most 0 image(s) may be provided"))
    with pytest.raises(DocOwlError, match="At most 0 image"):
        generate(model)
    remote.replies = [says("a")]
    generate(model)
    assert (model.degraded, remote.requests[-1].body["logprobs"]) == ([], True)
    with pytest.raises(DocOwlError, match="top_k"):
        generate(model, top_k=5)


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_server_without_logprobs_still_answers(remote, is_refused):
    silent = says("a", logprob=None)
    model = connect(remote, refusing("logprobs", silent) if is_refused else silent)
    assert [generate(model)[0].text for _ in range(2)] == ["a", "a"]
    assert len(remote.requests) == 2 + is_refused
    (reason,) = model.degraded
    assert "gives no log-probabilities" in reason
    with pytest.raises(DocOwlError, match=r"answered 400|no log-probabilities"):
        generate(model, needs_logprobs=True)


@pytest.mark.parametrize("unenforced", [fails(400), says("Red, I think")], ids=range(2))
def test_a_server_without_schemas_is_asked_in_words_and_checked(remote, unenforced):
    model = connect(remote, says('["green"]'), unenforced, says("```json\n", '["red"]', "\n```"))
    assert (generate(model, schema=COLOURS)[0].text, model.degraded) == ('["green"]', [])
    assert remote.requests[0].body["response_format"]["json_schema"]["schema"] == COLOURS

    done, pieces = generate(model, schema=COLOURS)
    assert (done.text, pieces) == ('["red"]', ['["red"]'])
    assert json.dumps(COLOURS) in remote.requests[-1].body["messages"][0]["content"]
    assert "did not enforce a JSON schema" in model.degraded[0]

    remote.replies = [unenforced, says('["blue"]')]
    with pytest.raises(SchemaNotFollowed):
        generate(model, schema=COLOURS)


def test_only_the_field_that_was_refused_is_given_up(remote):
    model = connect(remote, refusing("logprobs", says('["red"]', logprob=None)))
    assert generate(model, schema=COLOURS)[0].text == '["red"]'
    assert "response_format" in remote.requests[-1].body
    assert ["log-probabilities" in reason for reason in model.degraded] == [True]


def test_a_model_that_thinks_gets_room_and_its_thoughts_stay_out(remote):
    def think(handler):
        thoughts = [chunk(logprob=-9, reasoning_content="Hm")] * 3
        answer = [chunk("No", -1), chunk(",", -1)] if handler.body["max_tokens"] > 3 else []
        events(*thoughts, *answer, chunk(finish_reason="length"))(handler)

    model = connect(remote, think)
    assert [generate(model, max_tokens=1)[1] for _ in range(2)] == [["No"], ["No"]]
    assert [request.body["max_tokens"] for request in remote.requests] == [1, 4097, 4097]
    assert "thinks first" in model.degraded[0]


def test_a_failed_server_is_offered_again_without_being_asked(remote, monkeypatch):
    monkeypatch.setattr("mplug_docowl.llm.remote.model._FAILED_FOR_S", 0.05)
    model = connect(remote, fails(404))

    async def states():
        with pytest.raises(DocOwlError):
            await model.generate(Generation(HELLO, Sampling()), render, print)
        return model.state, await asyncio.sleep(0.1), model.state

    assert asyncio.run(states()) == ("failed", None, "idle")
    assert (len(remote.requests), len(model.degraded)) == (1, 1)


def test_a_caller_who_leaves_frees_the_server(remote):
    left = []

    def endless(handler):
        events(chunk("a", -1))(handler)
        left.append(handler.rfile.read(1))

    async def leave():
        model = connect(remote, endless)
        work = asyncio.create_task(
            model.generate(Generation(HELLO, Sampling()), render, lambda _: work.cancel())
        )
        await asyncio.wait([work])

    asyncio.run(leave())
    assert wait_for(lambda: left, 10) == [b""]
