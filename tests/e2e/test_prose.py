"""Answers from running text, with the real text models. The vision model says only "seen"."""

import pytest

from mplug_docowl.document.geometry import Rect
from mplug_docowl.protocol import Request, Turn
from mplug_docowl.tasks.session import local_file
from tests.support.pages import digital, pdf, words
from tests.support.scripted import ScriptedModel, session_with

pytestmark = pytest.mark.real_model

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


@pytest.mark.parametrize(
    ("question", "expected", "number"),
    [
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
    ],
)
def test_the_whole_phrase_or_list_is_quoted(session, lease, question, expected, number):
    answer = ask(session, lease, question)
    assert (answer.answer, answer.basis, answer.page) == (expected, "quoted", number)


def test_evidence_is_that_very_place_and_not_another_with_the_same_digits(session, lease):
    for question, number in (
        ("How much notice must the Tenant give to end the lease?", 1),
        ("How soon must a new lock be paid for?", 2),
    ):
        (place,) = ask(session, lease, question).evidence
        (word,) = (x for x in words(digital(lease.read_bytes(), number)) if x.text == "90")
        assert place.page == number and Rect(*place.box).holds(Rect(*word.box))
        assert place.box[2] - place.box[0] < 0.2


@pytest.mark.parametrize(
    "question",
    ["How much is the deposit?", "How long does the non-compete last?", "Who is the guarantor?"],
)
def test_a_clause_about_something_similar_is_no_answer(session, lease, question):
    answer = ask(session, lease, question)
    assert (answer.answer, answer.basis, answer.evidence, answer.found) == ("", "none", [], False)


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
        "guarantor": {"type": "string"},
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
        "guarantor": None,
    }
    tops = [result.fields[f"/goods/{n}"].evidence[0].box[1] for n in range(3)]
    assert tops == sorted(set(tops))
    assert result.fields["/guarantor"].basis == "none"


@pytest.mark.parametrize(
    ("options", "is_degraded"),
    [({"span_model": "none"}, False), ({"rerank_model": "/nowhere"}, True)],
)
def test_the_reader_finds_a_phrase_without_the_other_text_models(lease, options, is_degraded):
    session = session_with(ScriptedModel({"": "seen"}), **options)
    question = "Under which country's laws are disputes decided?"
    assert ask(session, lease, question).answer == "Northern Ireland"
    assert bool(session._resources.degraded) == is_degraded
    session.close()
