"""Sets each right plan against the trained planner's likeliest mistakes, for the reranker."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch

from mplug_docowl.qa.contenders import Contender, contenders_of
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.plan import Plan
from mplug_docowl.qa.planners.forms import Proposal
from mplug_docowl.qa.planners.learned import proposals_of
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from training.column_contests import column_contests
from training.examples import Example
from training.judge import Judge, located
from training.network import Planner
from training.planner import state_of
from training.questions import Document, is_held_out
from training.reranker import Contest

# The reranker is slow to train, so it gets only this share of each source's examples.
_SHARES = {
    "typed": 0.45,
    "papers": 0.16,
    "prose": 0.45,
    "hitab": 0.7,
    "wtq": 0.3,
    "tatqa": 1.0,
    "generated": 0.12,
    "labels": 0.0,
}
_NUM_PASSAGES, _NUM_LONG_PASSAGES = 4, 3
_EASY, _EASY_SHARE = 0.9, 0.35  # Of what the planner gets right this surely, a share is kept.


def build(weights: Path, folder: Path, documents: Path, examples: Path) -> None:
    torch.set_num_threads(1)
    network = Planner().eval()
    network.load_state_dict(torch.load(weights))
    random, by_document, found = Random(documents.name), defaultdict(list), []
    for x in pickle.loads(examples.read_bytes()):
        by_document[x.document] += [x] * (random.random() < _SHARES[x.source])
    for number, document in enumerate(pickle.loads(documents.read_bytes())):
        if not is_held_out(document.name) and (by_document[number] or document.arrays):
            found += _of_document(network, document, by_document[number], random)
    (folder / documents.name).write_bytes(pickle.dumps(found))


def _of_document(
    network: Planner, document: Document, examples: list[Example], random: Random
) -> Iterator[Contest]:
    table = NodeTable(contents_of(document.pages))
    yield from column_contests(document, table.contents, random)
    with torch.no_grad():
        outputs = network.proposals(state_of(network, examples)) if examples else ()
    for example, *own in zip(examples, *outputs, strict=True):
        proposals = proposals_of(*(x.numpy() for x in own))
        if contest := _contest(table, example, proposals, random):
            yield contest


def _contest(
    table: NodeTable, example: Example, proposals: list[Proposal], random: Random
) -> Contest | None:
    question, notation = example.question, table.contents.notation
    query = Query.of(question.text, notation, question.earlier)
    asked, judge = table.asked(query), Judge(question.label, notation)
    planned = {
        (x.form, *x.nodes): x.probability for x in proposals if max(x.nodes) < len(example.kept)
    }
    choices = list(map(tuple, example.choices.tolist()))
    if sum(planned.get(x, 0) for x in choices) > _EASY and random.random() > _EASY_SHARE:
        return None

    def contenders(keys: Sequence[tuple[int, ...]]) -> list[Contender]:
        plans: Iterator[Plan] = (asked.plan(x[0], example.kept[list(x[1:])]) for x in keys)
        return contenders_of(zip(plans, (planned.get(x, 0) for x in keys), strict=True))

    def is_wrong(x: Contender) -> bool:
        holds = x.source and any(located(x.source.text, answer) for answer in judge.answers)
        is_right = any(y.result.text and judge.is_right(y.result) for y in x.outcomes)
        return not (holds or is_right or (x.source and any(x.source is y.source for y in right)))

    right = contenders(choices)
    rivals = list(filter(is_wrong, contenders([x for x in planned if x not in choices])))
    # The likeliest mistake is nearly always drawn, and now and then an unlikely one.
    rivals.sort(key=lambda x: random.expovariate(1) / x.probability**0.6)
    passages = Passages(query.text)
    listed = list(dict.fromkeys(x.passage(passages) for x in right[:1] + rivals[:6]))
    is_long = not right or any(len(x.text) > 170 for x in listed[:_NUM_PASSAGES])
    contest = Contest(
        query.text, listed[: _NUM_LONG_PASSAGES if is_long else _NUM_PASSAGES], bool(right)
    )
    if right and right[0].source:
        best = max(right[0].outcomes, key=lambda x: x.probability)
        if best.plan.operation == "verify":
            contest.is_yes = question.label.operation == "yes"
        elif right[0].has_phrases:
            texts = judge.answers if best.plan.operation == "phrase" else [best.result.text]
            contest.phrases = tuple(filter(None, (located(right[0].source.text, x) for x in texts)))
    return contest if listed else None
