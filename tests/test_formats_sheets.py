"""CSV and workbooks, as people save them."""

import csv
import datetime
import io

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from tests.offices import COSTS, blocks, grids, opendocument, parsed, saved, values, workbook


def written(rows, separator=",", end="\n", **options):
    csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=end, **options).writerows(
        rows
    )
    return file.getvalue()


SAVED = {
    "plain": written(COSTS),
    **{f"parted by {x!r}": written(COSTS, x) for x in ";\t|"},
    **{f"ended by {x!r}": written(COSTS, end=x) for x in ("\r\n", "\r", "\r\r\n")},
    **{x: written(COSTS).encode(x) for x in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "quoted": written(COSTS, quoting=csv.QUOTE_ALL),
    "spaced": written(COSTS).replace(",", ", "),
    "declared": "sep=;\n" + written(COSTS, ";"),
    "titled": written([["Costs, by quarter"], [], *COSTS], ";"),
    "padded title": written([["Costs", "", ""], ["", "", ""], *COSTS, ["", "", ""]]),
    "preamble": written([["Account", "Main"], ["Printed", "2026-01-05"], [], *COSTS]),
    "empty rows": written([[], COSTS[0], [], COSTS[1], [], [], COSTS[2], [], ["Source: us"]]),
    "offset": written([["", *row, ""] for row in COSTS]),
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_gives_one_table_however_it_was_saved(form):
    assert grids(SAVED[form]) == [(COSTS, 1)]


def test_decimal_commas_are_not_separators():
    rows = [["Posten", "Betrag"], ["Miete", "1.200,50"], ["Strom", "80,25"]]
    assert grids(written(rows, ";")) == grids(written(rows)) == [(rows, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Net: 1,000.00\nTax: 1,200.00\nTotal: 2,200.00",
        "Rent 1,200\nPower 1,310\nWater 2,045",
        "Dear Sam, thank you.\nWe owe Smith,John the sum of 1,200.\nYours, Ann",
        "It came late; we paid.\nIt was broken; we sent it back.\nWe wait; they do not.",
    ],
)
def test_text_with_commas_is_not_csv(text):
    result = parsed(text)
    assert (result.tables, result.pages[0].text) == ([], text)


CELL = st.text("ab Z9é中א,;\"'-\n", max_size=60).map(lambda x: " ".join(f"x{x}".split()))


@settings(max_examples=25)
@given(st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=4), st.integers(1, 40))
def test_a_table_comes_out_as_it_went_in(rows, times):
    rows = [["Name", "Kind", "Note"], *rows * times]
    book = workbook(rows)
    for cell in book.active[1]:
        cell.font = Font(bold=True)
    assert grids(saved(book)) == [(rows, 1)]


def test_a_long_wide_sheet_repeats_its_headings_and_cuts_nothing():
    rows = [["Shop", *(f"Week {n}" for n in range(40))]]
    rows += [[f"Shop {row}", *(str(100 * row + n) for n in range(40))] for row in range(90)]
    rows[50][3] = " ".join(["a long remark"] * 1500)
    result = parsed(saved(workbook(rows)))
    assert len(result.pages) > 2 and [table.grid() for table in result.tables] == [rows]
    for page in result.pages:
        (table,) = (block.table for block in page.blocks)
        assert table.grid()[0] == rows[0]
        assert all(0 < x.box[0] < x.box[2] < 1 and 0 < x.box[1] < x.box[3] < 1 for x in table.cells)


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1234.5, "#,##0.00", "1,234.50"),
        (-1234, '_($* #,##0_);_($* (#,##0);_($* "-"??_);_(@_)', "$(1,234)"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (1234.5, "#,##0.00 EUR", "1,234.50 EUR"),
        (0.125, "0.0%", "12.5%"),
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (42, "00000", "00042"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 3, 5), "DD.MM.YYYY", "05.03.2024"),
        (datetime.date(2024, 3, 5), "d-mmm-yy", "5-Mar-24"),
        (datetime.date(2024, 3, 5), "mm-dd-yy", "2024-03-05"),
        (datetime.time(13, 5), "h:mm AM/PM", "1:05 PM"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
    ],
)
def test_values_are_as_shown(value, code, shown):
    book = workbook([[value]])
    book.active["A1"].number_format = code
    assert blocks(saved(book)) == [("paragraph", shown)]


@pytest.mark.parametrize("result", [12, None])
def test_a_formula_gives_its_saved_value_or_a_reason_for_review(result):
    rows = [["Item", "Cost"], ["Ink", 5], ["Pen", 7]]
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([*rows, ["Total"]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("B4", "=SUM(B2:B3)", None, result or 0)
    unsaved = saved(workbook([*rows, ["Total", "=SUM(B2:B3)"]]))
    for content in [file.getvalue()] + [unsaved] * (not result):
        read = parsed(content)
        assert read.tables[0].grid()[-1] == ["Total", str(result or "")]
        assert ["without their values" in reason for reason in read.review] == [True] * (not result)


def test_what_is_hidden_is_left_out_and_named():
    book = workbook([*COSTS, ["Old", "1", "2"]])
    book.active.row_dimensions[4].hidden = book.active.column_dimensions["B"].hidden = True
    book.create_sheet("Wages").append(["secret"])
    book["Wages"].sheet_state = "hidden"
    result = parsed(saved(book))
    assert result.to_text() == "Department\tQ2\nCafé\t-438.5\nLegal\t9640"
    assert "hidden rows" in result.review[0] and "'Wages'" in result.review[1]


def test_a_sheet_with_titles_merged_headings_and_two_tables():
    first = [["Region", "2025", "", "2026", ""], ["", "Plan", "Actual", "Plan", "Actual"]]
    first += [["North", "1", "2", "3", "4"], ["South", "5", "6", "7", "8"]]
    second = [["Name", "Salary"], ["Bo", "51000"], ["Cy", "43000"]]
    above = [["Budget"], ["in thousands of euros"], ["Prepared by", "Ann Lee"], ["Year", "2026"]]
    book = workbook([*above, [], *first, [], ["Staff"], *second])
    for merged in ("A1:E1", "A6:A7", "B6:C6", "D6:E6"):
        book.active.merge_cells(merged)
    assert grids(saved(book)) == [(first, 2), (second, 1)]
    budget, staff = parsed(saved(book)).tables
    assert [(x.row_span, x.column_span) for x in budget.cells[:3]] == [(2, 1), (1, 2), (1, 2)]
    assert (budget.unit, staff.caption) == ("in thousands of euros", "Staff")
    assert values(saved(book))["Prepared by"] == "Ann Lee"


def test_tables_side_by_side_are_two():
    rows = [
        [*row, "", *other]
        for row, other in zip(COSTS, [["Tax", "Rate"], ["VAT", "20%"], []], strict=True)
    ]
    rows += [["IT", "3", "4"]]
    assert [len(grid[0]) for grid, _ in grids(saved(workbook(rows)))] == [3, 2]


def test_ods_gives_shown_values_and_skips_a_million_empty_rows():
    def cell(text, more=""):
        return f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>"

    empty = '<table:table-cell table:number-columns-repeated="16000"/>'
    body = f"""<office:spreadsheet><table:table table:name="Rates">
        <table:table-row>{cell("Kind")}{cell("Old")}{cell("New")}{empty}</table:table-row>
        <table:table-row>{cell("VAT")}
        {cell("20%", 'table:formula="=1/5" office:value="0.2" table:number-columns-repeated="2"')}
        </table:table-row>
        <table:table-row table:visibility="collapse">{cell("secret")}</table:table-row>
        <table:table-row table:number-rows-repeated="1048000">{empty}</table:table-row>
        </table:table></office:spreadsheet>"""
    assert parsed(opendocument(body)).to_text() == "Rates\n\nKind\tOld\tNew\nVAT\t20%\t20%"
