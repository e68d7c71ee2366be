"""What the extractors find on a page, and what they know of each candidate's surroundings."""

import random
from datetime import date
from decimal import Decimal

import pytest

from mplug_docowl.qa.extractors import contents_of
from tests.support.pages import digital, pdf
from tests.support.sample_tables import FILES, page_of
from training.layout import from_html


def found(draw):
    return contents_of([digital(pdf(draw))]).candidates


def only(candidates, text):
    (candidate,) = (x for x in candidates if x.text == text)
    return candidate


def test_a_cell_knows_its_row_column_section_and_unit():
    cell = only(contents_of([digital(FILES["accounts"])]).candidates, "310")
    assert (cell.label, cell.heading, cell.section[0]) == (
        ("Licences",),
        ("2023",),
        "Cost of revenue:",
    )
    assert (cell.number, cell.unit) == (310, "thousands")


@pytest.mark.parametrize("seed", range(4))
def test_every_cell_is_a_candidate_under_its_own_names(seed):
    rng = random.Random(seed)
    places = rng.sample([f"{a} {b}" for a in ("North", "Old") for b in ("Mill", "Quay", "Park")], 5)
    headings = rng.choice([["Q1", "Q2", "Q3"], ["2018", "2019", "2020"], ["Rent", "Fuel", "Wages"]])
    rows = [[place, *(f"{rng.randrange(9999):,}" for _ in headings)] for place in places]
    page = page_of("Sites", "\n".join(map("|".join, (["Site", *headings], *rows))))
    cells = {(x.label, x.heading, x.text) for x in contents_of([page]).candidates}
    assert cells >= {((x[0],), (y,), z) for x in rows for y, z in zip(headings, x[1:], strict=True)}


def test_totals_are_no_entries_whether_or_not_they_say_so():
    named, _ = contents_of([digital(FILES["harvest"])]).grids
    assert list(named.columns[0].rows_by_text) == ["Barley", "Oats", "Winter wheat", "Rye"]
    rows = "Area|Homes|Flats\nCounty|9,630|4,410\nKelby|5,210|1,300\nMarton|4,420|3,110"
    unnamed, _ = contents_of([page_of("Housing", rows)]).grids
    assert list(unnamed.columns[0].rows_by_text) == ["Kelby", "Marton"]


def test_a_transposed_grid_leaves_out_the_column_that_the_others_add_up_to():
    rows = "Shop|May|June|Both\nElm|41|52|93\nOak|15|26|41\nAsh|7|9|16"
    _, transposed = contents_of([page_of("Sales", rows)]).grids
    assert list(transposed.columns[0].rows_by_text) == ["May", "June"]
    assert list(transposed.columns[1].numbers.values()) == [41, 52]


def test_a_line_knows_the_lines_around_it_and_an_address_is_one_candidate():
    def draw(canvas):
        for count, text in enumerate(("Deliver to", "Ann Quill", "8 Mill Lane", "Otley LS21 1AA")):
            canvas.put(60, 100 + 13 * count, text)

    candidates = found(draw)
    assert only(candidates, "Ann Quill").heading == ("Deliver to",)
    assert only(candidates, "8 Mill Lane, Otley LS21 1AA").section == ("Deliver to",)


def test_a_sentences_typed_spans_have_their_own_boxes_and_cite_the_sentence():
    text = "A fee of $1,250.50 is due on 3 June 2027, and interest of 4.5% is added after 30 days."
    candidates = found(lambda canvas: canvas.prose(60, 100, text))
    fee, day, rate = (only(candidates, x) for x in ("$1,250.50", "3 June 2027", "4.5%"))
    assert (fee.number, day.day, rate.unit) == (Decimal("1250.50"), date(2027, 6, 3), "%")
    assert (fee.label, fee.regions[0].text) == (("A fee of",), text)
    assert fee.regions[0].box[2] < day.regions[0].box[0]
    assert only(candidates, "30 days").number == 30


def test_both_ends_of_a_period_are_candidates():
    candidates = found(lambda canvas: canvas.put(60, 100, "Cover 03/14/2026 - 09/14/2026"))
    assert {"03/14/2026", "09/14/2026", "03/14/2026 - 09/14/2026"} <= {x.text for x in candidates}


def test_boxes_give_a_verdict_each_and_a_choice_for_their_group():
    def draw(canvas):
        canvas.put(60, 100, "Type of permit: \u2610 Visitor \u2612 Resident", font="DejaVu")
        canvas.put(60, 116, "Do you own a garage? \u2612 Yes \u2610 No", font="DejaVu")

    boxed = {
        (x.label[0], x.text)
        for x in found(draw)
        if x.regions[0].text[0] in "\u2610\u2612" and x.label
    }
    assert boxed >= {
        ("Type of permit:", "Resident"),
        ("Visitor", "No"),
        ("Do you own a garage?", "Yes"),
    }


def test_a_box_that_is_called_no_gives_no_verdict_of_its_own():
    candidates = found(lambda x: x.put(60, 100, "Insured? \u2610 Yes \u2612 No", font="DejaVu"))
    assert [x.text for x in candidates if x.kind == "tick"] == []


def test_unmarked_rows_of_words_over_the_figures_are_headings():
    rows = "<tr><td><td colspan=2>June 30,<tr><td>In millions<td>2019<td>2018"
    rows += "<tr><td>Wages<td>71.2<td>83.3<tr><td>Taxes<td>9.5<td>8.1"
    cell = only(contents_of(from_html(f"<table>{rows}</table>")).candidates, "83.3")
    assert cell.heading == ("2018", "June 30,")


def test_a_section_ends_with_its_total_and_holds_the_sections_within_it():
    rows = """|2025|2024
        Operating activities:||
        Net income|8,120|7,310
        Changes in assets:||
        Receivables|(1,300)|(640)
        Net cash from operating activities|6,820|6,670
        Investing activities:||
        Equipment|(2,950)|(2,100)"""
    candidates = contents_of([page_of("Cash", rows, (60, 360, 450))]).candidates
    assert only(candidates, "(640)").section[:2] == ("Changes in assets:", "Operating activities:")
    assert (
        only(candidates, "Operating activities:").neighbours["next_section"].text
        == "Investing activities:"
    )


def test_a_value_of_two_tables_side_by_side_has_the_label_of_its_own():
    rows = (
        "Earnings|Amount|Deductions|Amount\nSalary|4,200.00|Pension|42.78\n"
        "Bonus|300.00|Dental|20.92"
    )
    candidates = contents_of([page_of("Pay", rows, (60, 160, 260, 360))]).candidates
    assert ("Dental",) in [x.label[:1] for x in candidates if x.text == "20.92"]


def test_a_blank_field_is_a_candidate_with_no_text():
    def draw(canvas):
        canvas.put(60, 100, "Cost centre:")
        canvas.line(200, 690, 360, 690)

    assert only(found(draw), "").label == ("Cost centre",)
