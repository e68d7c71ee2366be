"""Makes questions that a document does not answer: a stranger's, or its own with a name gone."""

from collections.abc import Iterator
from random import Random

import numpy as np

from mplug_docowl.qa.planners.nodes import NodeArrays, NodeTable
from mplug_docowl.qa.planners.query import WORD, Query, word_key
from mplug_docowl.retrieval.terms import terms
from training.oracle import NONE, Choice
from training.questions import Document, Question
from training.written import Label

_MAX_PLANS = 4  # With more right plans than this, it is not clear what the question names.
_NUM_STRANGERS = {"typed": 0.7, "papers": 1.5, "prose": 1.0, "hitab": 0.2, "wtq": 0.2, "tatqa": 2}


def add_strangers(documents: list[Document]) -> None:
    """Lends questions that quote a label to documents that have none of their words."""
    pool = [
        (question.text, own)
        for document in documents
        for question in document.questions
        if document.source in ("labels", "papers") and question.label.operation == "select"
        for label, value in sorted(document.values or ())
        if value == question.label.operands[0]
        and set(terms(label)) & (own := set(terms(question.text)))
    ]
    for document in documents if pool else ():
        random, printed = (
            Random(document.name),
            set(terms(" ".join(x.text for x in document.pages))),
        )
        count = int(_NUM_STRANGERS.get(document.source, 0) + random.random())
        strange = [
            text for text, own in random.choices(pool, k=4 * count) if printed.isdisjoint(own)
        ]
        document.questions += (Question(text, Label("none")) for text in strange[:count])


def without_answer(
    table: NodeTable,
    nodes: NodeArrays,
    query: Query,
    choices: list[Choice],
    relevance: np.ndarray,
    is_named_loosely: bool,
    random: Random,
) -> Iterator[tuple[list[Choice], np.ndarray]]:
    """Yields the plan that says so, and a relevance that leaves out each node with that name.

    Unless it `is_named_loosely`, only a name whose words are in the question is taken.
    """
    plan = table.plan(choices[0][0], choices[0][1:])
    if plan.operation in ("total", "average"):
        names = [text for x in plan.conditions if x.comparison == "is" for text in x.texts]
        names, is_in_table = names * (len(names) == 1), True
    elif plan.operation in ("select", "difference", "change"):
        value = random.choice(plan.operands)
        is_in_table = value.kind == "cell"
        names = [*value.label[:1], *value.heading[:is_in_table]]
    else:
        return
    names = [x for x in names if x in nodes.texts and (is_named_loosely or _is_asked(x, query))]
    if names and len(choices) <= _MAX_PLANS:
        name = random.choice(names)
        gone = {n for n, x in enumerate(nodes.texts) if name in x and len(x) < 2 * len(name) + 20}
        has_it = np.array([not gone.isdisjoint(context) for context in nodes.contexts])
        is_gone = has_it[nodes.roles[:, : 5 if is_in_table else 3]].any(1)
        if plan.operation == "select":
            is_gone[[choice[1] for choice in choices if choice[1]]] = True
        yield [NONE], np.where(is_gone, -np.inf, relevance)


def _is_asked(name: str, query: Query) -> bool:
    own = {word_key(word) for word in WORD.findall(name) if word.isalnum()}
    return 2 * len(own.intersection(map(word_key, query.words))) > len(own)
