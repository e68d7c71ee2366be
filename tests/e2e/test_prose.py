"""Answers from running text, with the real text models. The vision model says only "seen"."""

import pytest

from mplug_docowl.document.geometry import Rect
from mplug_docowl.protocol import Request, Turn
from mplug_docowl.tasks.session import local_file
from tests.support.pages import digital, pdf, words
from tests.support.scripted import ScriptedModel, session_with

pytestmark = pytest.mark.real_model

SURE = 0.9

LEASE = """
#Lease of Workshop

This lease is made on the 3rd day of June, 2025 between Alder Quay Estates Ltd (the "Landlord")
and Tinsmith Cycles, Inc., a company that repairs bicycles (the "Tenant").

The lease runs for a term of five (5) years. The yearly rent is £18,400, and the Tenant pays it in
four equal parts.

The Tenant must keep the workshop in good repair, and may end the lease on 90 days' notice.
---
#Use of the workshop

The Tenant must not store the following goods:

• petrol and other fuels;

• fireworks; and

• used tyres.

The Landlord provides heating, water, waste collection and night security at no further cost.

The Landlord's liability for any damage to the workshop shall not exceed 120% of the yearly rent.
The Tenant pays for a new lock within 90 days of moving in, and any dispute about this lease is
decided under the laws of
---
Northern Ireland, whose courts alone may hear it. Nothing else is agreed between the parties.
"""


def page(source):
    def draw(canvas):
        y = 80
        for text in (" ".join(paragraph.split()) for paragraph in source.split("\n\n")):
            if text.startswith("#"):
                canvas.put(60, y, text[1:], 16, "Helvetica-Bold")
            else:
                canvas.prose(60, y, text)
            y += 30 + 14 * (len(text) // 90)

    return draw


@pytest.fixture(scope="module")
def lease(tmp_path_factory):
    path = tmp_path_factory.mktemp("prose") / "lease.pdf"
    path.write_bytes(pdf(*map(page, LEASE.split("---"))))
    return path


@pytest.fixture(scope="module")
def session():
    session = session_with(ScriptedModel({"yes or no": "Yes", "": "seen"}))
    yield session
    session.close()


def ask(session, path, question, **request):
    return session.run(
        Request("ask", (Turn("user", (local_file(path), question)),), **request)
    ).answer


PHRASES = [
    ("How much is the rent?", "£18,400", 1),
    ("When was the lease made?", "3rd day of June, 2025", 1),
    ("How long is the term of the lease?", "five (5) years", 1),
    ("What is the Landlord's liability cap?", "120% of the yearly rent", 2),
    (
        "Which goods must the Tenant not store?",
        "petrol and other fuels; fireworks; used tyres",
        2,
    ),
    (
        "What services does the Landlord provide?",
        "heating, water, waste collection and night security",
        2,
    ),
    ("Under which country's laws are disputes decided?", "Northern Ireland", 3),
    ("Applicable law for our contract?", "Northern Ireland", 3),
    ("How long is the deal good for?", "five (5) years", 1),
    ("Tell me the yearly rent.", "£18,400", 1),
]


def test_most_phrases_and_lists_are_quoted_whole_and_none_is_surely_wrong(session, lease):
    answers = {(text, "quoted", n, x): ask(session, lease, x) for x, text, n in PHRASES}
    wrong = [(key, x) for key, x in answers.items() if (x.answer, x.basis, x.page) != key[:3]]
    assert len(wrong) <= 2, wrong
    assert [key for key, x in wrong if x.confidence >= SURE] == []


def test_evidence_is_that_very_place_and_not_another_with_the_same_digits(session, lease):
    for question, number in (
        ("How much notice must the Tenant give to end the lease?", 1),
        ("How soon must a new lock be paid for?", 2),
    ):
        (place,) = ask(session, lease, question).evidence
        (word,) = (x for x in words(digital(lease.read_bytes(), number)) if x.text == "90")
        assert place.page == number and Rect(*place.box).holds(Rect(*word.box))
        assert place.box[2] - place.box[0] < 0.2


def test_a_clause_about_something_else_is_no_answer(session, lease):
    answer = ask(session, lease, "How much is the deposit?")
    assert (answer.answer, answer.basis, answer.evidence, answer.found) == ("", "none", [], False)


@pytest.mark.parametrize(
    "question", ["How long does the non-compete last?", "Who is the guarantor?"]
)
def test_a_near_miss_that_gets_an_answer_is_not_sure(session, lease, question):
    answer = ask(session, lease, question)
    assert answer.basis == "none" or answer.confidence < SURE


def test_an_explanation_is_its_cited_passage(session, lease):
    answer = ask(session, lease, "How is the rent paid?", task="explain")
    assert "in four equal parts" in answer.answer
    assert [place.text for place in answer.evidence] == [answer.answer]


def test_a_record_is_typed_and_each_item_has_its_place(session, lease):
    properties = {
        "signed": {"format": "date", "description": "date on which the lease was made"},
        "yearly_rent": {"type": "number"},
        "parties": {"type": "array", "items": {"type": "string"}},
        "goods": {"type": "array", "description": "goods that the Tenant must not store"},
        "deposit": {"type": "number"},
    }
    request = Request(
        "extract", (Turn("user", (local_file(lease),)),), schema={"properties": properties}
    )
    result = session.run(request).extraction
    assert result.data == {
        "signed": "2025-06-03",
        "yearly_rent": 18400,
        "parties": ["Alder Quay Estates Ltd", "Tinsmith Cycles, Inc."],
        "goods": ["petrol and other fuels", "fireworks", "used tyres"],
        "deposit": None,
    }
    tops = [result.fields[f"/goods/{n}"].evidence[0].box[1] for n in range(3)]
    assert tops == sorted(set(tops))
    assert result.fields["/deposit"].basis == "none"


@pytest.mark.parametrize(("name", "is_degraded"), [("none", False), ("/nowhere", True)])
def test_without_the_reranker_the_planner_still_finds_a_value(lease, name, is_degraded):
    session = session_with(ScriptedModel({"": "seen"}), rerank_model=name)
    assert ask(session, lease, "How much is the yearly rent?").answer == "£18,400"
    assert bool(session._resources.degraded) == is_degraded
    session.close()


def test_a_span_model_that_fails_leaves_the_rerankers_own_phrase(lease):
    session = session_with(ScriptedModel({"": "seen"}), span_model="/nowhere")
    question = "Under which country's laws are disputes decided?"
    assert ask(session, lease, question).answer == "Northern Ireland"
    assert ["/nowhere" in x for x in session._resources.degraded] == [True]
    session.close()
