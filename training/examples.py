"""Turns documents into the planner's examples: its input, and the plans that are right."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.modeling.text.reader import Matcher, load_matcher
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.planners.matching import Features, Matches, TextIndex
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from training.generated import questions_about
from training.near_misses import without_answer
from training.oracle import Choice, Oracle
from training.questions import Document, Question, is_held_out, trains_matching

SCALE = 64  # Matches and traits are kept in 8 bits, as multiples of one over this.

_NUM_VALUES, _MAX_WORDS = 72, 40
_NUM_GENERATED = {"hitab": 3, "wtq": 3, "tatqa": 16, "papers": 11, "labels": 2}
# This share of a source's look-ups is asked again with the answer taken away.
_REMOVED_SHARE = {
    "hitab": 0.12,
    "wtq": 0.06,
    "tatqa": 0.2,
    "papers": 0.04,
    "typed": 0.02,
    "labels": 0.1,
    "generated": 0.15,
    "prose": 0,
}


@dataclass
class Example:
    source: str
    is_held_out: bool
    is_matched: bool  # The encoder was trained on this very question.
    features: Features  # Its `vectors` are all of the document's, and `firsts` picks from them.
    firsts: np.ndarray
    choices: np.ndarray  # [plans, 1 + slots]
    question: Question
    kept: np.ndarray  # These are the numbers that its nodes have among all the question's.
    document: int = 0  # This is its document's position in the shard.


def build(checkpoint: TextCheckpoint, weights: Path, folder: Path, shard: Path) -> Counter:
    """Writes a shard's examples. Returns how many questions of each kind have a right plan."""
    encoder, counts = load_matcher(checkpoint, weights / "matcher.npz"), Counter()
    documents = pickle.loads(shard.read_bytes())
    examples = [
        replace(x, document=number)
        for number, document in enumerate(documents)
        for x in examples_of(document, encoder, counts)
    ]
    (folder / shard.name).write_bytes(pickle.dumps(examples))
    return counts


def report_ceiling(shards: Iterable[Counter]) -> None:
    counts = sum(shards, Counter())
    for kind in sorted({kind for kind, _ in counts}):
        total = counts[kind, True] + counts[kind, False]
        print(f"{kind}: some plan answers {counts[kind, True]} of {total}")


def examples_of(document: Document, encoder: Matcher, counts: Counter) -> Iterator[Example]:
    contents, random = contents_of(document.pages), Random(document.name)
    questions = document.questions + questions_about(
        document, contents, _NUM_GENERATED.get(document.source, 0)
    )
    queries = [Query.of(x.text, contents.notation, x.earlier) for x in questions]
    embedded, base = encoder.embed([query.words for query in queries]), NodeTable(contents)
    texts: list[str] | None = None
    for question, query, words in zip(questions, queries, embedded, strict=True):
        if not 0 < len(query.words) <= _MAX_WORDS:
            continue
        table = base.asked(query)
        nodes = table.arrays()
        # A question adds texts only if a table is long, or if a condition has a rare value.
        if texts != nodes.texts:
            texts, index = nodes.texts, TextIndex(nodes.texts, encoder.embed)
            vectors = index.vectors.astype(np.float16)
        matches = Matches(nodes, index, query, words)
        relevance = matches.relevance()
        choices = Oracle(table, question, relevance).choices()
        if question.label.operation == "none":
            choices += _blanks(table, question, relevance)
        source = "generated" if question.is_generated else document.source
        is_computed = question.label.operation not in ("select", "none", "any", "yes", "no")
        counts[source + ", computed" * is_computed, bool(choices)] += 1
        variants = [(choices, relevance)] * bool(choices)
        if choices and random.random() < _REMOVED_SHARE[source]:
            variants += without_answer(
                table, nodes, query, choices, relevance, source == "labels", random
            )
        for right, merit in variants:
            boosted = merit.copy()
            boosted[[n for choice in right for n in choice[1:]]] += 10
            kept = matches.shortlist(boosted, _NUM_VALUES)
            places = {number: place for place, number in enumerate(kept.tolist())}
            right = [(x[0], *map(places.get, x[1:])) for x in right if set(x[1:]) <= places.keys()]
            if right and len(kept) > 5:
                features, firsts = matches.features(kept)
                is_matched = (
                    trains_matching(document.source, document.name) and not question.is_generated
                )
                compact = _compact(features, vectors)
                is_aside, plans = is_held_out(document.name), np.array(right)
                yield Example(source, is_aside, is_matched, compact, firsts, plans, question, kept)


def _blanks(table: NodeTable, question: Question, relevance: np.ndarray) -> list[Choice]:
    """A question whose value was left blank may also be answered by that blank."""
    blanks = [n for n, x in enumerate(table.nodes) if isinstance(x, Candidate) and not x.text]
    return [(1, n, 0, 0, 0) for n in blanks if table.nodes[n].label[:1] == question.label.operands]


def _compact(features: Features, vectors: np.ndarray) -> Features:
    def rounded(x: np.ndarray) -> np.ndarray:
        return (x * SCALE).round().clip(-127, 127).astype(np.int8)

    return replace(
        features,
        matches=rounded(features.matches),
        fits=rounded(features.fits),
        traits=rounded(features.traits),
        vectors=vectors,
        roles=features.roles.astype(np.int16),
        anchors=features.anchors.astype(bool),
    )
