"""OpenAI's client, LangChain, Instructor and LiteLLM, at their defaults, against a real server."""

import base64
import json
import os
import re
import socket
from functools import partial

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from tests.support import drawing
from tests.support.api_calls import HELLO, about_upload, error_of
from tests.support.paths import CHART, ROOT
from tests.support.servers import Server

# Before any of them is imported: no price lists, tokenizers, traces or `.env` files.
os.environ |= {
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}

MODEL = "SmolVLM-500M-Instruct"
PDF = "data:application/pdf;base64," + base64.b64encode(drawing.invoice()).decode()
FILE = {"type": "input_file", "file_data": PDF, "filename": "invoice.pdf"}
TOTAL = "What is the total due?"


class Invoice(BaseModel):
    invoice_number: str
    total_due: float
    order_number: str | None


class Discounted(BaseModel):
    total_due: float
    discount: float


EXPECTED = Invoice(invoice_number="70315", total_due=630.72, order_number=None)
TOOL = openai.pydantic_function_tool(Invoice)


@pytest.fixture(scope="module")
def server(tiny, tmp_path_factory, prepared_weights):
    """The model's words are random, so a right value can only have come from the document."""
    flags = ("--no-ui", "--attention", "sdpa", "--model", tiny, "--model-names", MODEL)
    no_text_models = ("--rerank-model", "none", "--span-model", "none")
    with Server(
        tmp_path_factory.mktemp("clients"),
        "serve",
        *flags,
        *no_text_models,
        weights=prepared_weights,
    ) as server:
        yield server
    assert "Traceback" not in server.log


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    sought, look_up = set(), socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            sought.add(host)
            raise socket.gaierror("not loopback")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not sought


@pytest.fixture(scope="module")
def upload(server):
    return server.openai.files.create(file=("invoice.pdf", drawing.invoice()), purpose="user_data")


@pytest.fixture
def messages(upload):
    return about_upload(upload.id, "Extract the invoice.")


def asking(text, *parts):
    return [{"role": "user", "content": [*(parts or [FILE]), {"type": "input_text", "text": text}]}]


def test_chat_takes_what_cannot_change_an_answer(server):
    def text(messages=HELLO, **options):
        create = server.openai.chat.completions.create
        return create(model=MODEL, messages=messages, max_tokens=8, **options).choices[0].message

    assert text() == text(
        [HELLO[0] | {"name": "ann"}],
        metadata={"a": "b"},
        service_tier="auto",
        prompt_cache_key="k",
        prompt_cache_retention="24h",
        safety_identifier="s",
        logit_bias={},
        tools=[TOOL],
        tool_choice="none",
        parallel_tool_calls=False,
        modalities=["text"],
        reasoning_effort="none",
        store=False,
    )


OTHER = {"type": "function", "function": {"name": "other"}}


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("chat/completions", {"logit_bias": {"5": 9}}, "logit_bias: not supported"),
        ("chat/completions", {"tools": [TOOL]}, "name one function"),
        ("chat/completions", {"tools": [TOOL, OTHER], "tool_choice": "required"}, "name one"),
        ("chat/completions", {"tools": [TOOL], "tool_choice": OTHER}, "one of the `tools`"),
        ("chat/completions", {"tool_choice": "required"}, "one of the `tools`"),
        ("chat/completions", {"modalities": ["audio"]}, "modalities"),
        ("chat/completions", {"reasoning_effort": "high"}, "reasoning_effort"),
        ("chat/completions", {"store": True}, "keeps no replies"),
        ("responses", {"store": True}, "keeps no replies"),
        ("responses", {"previous_response_id": "resp_1"}, "send the earlier ones in `input`"),
        ("responses", {"background": True}, "background"),
        ("responses", {"tools": [{"type": "web_search"}]}, "tools: not supported"),
        ("responses", {"input": [{"type": "item_reference", "id": "x"}]}, "none is stored"),
        ("responses", {"input": asking("?", FILE | {"file_id": "x"})}, "either `file_id` or"),
        ("responses", {"input": asking("?", FILE | {"file_data": "AAECAwAA"})}, "invoice.pdf"),
    ],
)
def test_what_cannot_be_honoured_is_refused(server, route, body, words):
    base = {"input" if route == "responses" else "messages": HELLO, "stream": True}
    status, _, message = error_of(server.http.post(f"/v1/{route}", json=base | body))
    assert status == 400
    assert words in message


def test_chat_fills_a_response_format(server, messages):
    chat, given = server.openai.chat.completions, {"model": MODEL, "messages": messages}
    reply = chat.parse(**given, response_format=Invoice)
    assert reply.choices[0].message.parsed == EXPECTED
    assert reply.extraction["fields"]["/order_number"]["basis"] == "none"
    with chat.stream(**given, response_format=Invoice) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == EXPECTED
    with chat.stream(**given, response_format=Discounted) as stream:
        assert "/discount" in stream.get_final_completion().choices[0].message.refusal


@pytest.mark.parametrize(
    "choice", ["required", {"type": "function", "function": {"name": "Invoice"}}]
)
def test_chat_calls_a_forced_tool(server, messages, choice):
    chat = server.openai.chat.completions
    given = {"model": MODEL, "messages": messages, "tools": [TOOL], "tool_choice": choice}
    with chat.stream(**given) as stream:
        replies = chat.parse(**given), stream.get_final_completion()
    for reply in replies:
        (call,) = reply.choices[0].message.tool_calls
        assert (call.function.name, call.function.parsed_arguments) == ("Invoice", EXPECTED)
        assert reply.choices[0].finish_reason == "tool_calls"
        messages += [
            reply.choices[0].message,
            {"role": "tool", "tool_call_id": call.id, "content": "Saved."},
        ]
    assert chat.create(model=MODEL, messages=messages, max_tokens=2).choices[0].message.content


def test_with_no_document_the_model_writes_a_tools_arguments(server):
    class Vote(BaseModel):
        agrees: bool

    tools = [openai.pydantic_function_tool(Vote)]
    given = {"model": MODEL, "messages": HELLO, "tools": tools, "tool_choice": "required"}
    with server.openai.chat.completions.stream(**given) as stream:
        (call,) = stream.get_final_completion().choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Vote)


def respond(server, input, **options):
    """Whole and streamed, which must agree, and be valid to the letter of the client's types."""
    given = {"model": MODEL, "input": input} | options
    raw = server.openai.responses.with_raw_response.create(**given).http_response.json()
    whole = Response.model_validate(raw)
    events = [x.to_dict() for x in server.openai.responses.create(**given, stream=True)]
    last = TypeAdapter(list[ResponseStreamEvent]).validate_python(events)[-1]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert (last.type, last.response.output_text) == (f"response.{whole.status}", whole.output_text)
    deltas = (x["delta"] for x in events if x["type"] == "response.output_text.delta")
    assert "".join(deltas) == whole.output_text
    return whole


def test_a_response_is_the_checked_answer_with_its_citation(server, upload):
    history = asking(TOTAL, {"type": "input_file", "file_id": upload.id})
    reply = respond(server, history, instructions="You are a clerk.")
    assert (reply.output_text, reply.answer["basis"]) == ("$630.72", "quoted")
    (cited,) = reply.output[0].content[0].annotations
    assert (cited.file_id, cited.filename, cited.page) == (upload.id, "invoice.pdf", 1)

    history += [*reply.output, {"role": "user", "content": "What is the IBAN?"}]
    reply = respond(server, history)
    assert reply.output_text == "The document does not say."
    assert reply.output[0].content[0].annotations == []

    assert "Toner, black" in respond(server, asking("Extract all the text.")).output_text
    apart = [{"role": "user", "content": TOTAL}, {"role": "user", "content": [FILE]}]
    with server.openai.responses.stream(model=MODEL, input=apart) as stream:
        assert stream.get_final_response().output_text == "$630.72"


def test_any_other_response_is_a_chat(server):
    url = "data:image/png;base64," + base64.b64encode(CHART.read_bytes()).decode()
    picture = {"type": "input_image", "image_url": url, "detail": "auto"}
    reply = respond(
        server, asking("Describe it.", picture), instructions="Hi.", max_output_tokens=9
    )
    parts = [
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "text", "text": "Describe it."},
    ]
    messages = [{"role": "system", "content": "Hi."}, {"role": "user", "content": parts}]
    chat = server.openai.chat.completions.create(model=MODEL, messages=messages, max_tokens=9)
    assert reply.output_text == chat.choices[0].message.content
    assert (reply.incomplete_details.reason, reply.usage.output_tokens) == ("max_output_tokens", 9)
    assert respond(server, "Hello", max_output_tokens=3).output_text
    with pytest.raises(openai.NotFoundError, match="keeps no responses"):
        server.openai.responses.retrieve(reply.id)


def test_a_structured_response(server):
    responses, given = server.openai.responses, {"model": MODEL, "input": asking("Extract it.")}
    assert responses.parse(**given, text_format=Invoice).output_parsed == EXPECTED
    with responses.stream(**given, text_format=Invoice) as stream:
        assert stream.get_final_response().output_parsed == EXPECTED
    with responses.stream(**given, tools=[TOOL], tool_choice="required") as stream:
        assert stream.get_final_response().output[0].parsed_arguments == EXPECTED
    tool = {"type": "function", "name": "f", "parameters": Discounted.model_json_schema()}
    refused = respond(server, given["input"], tools=[tool], tool_choice="required")
    assert "/discount" in refused.output[0].content[0].refusal


def test_file_search_answers_from_the_right_file_and_cites_it(server):
    def bill(name, number, total):
        rows = [f"{name} Ltd", f"Invoice number: {number}", f"Total due: ${total}"]
        return f"{number}.pdf", drawing.text_pdf([rows])

    stores, store = server.openai.vector_stores, server.openai.vector_stores.create(name="bills")
    bills = [bill("Acme", "A-101", "12.50"), bill("Globex", "G-202", "99.25")]
    assert stores.file_batches.upload_and_poll(store.id, files=bills).file_counts.completed == 2
    tool = {"type": "file_search", "vector_store_ids": [store.id]}
    question = "What is the total due on the invoice from {}?"

    include = ["file_search_call.results"]
    reply = respond(server, question.format("Globex"), tools=[tool], include=include)
    search, message = reply.output
    (cited,) = message.content[0].annotations
    assert (reply.output_text, cited.type, cited.filename) == (
        "$99.25",
        "file_citation",
        "G-202.pdf",
    )
    assert (search.results[0].file_id, search.results[0].page) == (cited.file_id, 1)
    assert "99.25" in search.results[0].text

    given = {"model": MODEL, "tools": [tool]}
    history = [{"role": "user", "content": question.format("Globex")}, *reply.output]
    history.append({"role": "user", "content": question.format("Acme")})
    with server.openai.responses.stream(**given, input=history) as stream:
        reply = stream.get_final_response()
    assert (reply.output_text, reply.output[0].results) == ("$12.50", None)
    nothing = respond(server, question.format("Initech"), tools=[tool])
    assert nothing.output_text == "None of the documents says."

    class Total(BaseModel):
        total_due: float

    parse = partial(server.openai.responses.parse, **given, text_format=Total)
    assert parse(input="Extract the invoice from Acme.").output_parsed.total_due == 12.5
    with pytest.raises(openai.NotFoundError, match="no file in the store matches"):
        parse(input="Extract the invoice from Initech.")
    summary = respond(server, "Summarise the Acme invoice.", tools=[tool], max_output_tokens=2)
    assert [x.filename for x in summary.output[1].content[0].annotations] == ["A-101.pdf"]
    with pytest.raises(openai.BadRequestError, match="file_search: filters: not supported"):
        parse(input="?", tools=[tool | {"filters": {"type": "eq", "key": "a", "value": 1}}])
    stores.delete(store.id)
    with pytest.raises(openai.NotFoundError, match="no vector store"):
        server.openai.responses.create(**given, input=TOTAL, stream=True)


def test_a_failure_in_a_streamed_response_raises(server):
    given = {"model": MODEL, "input": "Hello", "temperature": 2, "top_p": 0.8, "stream": True}
    respond(server, "Hello", max_output_tokens=1)
    given |= {"max_output_tokens": 4000, "extra_headers": {"x-request-timeout": "0.5"}}
    with pytest.raises(openai.APIError) as failure:
        list(server.openai.responses.create(**given))
    assert failure.value.code == "deadline_exceeded"


@pytest.mark.parametrize("api", [{}, {"use_responses_api": True}])
def test_langchain(server, api):
    from langchain_core.messages import HumanMessage
    from langchain_openai import ChatOpenAI

    given = {"base_url": f"{server.url}/v1", "api_key": "none", "model": MODEL} | api
    llm, brief = ChatOpenAI(**given), ChatOpenAI(**given, max_tokens=8)
    file = {"type": "file", "base64": PDF.partition(",")[2], "mime_type": "application/pdf"}
    history = [HumanMessage([{"type": "text", "text": TOTAL}, file | {"filename": "a.pdf"}])]
    for method in ({}, {"method": "json_schema"}, {"method": "function_calling"}):
        assert llm.with_structured_output(Invoice, **method).invoke(history) == EXPECTED
        assert list(llm.with_structured_output(Invoice, **method).stream(history))[-1] == EXPECTED
        with pytest.raises(Exception, match="/discount"):
            llm.with_structured_output(Discounted, **method).invoke(history)
    reply = brief.invoke(history)
    assert "".join(chunk.text for chunk in brief.stream(history)) == reply.text != ""
    assert brief.invoke([*history, reply, HumanMessage("What is the tax?")]).text


def test_instructor(server, tmp_path):
    import instructor
    from instructor.processing.multimodal import PDF
    from pydantic import field_validator

    (path := tmp_path / "invoice.pdf").write_bytes(drawing.invoice())
    client = instructor.from_provider(
        f"openai/{MODEL}", base_url=f"{server.url}/v1", api_key="none"
    )

    def given(model, text="Extract the invoice."):
        messages = [{"role": "user", "content": [text, PDF.from_path(path)]}]
        return {"response_model": model, "messages": messages}

    assert client.create(**given(Invoice)).model_dump() == EXPECTED.model_dump()
    assert list(client.create_partial(**given(Invoice)))[-1].total_due == 630.72
    assert client.create(**given(float, TOTAL)) == 630.72
    with pytest.raises(Exception, match="/discount"):
        client.create(**given(Discounted))
    seen = []

    class Fussy(BaseModel):
        total_due: float

        @field_validator("total_due")
        @classmethod
        def _refuse_the_first(cls, value):
            seen.append(value)
            assert len(seen) > 1
            return value

    assert client.create(**given(Fussy)).total_due == seen[0] == 630.72


@pytest.mark.parametrize("client", ["OpenAI", "LangChain", "Instructor", "LiteLLM"])
def test_the_examples_in_the_docs(server, client, capsys, monkeypatch):
    page = (ROOT / "docs/clients.md").read_text()
    code = re.search(rf"## {client}\n+```python\n(.*?)```", page, re.DOTALL)[1]
    monkeypatch.chdir(ROOT)
    exec(code.replace("http://127.0.0.1:7860", server.url), {"__name__": __name__})
    assert "630.72" in capsys.readouterr().out


def test_litellm(server, messages):
    import litellm

    given = {"model": f"openai/{MODEL}", "api_base": f"{server.url}/v1", "api_key": "none"}
    reply = litellm.completion(**given, messages=messages, response_format=Invoice)
    assert json.loads(reply.choices[0].message.content) == EXPECTED.model_dump()
    given_history = given | {"messages": [*messages, reply.choices[0].message, *HELLO]}
    whole = litellm.completion(**given_history, max_tokens=8).choices[0].message.content
    chunks = litellm.completion(**given_history, max_tokens=8, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole
    assert litellm.responses(**given, input=asking(TOTAL)).output_text == "$630.72"
