"""Records from the shipped reader, through the public API.

A trained model will miss some field, so each paper has a floor. Rows are copied, and are exact.
"""

import pytest

from mplug_docowl.qa.checks import BAD_PRODUCT, BAD_TOTAL
from tests.support.office_files import html, table
from tests.support.schemas import DATE, NUMBER, TEXT, rows_of
from tests.support.typed_papers import (
    CREDIT_NOTE,
    FORM,
    GERMAN_INVOICE,
    INVOICE,
    PAYSLIP,
    RECEIPT,
    typed_pdf,
)

FLOOR, SURE = 0.75, 0.9
LINES = rows_of(description=TEXT, quantity=NUMBER, unit_price=NUMBER, amount=NUMBER)
RECORDS = {
    INVOICE: {
        "supplier_name": "Alder & Finch Joinery Ltd",
        "supplier_address": "4 Tanner's Yard, York YO1 7HH",
        "bill_to_name": "Marsh End School",
        "invoiceId": "AF-2291",
        "customer_id": "7714",
        "issue_date": "2026-06-09",
        "net": 200,
        "vat": 40,
        "total": 240,
        "amount_due": 140,
        "currency": "GBP",
        "iban": "GB82 WEST 1234 5698 7654 32",
        "due_date": None,
        "po_number": None,
        "email": None,
    },
    RECEIPT: {
        "store": "QUAYSIDE PANTRY",
        "address": "12 Rope Walk, Old Harbour, 41200 Port Ellis",
        "date": "14/05/26",
        "phone": "03-5550 1177",
        "total": 17,
        "tax": 0.96,
        "cash": 50,
        "change": 33,
        "iban": None,
    },
    GERMAN_INVOICE: {
        "vendor": "Imkerei Wendt GmbH",
        "customer": "Hofladen Sommer KG",
        "order_number": "H-5561",
        "invoice_date": "2026-04-02",
        "due_date": "2026-04-16",
        "net": 1100,
        "total": 1183,
        "phone": None,
    },
    CREDIT_NOTE: {"number": "CR-118", "po": "77001234", "net": -80, "tax": -16, "total": -96},
    FORM: {"birth_date": "1990-05-03", "home_town": "Whitby", "locker": None, "email": None},
}


def schema_for(name, value):
    return DATE if name.endswith("_date") else NUMBER if isinstance(value, int | float) else TEXT


def rows(reader, content, schema=LINES, name="lines"):
    record = reader.extract(content, **{name: schema})
    return [tuple(row.values()) for row in record.data[name]], record.fields


@pytest.mark.parametrize("paper", RECORDS, ids=["invoice", "receipt", "German", "credit", "form"])
def test_most_fields_of_a_paper_are_right_and_none_is_surely_wrong(reader, paper):
    expected = RECORDS[paper]
    record = reader.extract(typed_pdf(paper), **{x: schema_for(x, y) for x, y in expected.items()})
    wrong = {
        x: (y, record.fields[f"/{x}"].confidence)
        for x, y in record.data.items()
        if y != expected[x]
    }
    assert len(wrong) <= (1 - FLOOR) * len(expected), wrong
    assert {x: y for x, y in wrong.items() if y[1] >= SURE} == {}


def test_line_items_are_copied_with_their_places_and_without_the_sums(reader):
    lines, supports = rows(reader, typed_pdf(INVOICE))
    assert lines == [
        ("Oak shelf", 4, 35, 140),
        ("Total care wax", 2, 12.5, 25),
        ("Delivery", 1, 35, 35),
    ]
    assert supports["/lines/1/unit_price"].evidence[0].text == "12.50"
    assert (supports["/lines"].review, supports["/lines/0/amount"].unit) == ([], "GBP")


def test_columns_are_found_by_their_meaning_in_another_language_or_with_no_headings(reader):
    german, _ = rows(reader, typed_pdf(GERMAN_INVOICE))
    assert german == [("Waldhonig", 150, 7, 1050), ("Kerzen", 10, 5, 50)]
    bought, _ = rows(
        reader, typed_pdf(RECEIPT), rows_of(name=TEXT, qty=NUMBER, price=NUMBER), "items"
    )
    assert bought == [
        ("Rye loaf", 2, 7),
        ("Goat cheese", 1, 6.48),
        ("Total bran flakes", None, 3.5),
    ]


def test_an_array_is_taken_from_the_table_of_its_name(reader):
    found, _ = rows(reader, typed_pdf(PAYSLIP), rows_of(name=TEXT, amount=NUMBER), "deductions")
    assert found == [("Income tax", 372.2), ("Pension", 145.45)]


def test_a_failed_check_is_reported_and_the_value_kept(reader):
    record = reader.extract(typed_pdf(INVOICE.replace("£240.00", "£250.00")), total=NUMBER)
    assert (record.data["total"], record.fields["/total"].review) == (250, [BAD_TOTAL])
    lines, supports = rows(reader, typed_pdf(INVOICE.replace("  140.00", "  150.00", 1)))
    assert (lines[0][3], supports["/lines/0/amount"].review) == (150, [BAD_PRODUCT])
    assert supports["/lines"].confidence < SURE


def test_one_side_of_a_statement_has_only_its_own_rows_and_a_signed_amount_has_all(reader):
    ledger = [
        ("Date", "Text", "Withdrawals", "Deposits"),
        ("2026-03-02", "Wages", "", "900.50"),
        ("2026-03-03", "Rent", "700.00", ""),
        ("2026-03-04", "Fuel", "40.25", ""),
        ("2026-03-05", "Refund", "", "10.00"),
    ]
    found, _ = rows(reader, html(table(ledger)), rows_of(text=TEXT, deposit=NUMBER), "deposits")
    assert found == [("Wages", 900.5), ("Refund", 10)]
    both = html(table([*ledger, ("2026-03-06", "Swap", "5.00", "6.00")]))
    found, _ = rows(reader, both, rows_of(text=TEXT, amount=NUMBER), "transactions")
    assert [amount for _, amount in found] == [900.5, -700, -40.25, 10, None]


def test_arrays_of_single_values_come_from_a_list_or_a_column(reader):
    texts, numbers = ({"type": "array", "items": each} for each in (TEXT, NUMBER))
    record = reader.extract(typed_pdf(FORM), sports=texts, coaches=texts, fees=numbers)
    assert list(record.data.values()) == [
        ["rowing", "table tennis"],
        ["Ann Pike", "Raj Rao"],
        [12, 15],
    ]
    assert record.fields["/coaches/1"].evidence[0].text == "Raj Rao"
