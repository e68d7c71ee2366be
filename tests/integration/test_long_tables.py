"""Every row of a table counts, on whatever page it stands and whatever it is called."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mplug_docowl import DocOwlError
from mplug_docowl.qa import whole_tables
from tests.support.pages import pdf
from tests.support.schemas import DATE, NUMBER, TEXT, rows_of

SURE = 0.9
ORDERS = rows_of(customer=TEXT, amount=NUMBER)
SUM = "What is the sum of Amount?"


def ledger(num_pages, is_headed=True):
    """Gives a PDF with twelve rows on each page, and their amounts."""
    amounts = [Decimal(100_003 * n % 9_999_991).scaleb(-2) for n in range(1, 12 * num_pages + 1)]

    def drawn(start):
        rows = [(f"Firm {n}", "2024-03-05", f"{amounts[n]:,}") for n in range(start, start + 12)]
        headings = [("Customer", "Date", "Amount")] * (is_headed or not start)
        return lambda page: page.table(480, headings + rows)

    return pdf(*map(drawn, range(0, len(amounts), 12))), amounts


@pytest.mark.parametrize("is_headed", [True, False])
def test_a_table_of_many_pages_is_extracted_filtered_and_summed_whole(reader, is_headed):
    file, amounts = ledger(35, is_headed)
    rows = reader.extract(file, rows=ORDERS).data["rows"]
    assert [row["amount"] for row in rows] == list(map(float, amounts))
    added = reader.ask(file, SUM)
    assert (added.answer, added.review, len(added.evidence)) == (f"{sum(amounts):,}", [], 420)
    counted = reader.ask(file, "How many customers have an amount over 50,000?")
    assert counted.answer == str(sum(amount > 50_000 for amount in amounts))


@pytest.mark.parametrize("limit", [200, 900], ids=["by counting", "by looking ahead"])
def test_a_table_past_the_limit_is_refused_with_that_limit(reader, monkeypatch, limit):
    monkeypatch.setattr(whole_tables, "MAX_CELLS", limit)
    file, _ = ledger(35)
    for work in (lambda: reader.ask(file, SUM), lambda: reader.extract(file, rows=ORDERS)):
        with pytest.raises(DocOwlError, match=f"has over {limit} cells, which is the limit"):
            work()


def test_a_models_guess_about_one_page_of_a_table_is_not_sure(reader):
    answer = reader.ask(ledger(3)[0], "Describe Firm 3.")
    assert "of a table that goes on over other pages" in " ".join(answer.review)


STATEMENT = [
    ("Date", "Details", "Withdrawals", "Deposits", "Balance"),
    ("03/12", "Opening balance", "", "", "500.00"),
    ("04/12", "Grocer", "62.10", "", "437.90"),
    ("06/12", "Wages", "", "900.00", "1,337.90"),
    ("09/12", "Power", "140.00", "", "1,197.90"),
    ("28/12", "Rent", "850.00", "", "347.90"),
    ("02/01", "Water", "48.30", "", "299.60"),
    ("03/01", "Garage", "19.55", "", "280.05"),
]
XS = (60, 130, 290, 390, 480)


@pytest.mark.parametrize("num_last", [1, 2, 3])
@pytest.mark.parametrize("letterhead", ["", "Account 40017733, sheet two"])
def test_a_page_without_headings_goes_on_in_the_columns_before(reader, num_last, letterhead):
    def first(page):
        page.put(60, 80, "Statement period: 3 December 2025 to 3 January 2026")
        page.table(560, STATEMENT[:-num_last], XS)
        page.put(60, 735, "Deposits are protected by the national guarantee scheme.", 8)

    def second(page):
        page.put(60, 45, letterhead)
        page.table(110, STATEMENT[-num_last:], XS)
        page.put(60, 220, "Closing balance: 280.05")

    file = pdf(first, second)
    assert reader.ask(file, "What is the total of the withdrawals?").answer == "1,119.95"
    record = reader.extract(file, rows=rows_of(date=DATE, amount=NUMBER))
    assert [tuple(row.values()) for row in record.data["rows"]] == [
        *(("2025-12-04", -62.1), ("2025-12-06", 900), ("2025-12-09", -140)),
        *(("2025-12-28", -850), ("2026-01-02", -48.3), ("2026-01-03", -19.55)),
    ]
    assert record.fields["/rows"].review == []
    assert reader.parse(file).to_markdown().count("Garage") == 1


def test_two_tables_that_may_be_one_are_not_summed_surely(reader):
    rows = [("Customer", "City", "Amount"), *((x, "Oslo", "10.00") for x in ("Ann", "Bo", "Cy"))]

    def second(page):
        page.prose(60, 150, "These customers came later in the month, after the books were shut.")
        page.table(220, rows)

    added = reader.ask(pdf(lambda page: page.table(600, rows), second), SUM)
    assert "the tables on pages 1 and 2 may be one, but were read apart" in added.review
    assert added.confidence < SURE


NAMES = ("Acme", "Total", "Total Energies", "Net Solutions", "Subtotal Ltd", "Globex", "")


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from(NAMES), min_size=2, max_size=5),
    st.sampled_from(["", "Total", "Grand total", None]),
    st.randoms(),
)
def test_only_a_row_that_the_others_add_up_to_is_a_total(reader, names, last, random):
    names = [*names, "Initech", "Umbrella"]
    random.shuffle(names)
    amounts = [Decimal(random.randrange(100, 90_000)).scaleb(-2) for _ in names]
    lines = [f"{x},2024-03-05,{y}" for x, y in zip(names, amounts, strict=True)]
    lines += [f"{last},,{sum(amounts)}"] * (last is not None)
    file = "\n".join(["Customer,Order date,Amount", *lines]).encode()
    assert reader.extract(file, rows=ORDERS).data["rows"] == [
        {"customer": x or None, "amount": float(y)} for x, y in zip(names, amounts, strict=True)
    ]
    assert reader.ask(file, SUM).answer.replace(",", "") == str(sum(amounts))


@pytest.mark.parametrize("position", range(4))
def test_with_no_other_column_a_customer_called_total_is_kept(reader, position):
    lines = ["Acme,100.00", "Globex,57.00", "Initech,75.00"]
    lines.insert(position, "Total Energies,41.00")
    file = "\n".join(["Customer,Amount", *lines]).encode()
    assert len(reader.extract(file, rows=ORDERS).data["rows"]) == 4
    assert reader.ask(file, SUM).answer == "273.00"


def test_a_total_that_is_not_the_sum_is_left_out_and_named(reader):
    file = b"Customer,Amount\nAcme,100.00\nGlobex,57.00\nInitech,75.00\nTotal,240.00"
    record = reader.extract(file, rows=ORDERS)
    assert len(record.data["rows"]) == 3
    assert 'the row "Total" is not the sum of others' in record.fields["/rows"].review[0]


def test_rows_that_are_mostly_empty_are_kept(reader):
    file = (
        b"Customer,Date,Quantity,Amount\nAcme,2024-03-05,1,9.00\nGlobex,,,4.00\nInitech,,,\nZed,,2,"
    )
    schema = rows_of(customer=TEXT, date=DATE, quantity=NUMBER, amount=NUMBER)
    rows = reader.extract(file, rows=schema).data["rows"]
    assert [row["customer"] for row in rows] == ["Acme", "Globex", "Initech", "Zed"]
