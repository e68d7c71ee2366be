"""Makes a near miss of an answered question, by taking what it names out of the document."""

from collections.abc import Iterator
from random import Random

import numpy as np

from mplug_docowl.qa.planners.nodes import NodeArrays, NodeTable
from mplug_docowl.qa.planners.query import WORD, Query, word_key
from training.oracle import NONE, Choice

_MAX_PLANS = 4  # With more right plans than this, it is not clear what the question names.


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
