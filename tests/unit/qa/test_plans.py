"""The conditions that a question suggests, and what the executor makes of a plan."""

from decimal import Decimal

import pytest

from mplug_docowl.document.notation import Notation
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.executor import execute
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.languages import is_english, is_served
from mplug_docowl.qa.plan import Condition, PartialDate, Plan
from mplug_docowl.qa.planners.conditions import asked_conditions
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from tests.support.pages import digital
from tests.support.sample_tables import FILES
from training.layout import from_html

ENGLISH = Notation(".", is_day_first=False, is_english=True)
(LEDGER,) = contents_of([digital(FILES["ledger"])]).grids
DAY, PAYEE, KIND, TOWN, AMOUNT = LEDGER.columns
ALL = Condition(LEDGER)
TRAVEL, ZURICH = (
    Condition(LEDGER, "is", KIND, ("Travel",)),
    Condition(LEDGER, "is", TOWN, ("Zurich",)),
)


def value(text, name=""):
    unit = "%" * text.endswith("%")
    return Candidate("cell", text, (), (name,), ("2024",), unit=unit).typed(ENGLISH)


@pytest.mark.parametrize(
    ("operation", "operands", "calculation"),
    [
        ("sum", ("0.10", "0.20", "(5)"), "0.10 + 0.20 + (-5) = -4.70"),
        ("mean", ("2,202", "1,939", "2,213"), "(2,202 + 1,939 + 2,213) / 3 = 2,118"),
        ("difference", ("640", "905"), "640 - 905 = -265"),
        ("ratio", ("10", "9"), "10 / 9 = 1.1111"),
        ("share", ("760", "15,830"), "760 / 15,830 = 4.8%"),
        ("change", ("815", "760"), "(815 - 760) / 760 = 7.24%"),
        ("change", ("(50)", "(100)"), "((-50) - (-100)) / 100 = 50%"),
        ("product", ("12", "$19.90"), "12 \u00d7 19.90 = 238.80"),
        ("product", ("80.00", "7.5%"), "80.00 \u00d7 7.5% = 6.00"),
        ("days", ("1 March 2024", "1 February 2024"), "1 March 2024 - 1 February 2024 = 29"),
    ],
)
def test_arithmetic_is_exact_and_shows_its_working(operation, operands, calculation):
    result = execute(Plan(operation, tuple(map(value, operands))))
    assert (result.calculation, result.text) == (calculation, calculation.rpartition(" = ")[2])
    assert (result.basis, [x.text for x in result.cited]) == ("computed", list(operands))


def test_a_comparison_names_the_winner_by_what_sets_it_apart():
    pair = value("1,190", "Oats"), value("640", "Rye")
    assert [execute(Plan(x, pair)).text for x in ("larger", "smaller", "exceeds")] == [
        "Oats",
        "Rye",
        "Yes",
    ]


@pytest.mark.parametrize("operation", ["ratio", "share", "change"])
def test_nothing_is_divided_by_zero(operation):
    assert execute(Plan(operation, (value("4"), value("0")))) is None


@pytest.mark.parametrize(
    ("operation", "conditions", "output", "answer"),
    [
        ("total", (TRAVEL, ZURICH), None, "380.25"),
        ("total", (Condition(LEDGER, "is_not", KIND, ("Travel",)),), None, "78.20"),
        ("total", (Condition(LEDGER, "=", DAY, limits=(PartialDate(0, 11),)),), None, "427.05"),
        ("count", (Condition(LEDGER, ">", AMOUNT, limits=(Decimal(58),)),), None, "2"),
        ("count", (Condition(LEDGER, ">", AMOUNT, limits=(Decimal(999),)),), None, "0"),
        ("median", (ALL,), None, "52.40"),
        ("range", (ALL,), None, "298.25"),
        ("highest", (ALL,), PAYEE, "Swiss Air"),
        ("second_lowest", (ZURICH,), AMOUNT, "31.40"),
        ("top_group", (ALL,), TOWN, "Zurich"),
        ("commonest", (ALL,), PAYEE, "City Taxi"),
        ("distinct", (ALL,), PAYEE, "5"),
        ("last", (TRAVEL,), DAY, "18 Nov 2026"),
        ("previous", (ZURICH,), PAYEE, "Le Bouchon"),
        ("list", (TRAVEL,), PAYEE, "Rail Europe; Swiss Air; City Taxi"),
    ],
)
def test_a_plan_runs_over_the_rows_that_meet_every_condition(operation, conditions, output, answer):
    assert execute(Plan(operation, (), conditions, AMOUNT, output)).text == answer


def test_a_tie_gives_every_row():
    page = from_html(
        "<table><tr><th>Team<th>Wins<tr><td>Elm<td>4<tr><td>Oak<td>1<tr><td>Ash<td>4</table>"
    )
    (grid,) = contents_of(page).grids
    assert execute(Plan("highest", (), (Condition(grid),), *grid.columns[::-1])).text == "Elm; Ash"


@pytest.mark.parametrize(
    ("question", "amounts"),
    [
        ("What did I spend with City Taxi?", ["58.00", "12.00"]),
        ("what went on meal", ["46.80", "31.40"]),
        ("Rail Europe and Swiss Air together", ["142.00", "310.25"]),
        ("How many were over $100?", ["142.00", "310.25"]),
        ("total between 4 and 17 November", ["46.80", "310.25", "58.00"]),
        ("Wie viel im Dezember?", ["31.40"]),
        ("spent after 11/17", ["12.00", "31.40"]),
    ],
)
def test_the_filter_that_a_question_means_is_among_those_offered(question, amounts):
    offered = asked_conditions(LEDGER, Query.of(question, ENGLISH))
    assert amounts in [[AMOUNT.cells[row].text for row in sorted(x.rows)] for x, _ in offered]


def test_a_long_table_offers_the_rows_that_a_question_names_and_sums_them_all():
    rows = "".join(f"<tr><td>Firm {n}<td>{n}.50" for n in range(1, 400))
    table = NodeTable(contents_of(from_html(f"<table><tr><th>Customer<th>Amount{rows}</table>")))
    nodes = table.asked(Query.of("What is the amount of Firm 287?", ENGLISH)).nodes
    cells = [x.text for x in nodes if isinstance(x, Candidate)]
    assert "287.50" in cells and len(cells) < 100
    (grid,) = table.contents.grids
    assert execute(Plan("total", (), (Condition(grid),), grid.columns[1])).text == "79,999.50"


@pytest.mark.parametrize(
    ("text", "english", "served"),
    [
        ("What is the total that Müller & Søn must pay?", True, True),
        ("invoice_number", True, True),
        ("Wie hoch ist die Gebühr für den Zähler?", False, True),
        ("¿Cuál es el importe de la factura?", False, True),
        ("Какая сумма к оплате?", False, False),
        ("Jaka jest łączna kwota do zapłaty?", False, False),
        ("Vad är det som jag ska betala och när?", False, False),
        ("合計金額はいくらですか", False, False),
    ],
)
def test_a_language_that_the_reader_lacks_is_noticed(text, english, served):
    assert (is_english(text), is_served(text)) == (english, served)
