"""What is made of the reranker's judgement of a text, and what it is shown of that text."""

from dataclasses import replace

import pytest

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.structure import WHOLE_PAGE
from mplug_docowl.llm.text_messages import Bounds, Judgement
from mplug_docowl.qa.calibration import chances
from mplug_docowl.qa.candidate import Candidate, Region
from mplug_docowl.qa.choice import pooled
from mplug_docowl.qa.contenders import contenders_of, with_runs_merged
from mplug_docowl.qa.options import ContenderOptions, not_there
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.plan import Plan

TEXT = "Alder Ltd lets the yard to Ann Quill for $1,200.50 a month."
SENTENCE = Candidate("sentence", TEXT, (Region(1, WHOLE_PAGE, TEXT),))


def bounds(**chances):
    """Takes each phrase's first and last word, joined by an underscore."""
    edges = {tuple(x.split("_")): p for x, p in chances.items()}
    return Bounds(
        {TEXT.index(x[0]): p for x, p in edges.items()},
        {TEXT.index(x[-1]) + len(x[-1]): p for x, p in edges.items()},
    )


def answers(plans, judgement, is_list=False, unsaid=0.05):
    (contender,) = contenders_of(plans)
    rivals = list(ContenderOptions(contender, judgement, Notation("."), is_list))
    rivals.insert(0, not_there(unsaid, rivals))
    own = chances([x.signs for x in rivals], judgement is not None)
    assert 0 < sum(own) < 1
    return pooled([replace(x, chance=y) for x, y in zip(rivals, own, strict=True)])


def test_a_phrase_is_widened_to_its_whole_amount_and_is_pooled_with_the_same_span():
    start = TEXT.index("$")
    span = SENTENCE.part(start, start + 9).typed(Notation("."))
    plans = [(Plan("phrase", (SENTENCE,)), 0.6), (Plan("select", (span,)), 0.3)]
    found = answers(plans, Judgement(4, 0.5, 0, bounds(**{"200": 1.0})))
    assert [x.result.text for x in found] == ["$1,200.50", ""]
    assert found[0].result.cited == (span,)


@pytest.mark.parametrize(
    ("several", "is_list", "best"),
    [
        (0.01, False, "Alder Ltd"),
        (0.95, False, "Alder Ltd; Ann Quill"),
        (0.01, True, "Alder Ltd; Ann Quill"),
    ],
)
def test_several_phrases_answer_together_if_the_question_or_the_schema_says_so(
    several, is_list, best
):
    judgement = Judgement(4, 0.5, several, bounds(Alder_Ltd=0.7, Ann_Quill=0.3))
    assert answers([(Plan("phrase", (SENTENCE,)), 0.9)], judgement, is_list)[0].result.text == best


def test_the_reranker_can_overrule_the_planner_either_way():
    plans, phrase = [(Plan("phrase", (SENTENCE,)), 0.5)], bounds(Ann_Quill=1.0)
    firsts = [answers(plans, Judgement(x, 0.5, 0, phrase), unsaid=0.5)[0] for x in (6, -6)]
    assert [x.result.text for x in firsts] == ["Ann Quill", ""]


def test_without_the_reranker_no_verdict_is_guessed():
    plans = [(Plan("verify", (SENTENCE,)), 0.9)]
    assert [x.result.text for x in answers(plans, None)] == [""]
    assert answers(plans, Judgement(4, 0.02, 0, bounds(yard=1.0)))[0].result.text == "No"


def test_a_passage_keeps_the_far_context_that_the_question_names():
    cell = Candidate("cell", "42.10", SENTENCE.regions, ("Fuel",), ("Amount",))
    cell.beside = "3 May", "Fuel", "Zurich", "42.10"
    text, start, end = Passages("What did fuel cost in Zurich?").of_candidate(cell)
    assert (text, text[start:end]) == ("Amount | Fuel: 42.10 | Zurich", "42.10")


def test_of_overlapping_runs_of_lines_the_best_fitting_gets_most_of_their_probability():
    def run(text, top, bottom):
        return Plan("select", (Candidate("lines", text, (Region(1, (0, top, 1, bottom), text),)),))

    plans = [(run("a b c", 0, 0.3), 0.4), (run("x y", 0.6, 0.8), 0.3), (run("b c", 0.1, 0.3), 0.1)]
    merged = with_runs_merged(contenders_of(plans), [1.0, 5.0, 2.0])
    assert [x.probability for x in merged] == pytest.approx([0.1, 0.3, 0.4])
