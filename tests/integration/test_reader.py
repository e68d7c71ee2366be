"""The shipped reader on small pages, through the public API.

A trained model will miss some question, so each group of questions has a floor. They guard against
broken weights and features; `benchmarks/` measures the reader.
"""

import pytest

from mplug_docowl.protocol import Request, Turn
from mplug_docowl.tasks.session import local_file
from tests.support.office_files import html
from tests.support.pages import pdf
from tests.support.sample_tables import FILES
from tests.support.scripted import ScriptedModel, session_with

FLOOR, SURE = 0.75, 0.9

BOOKING = html(
    """<h1>Heron Lake Campsite</h1>
    <p>Booking reference: HL-20417</p><p>Guest: Ann Quill</p><p>Arrival: 12 June 2027</p>
    <p>Departure: 15 June 2027</p><p>Deposit paid: £20.00</p><p>Balance due: £52.00</p>
    <p>Dogs are not allowed on the site. Firewood costs £6.50 and a canoe costs £18.
    Guests may use the showers free of charge.</p>"""
)
LETTER = html(
    """<p>Sehr geehrte Frau Berger, Ihr Vertrag endet am 30. September 2027. Die monatliche Miete
    beträgt 840,00 €. Den Schlüssel erhalten Sie von unserem Hausmeister Jonas Weber.</p>"""
)
PAGES = FILES | {"booking": BOOKING, "letter": LETTER}
GROUPS = {
    "cells": [
        ("harvest", "How much barley was there in 2021?", "4,450"),
        ("harvest", "wheat 2020", "10,215"),
        ("harvest", "What was the total harvest in 2022?", "17,650"),
        ("harvest", "What was rye in the year before 2022?", "905"),
        ("accounts", "What was the cost of licences in 2024?", "240"),
        (
            "accounts",
            'Which line item comes just after "Gross margin"?',
            "Research and development",
        ),
        ("libraries", "When was Carrow opened?", "1988-06-30"),
        ("libraries", "Which library has 61,400 books?", "Dunmore"),
    ],
    "calculations": [
        ("harvest", "How much did barley rise from 2019 to 2022?", "680"),
        ("harvest", "What was the growth rate of rye, 2019-2020?", "7.24%"),
        ("harvest", "What is the ratio of barley to rye in 2022?", "7.5"),
        ("harvest", "Add up oats, rye and barley for 2019.", "6,190"),
        ("harvest", "What is the average rye harvest?", "780"),
        ("harvest", "Was barley higher in 2020 than in 2019?", "No"),
        ("harvest", "Which crop was largest in 2020?", "Winter wheat"),
        ("booking", "What do firewood and a canoe cost together?", "24.50"),
    ],
    "filters": [
        ("ledger", "How much was spent on meals?", "78.20"),
        ("ledger", "What is the total for travel in Zurich?", "380.25"),
        ("ledger", "How many payments went to City Taxi?", "2"),
        ("ledger", "What is the total amount in November?", "427.05"),
        ("ledger", "How many payments were over 100?", "2"),
        ("libraries", "Which libraries are in Kelby?", "Ashgrove; Carrow"),
    ],
    "other words": [
        ("booking", "How much do I still have to pay?", "£52.00"),
        ("booking", "when do we leave", "15 June 2027"),
        ("booking", "Wie lautet die Buchungsnummer?", "HL-20417"),
        ("booking", "¿Cuál es la fecha de llegada?", "12 June 2027"),
        ("letter", "Wann endet der Vertrag?", "30. September 2027"),
        ("letter", "How much is the rent?", "840,00 €"),
    ],
    "verdicts": [
        ("booking", "Are dogs allowed?", "No"),
        ("booking", "Can guests use the showers?", "Yes"),
        ("booking", "Is there a swimming pool?", ""),
        ("libraries", "Does Ashgrove have a cafe?", "Yes"),
    ],
    "near misses": [
        ("harvest", "How much barley was there in 2016?", ""),
        ("harvest", "What was the harvest of millet in 2020?", ""),
        ("accounts", "What was the interest expense in 2024?", ""),
        ("booking", "What is the phone number?", ""),
        ("booking", "What is the pitch number?", ""),
    ],
}


@pytest.mark.parametrize("group", GROUPS)
def test_most_questions_of_each_kind_are_right_and_none_is_surely_wrong(reader, group):
    results = [(reader.ask(PAGES[page], x), x, answer) for page, x, answer in GROUPS[group]]
    wrong = [
        (x, result.answer, result.confidence) for result, x, y in results if result.answer != y
    ]
    assert len(wrong) <= (1 - FLOOR) * len(results), wrong
    assert [x for x in wrong if x[2] >= SURE] == []


def test_a_calculation_shows_its_working_and_cites_each_operand(reader):
    result = reader.ask(FILES["harvest"], "What is the change in rye from 2019 to 2022?")
    assert (result.basis, result.calculation) == ("computed", "640 - 760 = -120")
    assert [place.text for place in result.evidence] == ["640", "760"]


def test_a_verdict_cites_the_clause_that_settles_it(reader):
    result = reader.ask(BOOKING, "Are dogs allowed?")
    assert [place.text for place in result.evidence] == ["Dogs are not allowed on the site."]


def test_not_there_has_a_confidence_of_its_own(reader):
    result = reader.ask(BOOKING, "What is the IBAN?")
    assert (result.answer, result.basis, result.evidence) == ("", "none", [])
    assert result.confidence > 0.5


def test_a_boolean_or_a_choice_comes_from_a_box_or_a_clause_and_is_otherwise_null(reader):
    def draw(canvas):
        canvas.put(60, 100, "Type of permit: \u2610 Visitor \u2612 Resident", font="DejaVu")
        canvas.put(60, 116, "Do you hold a disabled badge? \u2610 Yes \u2612 No", font="DejaVu")
        canvas.prose(60, 160, "The permit may not be lent to another driver.")

    flags = {name: {"type": "boolean"} for name in ("has_disabled_badge", "has_garage")}
    record = reader.extract(pdf(draw), permit_type={"enum": ["visitor", "resident"]}, **flags)
    assert record.data == {
        "permit_type": "resident",
        "has_disabled_badge": False,
        "has_garage": None,
    }


def test_a_follow_up_borrows_from_the_earlier_question_and_no_other_does(tmp_path):
    (path := tmp_path / "harvest.pdf").write_bytes(FILES["harvest"])
    session = session_with(ScriptedModel({"": "seen"}))
    first = (
        Turn("user", (local_file(path), "What was barley in 2019?")),
        Turn("assistant", ("4,120",)),
    )
    for question, answer in (
        ("And in 2021?", "4,450"),
        ("What about rye?", "760"),
        ("What was rye in 2020?", "815"),
    ):
        assert (
            session.run(Request("ask", (*first, Turn("user", (question,))))).answer.answer == answer
        )
    session.close()
