"""Fills a schema by asking for one field at a time, which small models do far better than JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mplug_docowl.answers import tasks, values
from mplug_docowl.answers.fields import Field, fields_of
from mplug_docowl.answers.reader import Reader
from mplug_docowl.answers.search import Finding, best_match, search, with_last_turn
from mplug_docowl.documents.ranking import Ranking
from mplug_docowl.protocol import Done, Extraction, FieldSupport, Progress, Usage

_VALUE_TOKENS = 96
_LABELLED = 0.9
_NO_ANSWER = re.compile(r"(n/?a|none|null|unknown|unanswerable|not \w+|no \w+ \w+)?\W*", re.I)


async def extract(reader: Reader) -> Done:
    fields = fields_of(reader.request.schema or {}, reader.options.max_fields)
    data: dict[str, Any] = {}
    support = {}
    for count, field in enumerate(fields):
        reader.emit(Progress("reading", count, len(fields)))
        parent = data
        for key in field.path[:-1]:
            parent = parent.setdefault(key, {})
        ranking = await reader.rank(reader.request.files[0], f"{field.label} {field.question}")
        read = _structure if field.kind in ("array", "object") else _scalar
        parent[field.path[-1]], support[field.pointer] = await read(reader, ranking, field)
    pages = reader.pages_read.get(reader.request.files[0].id, [])
    extraction = Extraction(data, support, pages, reader.usage)
    return Done(json.dumps(data), "stop", Usage(), extraction=extraction)


async def _scalar(reader: Reader, ranking: Ranking, field: Field) -> tuple[object, FieldSupport]:
    question = field.question
    if choices := field.schema.get("enum"):
        question += f" Choose from: {', '.join(map(str, choices))}."
    prompt = tasks.prompt("answer", question, None, reader.traits.is_docowl, reader.options.exact)
    finding = await search(reader, ranking, field.question, prompt, max_tokens=_VALUE_TOKENS)
    is_judgement = bool(choices) or field.kind == "boolean"  # not words to be found on the page
    if not is_judgement and await _is_absent(reader, finding, field):
        return None, FieldSupport(0.0, [])
    value = values.parse(finding.answer, field)
    if is_judgement and (value is None or not field.accepts(value)):
        page = Ranking([finding.page])
        finding = await search(reader, page, field.question, prompt, schema=field.schema)
        value = json.loads(finding.done.text) if finding.done.finish_reason == "stop" else None
    if value is None or not field.accepts(value):
        return None, FieldSupport(0.0, finding.evidence)  # seen, but not a valid value
    return value, FieldSupport(finding.confidence, finding.evidence)


async def _is_absent(reader: Reader, finding: Finding, field: Field) -> bool:
    """Asked for what is not there, a small model confidently gives something that is.

    So unless the field's name stands beside the answer, it is asked whether the thing exists.
    """
    if finding.match and finding.match.closeness > _LABELLED:
        return False
    is_unfounded = finding.signs.probability < 0.5 and await _has_text(reader, finding)
    if not finding.match and (is_unfounded or _NO_ANSWER.fullmatch(finding.answer)):
        return True
    check = f"Is there a {field.subject} on this page? Answer yes or no."
    pages = {reader.request.files[0]: [finding.page]}
    verdict, _ = await reader.generate(with_last_turn(reader, check), pages, "", max_tokens=1)
    return verdict.text.lower() == "no"


async def _structure(reader: Reader, ranking: Ranking, field: Field) -> tuple[object, FieldSupport]:
    """A list is written as JSON under its schema, and trusted as far as the page has its values."""
    prompt, best_page = f"{field.question} Answer in JSON.", Ranking(ranking.pages[:1])
    finding = await search(reader, best_page, field.question, prompt, schema=field.schema)
    if finding.done.finish_reason != "stop":
        return None, FieldSupport(0.0, [])
    value = json.loads(finding.done.text)
    leaves = list(_leaves(value))
    matches = [await best_match(reader, leaf, field.question, [finding.page]) for leaf in leaves]
    places = [match.evidence for match in matches if match]
    if not places and await _has_text(reader, finding):
        return None, FieldSupport(0.0, [])
    ceiling = replace(finding.signs, found=1.0).confidence
    share = len(places) / max(len(leaves), 1)
    return value, FieldSupport(round(share * ceiling, 3), list(dict.fromkeys(places)))


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


async def _has_text(reader: Reader, finding: Finding) -> bool:
    return bool((await reader.documents[reader.request.files[0]].page(finding.page)).rows)
