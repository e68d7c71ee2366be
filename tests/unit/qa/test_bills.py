"""A bill's lines, sums and checks, which geometry and arithmetic find with no model."""

import random
from decimal import Decimal

import pytest

from mplug_docowl.qa.checks import BAD_IBAN, BAD_PRODUCT, BAD_TOTAL
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.extractors.bills import BAD_SUM
from tests.support.pages import digital
from tests.support.typed_papers import CREDIT_NOTE, GERMAN_INVOICE, INVOICE, RECEIPT, typed_pdf

HEADINGS = "Description                  Qty       Price        Amount"


def contents(*texts):
    content = typed_pdf(*texts)
    return contents_of([digital(content, number) for number in range(1, len(texts) + 1)])


def rows_of(grid):
    printed = [x for x in grid.columns if x.is_printed]
    return [tuple(x.cells[row].text for x in printed if row in x.cells) for row in grid.rows]


def proved(*texts):
    """Returns the rows of each table whose printed total bears them out."""
    return [rows_of(grid) for grid in contents(*texts).grids if grid.adds_up]


def doubts(text):
    return {(x.text, x.doubt) for x in contents(text).candidates if x.doubt}


def test_the_lines_end_where_they_add_up_whatever_they_are_called():
    assert proved(INVOICE) == [
        [
            ("Oak shelf", "4", "35.00", "140.00"),
            ("Total care wax", "2", "12.50", "25.00"),
            ("Delivery", "1", "35.00", "35.00"),
        ]
    ]
    assert [[row[-1] for row in rows] for rows in proved(GERMAN_INVOICE)] == [["1.050,00", "50,00"]]
    assert [("Returned rope", "-2", "40.00", "-80.00")] in proved(CREDIT_NOTE)


@pytest.mark.parametrize("label", ["Subtotal", "Tetal   ", "To pay  "])
def test_a_receipts_lines_need_no_headings_and_their_sum_no_known_name(label):
    lines = [("2", "Rye loaf", "7.00"), ("1", "Goat cheese", "6.48"), ("Total bran flakes", "3.50")]
    assert lines in proved(RECEIPT.replace("Subtotal", label))


@pytest.mark.parametrize("seed", range(6))
def test_any_receipt_gives_its_lines_without_tax_cash_or_change(seed):
    rng = random.Random(seed)
    names = rng.sample(
        ["Tea", "Rye loaf", "Soap", "Ink pad", "Lamp oil", "Figs"], rng.randint(2, 6)
    )
    lines = [(name, Decimal(rng.randrange(101, 4000)).scaleb(-2)) for name in names]
    net, tax = sum(x for _, x in lines), Decimal("1.17")
    closing = [("Sum", net), ("Levy", tax), ("Due", net + tax), ("Cash", Decimal("300.00"))]
    text = "\n".join(["QUAY SHOP", "", *(f"{x:<20}{y:>8}" for x, y in lines + closing)])
    assert [(name, str(amount)) for name, amount in lines] in proved(text)


@pytest.mark.parametrize("repeated", [HEADINGS, ""])
def test_lines_go_on_over_pages_without_what_stands_between(repeated):
    first = f"""
    Invoice 5120

    {HEADINGS}
    Fence panel, treated and       6       30.00        180.00
    cut to length
    Gate                           1       90.00         90.00
    Carried forward                                     270.00

    Page 1 of 2
    """
    second = f"""
    {repeated}
    Brought forward                                     270.00
    Post                           7       10.00         70.00

                                   Total                340.00
    """
    assert [
        ("Fence panel, treated and cut to length", "6", "30.00", "180.00"),
        ("Gate", "1", "90.00", "90.00"),
        ("Post", "7", "10.00", "70.00"),
    ] in proved(first, second)


def test_sections_have_their_own_subtotals():
    text = f"""
    Invoice 5121

    {HEADINGS}
    Router                         2      100.00        200.00
    Subtotal                                            200.00

    Labour

    Setup                          3       50.00        150.00
    Subtotal                                            150.00
                                   GST 10%               35.00
                                   Total                385.00
"""
    assert [[row[0] for row in rows] for rows in proved(text)] == [["Router", "Setup"]]
    assert doubts(text) == set()


def test_an_item_may_have_its_name_on_a_line_of_its_own_and_lose_a_point():
    text = """
    Receipt 4471
    Item            Qty     Price     Amount
    Green tea
                      2      1.50       3.00
    Miso soup
                      1      4.00       4 00
    Total                               7.00
    Includes VAT                        0.64
"""
    assert [("Green tea", "2", "1.50", "3.00"), ("Miso soup", "1", "4.00", "4 00")] in proved(text)


def test_sums_and_check_digits_bear_values_out():
    checked = {x.text for x in contents(INVOICE).candidates if x.is_checked}
    assert checked >= {
        "140.00",
        "12.50",
        "200.00",
        "40.00",
        "£240.00",
        "GB82 WEST 1234 5698 7654 32",
    }
    assert checked.isdisjoint({"AF-2291", "7714"})
    assert doubts(INVOICE) == doubts(RECEIPT) == doubts(GERMAN_INVOICE) == set()


@pytest.mark.parametrize(
    ("printed", "misprinted", "doubted"),
    [
        ("£240.00", "£250.00", ("£250.00", BAD_TOTAL)),
        ("7654 32", "7654 33", ("GB82 WEST 1234 5698 7654 33", BAD_IBAN)),
        ("35.00        140.00", "35.00        150.00", ("150.00", BAD_PRODUCT)),
    ],
)
def test_a_failed_check_marks_the_value_and_leaves_it_as_printed(printed, misprinted, doubted):
    assert doubts(INVOICE.replace(printed, misprinted)) == {doubted}


def test_lines_that_do_not_add_up_say_so():
    grids = contents(RECEIPT.replace("6.48", "8.48")).grids
    (lines,) = (x for x in grids if BAD_SUM in x.review)
    assert ([row[-1] for row in rows_of(lines)], lines.adds_up) == (["7.00", "8.48", "3.50"], False)


def test_a_discount_on_the_line_explains_its_amount():
    text = """
    Description          Qty       Unit price      Discount       Amount
    Lamp                   2            50.00           10%        90.00
    Bulb                   4             2.00                       8.00
"""
    assert doubts(text) == set()
    assert doubts(text.replace("10%", "20%")) == {("90.00", BAD_PRODUCT)}


def test_a_statement_is_no_bill_and_keeps_its_fees():
    text = """
    Date         Details                    Paid out      Balance
    01/03/2026   Balance brought forward                   500.00
    14/03/2026   Cash withdrawal               40.00       460.00
    16/03/2026   Bank fee                       5.00       455.00
    17/03/2026   Total Energies                55.00       400.00
                 Total                        100.00
"""
    names = [row[1] for row in rows_of(contents(text).grids[0])]
    assert (names, proved(text)) == (["Cash withdrawal", "Bank fee", "Total Energies"], [])


def test_the_balance_tells_money_out_from_money_in_whatever_the_headings():
    text = """
    Day     Text          Alpha       Beta      Sum left
    01/03   Opening                               500.00
    02/03   Wages        900.50                 1,400.50
    03/03   Rent                     700.00       700.50
    04/03   Fuel                      40.25       660.25
    05/03   Refund        10.00                   670.25
    """
    signed = contents(text).grids[0].movements.signed
    assert list(map(str, signed.numbers.values())) == ["900.50", "-700.00", "-40.25", "10.00"]


def test_two_tables_side_by_side_keep_their_own_names():
    text = """
    Earnings      Now       Year      Deductions      Now       Year
    Basic       900.00   1,800.00     Pension        45.00      90.00
    Bonus        50.00      75.00     Union           5.00      10.00
    Shift        20.00      30.00     Canteen         8.00      16.00
    """
    cells = {(x.label[:1], x.heading, x.text) for x in contents(text).candidates if x.cell}
    assert (("Pension",), ("Year",), "90.00") in cells
    assert (("Basic",), ("Year",), "90.00") not in cells


def test_a_line_that_costs_as_much_as_the_one_before_is_not_their_sum():
    text = """
    2 Tea         3.00
    Cake          3.00
    Soup          4.50
    Total        10.50
    """
    assert ["3.00", "3.00", "4.50"] in [[row[-1] for row in rows] for rows in proved(text)]
