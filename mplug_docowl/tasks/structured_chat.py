"""Answers a chat that has a document and a schema by extracting the record from the document."""

import json
import re
from dataclasses import replace
from typing import Any

from mplug_docowl.answers.questions import ask
from mplug_docowl.answers.records import extract
from mplug_docowl.config import Options
from mplug_docowl.document.notation import Notation
from mplug_docowl.json_schema.conformance import conform
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.protocol import Done, FieldSupport, Request, Token, Turn, Usage
from mplug_docowl.qa.field_values import ABSENT, SCHEMA_MISMATCH, as_value, fits_schema
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.tasks.chat import pages_to_show

# These field names either say nothing of what is wanted, or ask for what no page prints.
_ANSWER_LABELS = frozenset({"answer", "final answer"})
# These names stand for the answer only if the schema has no other field.
_WRAPPER_LABELS = frozenset({"response", "result", "content", "output", "value"})
_FREE_TEXT_PROMPTS = {"summary": "Summarize this document."} | dict.fromkeys(
    ("reasoning", "explanation", "rationale", "chain of thought"), "{question} Explain your answer."
)
_QUESTION_WORD = re.compile(
    r"\W*(?:what|who|whom|whose|when|where|which|how(?: many| much)?)\b", re.IGNORECASE
)
_UNCITED = "these are the model's own words"
_MAX_FREE_TEXT_TOKENS = 256
_MAX_GAPS_NAMED = 10

SupportedValue = tuple[object, FieldSupport]


def applies(request: Request, options: Options) -> bool:
    """Returns whether a request is a chat with a schema and files, to be served by extraction.

    It is not if the caller asked for the model alone, or for log-probabilities.
    """
    is_model_alone = options.exact or any(file.detail == "original" for file in request.files)
    has_both = request.kind == "chat" and request.schema is not None and bool(request.files)
    return has_both and not is_model_alone and not request.sampling.needs_logprobs


async def fill(inquiry: Inquiry, fields: list[Field]) -> Done:
    """Returns the record as JSON text, or a refusal if no truthful record fits the schema."""
    schema, question = inquiry.request.schema or {}, _narrow_to_last_files(inquiry)
    direct_values: dict[str, SupportedValue] = {}
    rest = []
    for field in fields:
        is_answer = _holds_the_answer(field, question, is_alone=len(fields) == 1)
        if field.label in _FREE_TEXT_PROMPTS and len(field.path) == 1 and field.kind == "string":
            direct_values[field.path[0]] = await _write_free_text(inquiry, field, question)
        elif is_answer and not field.needs_grammar:
            direct_values[field.path[0]] = await _answer_field(inquiry, field, question)
        elif is_answer:
            described = {"description": question.rstrip(".?") + "?"}
            rest.append(replace(field, schema=field.schema | described))
        else:
            rest.append(field)
    for field in list(rest):
        if "answer" in direct_values and (field.path, field.kind) == (("confidence",), "number"):
            support = direct_values["answer"][1]
            direct_values["confidence"] = support.confidence, replace(support, evidence=[])
            rest.remove(field)
    extraction = (await extract(inquiry, rest)).extraction
    assert extraction
    # This keeps the fields in the schema's order.
    data: dict[str, Any] = dict.fromkeys(field.path[0] for field in fields)
    data |= extraction.data | {name: value for name, (value, _) in direct_values.items()}
    supports = extraction.fields | {
        x.pointer: direct_values[x.path[0]][1] for x in fields if x.path[0] in direct_values
    }
    record, gaps = await inquiry.resources.schema_checker.run(conform, data, schema, copied=data)
    text = _refusal(gaps) if gaps else json.dumps(record)
    extraction = replace(extraction, data=data, fields=supports)
    return Done(text, "stop", Usage(), extraction=extraction, is_refusal=bool(gaps))


def _narrow_to_last_files(inquiry: Inquiry) -> str:
    """Narrows the inquiry to the files of the last message that has any, and returns the question.

    It also stops the inquiry from emitting tokens.
    """
    turns, emit = inquiry.request.turns, inquiry.emit
    last = max(n for n, turn in enumerate(turns) if replace(inquiry.request, turns=(turn,)).files)
    files = tuple(part for part in turns[last].parts if not isinstance(part, str))
    inquiry.request = replace(inquiry.request, turns=(Turn("user", files),))
    inquiry.selected = [page for page in inquiry.selected if page.file in files]
    inquiry.emit = lambda event: None if isinstance(event, Token) else emit(event)
    asked = [x.text.strip() for x in turns[last:] if x.role == "user" and x.text.strip()]
    # A later message that is no question is a client's complaint about an earlier record.
    return next((text for text in reversed(asked) if "?" in text), asked[0] if asked else "")


def _holds_the_answer(field: Field, question: str, is_alone: bool) -> bool:
    """Returns whether a field stands for the answer to the message, not for what it names."""
    if not question or len(field.path) > 1:
        return False
    if field.label in _ANSWER_LABELS or (is_alone and field.label in _WRAPPER_LABELS):
        return True
    asking = None if "description" in field.schema else _QUESTION_WORD.match(question)
    sought = question[asking.end() :].lower() if asking else ""
    return bool(asking) and (is_alone or sought.startswith(f" {field.label} "))


async def _answer_field(inquiry: Inquiry, field: Field, question: str) -> SupportedValue:
    request = inquiry.request
    inquiry.request = replace(request, turns=(Turn("user", (*request.files, question)),))
    answer, inquiry.request = (await ask(inquiry)).answer, request
    assert answer
    if answer.basis == "none":
        return None, replace(ABSENT, confidence=answer.confidence, review=answer.review)
    support = FieldSupport(
        answer.confidence,
        answer.evidence,
        answer.basis,
        answer.review,
        answer.calculation,
        answer.unit,
    )
    notation = Notation.of("", "en_US")  # A computed answer is written in this notation.
    if answer.basis != "computed":
        page = next(reversed(inquiry.pages_read))
        notation = Notation.of((await inquiry.page(page)).text, inquiry.locale)
    return await as_value(inquiry, answer.answer, support, field, notation)


async def _write_free_text(inquiry: Inquiry, field: Field, question: str) -> SupportedValue:
    prompt = _FREE_TEXT_PROMPTS[field.label].format(question=question).strip()
    turns = [Turn("user", (*inquiry.request.files, prompt))]
    max_tokens = inquiry.request.sampling.max_tokens or _MAX_FREE_TEXT_TOKENS
    await inquiry.load_model()
    pages = await pages_to_show(inquiry, question)
    done, _ = await inquiry.generate(turns, pages, question, max_tokens=max_tokens)
    if await fits_schema(inquiry, done.text, field):
        return done.text, FieldSupport(0.0, [], "model", [_UNCITED])
    return None, FieldSupport(0.0, [], "model", [SCHEMA_MISMATCH])


def _refusal(gaps: list[str]) -> str:
    places = ", ".join(gaps[:_MAX_GAPS_NAMED]) + ", ..." * (len(gaps) > _MAX_GAPS_NAMED)
    return (
        f"No value that fits the schema was found in the document for {places}. "
        "Allow null there to get the rest of the record."
    )
