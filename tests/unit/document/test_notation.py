"""Numbers and dates read back as what was printed."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import (
    format_currency,
    format_decimal,
    get_decimal_symbol,
    get_territory_currencies,
)
from hypothesis import example, given
from hypothesis import strategies as st

from mplug_docowl.document.notation import Notation, identifiers
from mplug_docowl.document.notation.dates import find_dates
from mplug_docowl.document.notation.number_words import CARDINAL, ORDINAL, read_spelt
from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.json_schema.fields import Field
from mplug_docowl.qa import values

locales = st.sampled_from(
    [
        *("de_DE", "de_AT", "de_CH", "fr_FR", "es_ES", "it_IT", "nl_NL", "pt_PT", "fi_FI"),
        *("sv_SE", "da_DK", "nb_NO", "pl_PL", "cs_CZ", "ru_RU", "en_GB", "en_US", "en_IN"),
    ]
)
days = st.dates(date(1969, 1, 1), date(2068, 12, 31))


def amounts(places):
    return st.integers(-(10**12), 10**12).map(lambda x: Decimal(x).scaleb(-places))


def misread(read, spellings):
    return {x: read(x) for value, texts in spellings.items() for x in texts if read(x) != value}


def test_numbers_as_they_are_printed():
    spellings = {
        Decimal("0.125"): ("0.125", "0,125", ".125"),
        Decimal("1234.567"): ("1234.567", "1.234,567 €", "1 234,567", "1'234.567"),
        Decimal("-386.40"): ("386.40-", "386,40- EUR\n", "\u2212386.4 %", "Total CHF-386.40"),
        Decimal("-1.5"): ("(1.5)%", "(1.5m)", "$ (1.50)", "Loss for the three months (1.5)"),
        -1_500_000: ("($1.5m)", "-1.5 million", "1,5 Mio. €-", "-1.500E+06"),
        -5: ("Discount -RM 5.00", "Balance: - 5", "-R5"),
        1234567: ("1 234 567", "12,34,567", "1.234.567"),
        500: ("Rs.500", "Total....500", "Fr. 500.\u2013", "500,- €"),
        10: ("INV-10", "Total - 10", "Total ---10", "10-20", "Form 10-K", "(VAT 10%)"),
        30: ("thirty (30) days", "Thirty Dollars ($30.00)", "thirty per cent (30%)"),
        1 - 10**30: ("-" + "9" * 30,),
        None: ("", "many", "1.2.3", "12,34.5", "9" * 31),
    }
    assert misread(Notation().number, spellings) == {}


def test_dates_as_they_are_printed():
    spellings = {
        date(2007, 1, 10): (
            "the 10th day of January, 2007",
            "this __10 th__ day of\nJanuary in the year 2007",
            "the Tenth day of January, A.D. 2007",
            "January the 10th, 2007",
        ),
        date(2024, 2, 1): ("1er février 2024", "01.02.2024", "20240201", "2024年2月1日"),
        date(2020, 1, 5): ("Jan. 5th 2020", "5. Jänner 2020", "2020-Jan-05", "2020-01-05T10:30"),
        date(2018, 12, 25): ("25DEC18", "25-Dec-18 10:30", "Dec 25, '18", "25122018", "12252018"),
        date(2021, 3, 5): ("5 de marzo de 2021", "a 5 días del mes de marzo del año 2021"),
        date(2021, 3, 21): (
            "the twenty-first of March 2021",
            "Item 12 March 21, 2021",
            "21/03/2021, due 5 April 2021",
            "21.03.2021-20.04.2021",
            "21-03-202116:00:43",
            "21/03/2116:00",
            "Order 20200101 of 21/3/21",
        ),
        None: (
            *("March 2024", "5 March 10:30", "10 out of 12", "31 February 2024", "13/13/2024"),
            *("1.2.3", "123-4-5", "10.1.12.13", "INV-20240201", "240201", "² May 20²"),
        ),
    }
    assert misread(Notation().date, spellings) == {}


@given(locales, amounts(2), st.sampled_from(["standard", "accounting"]), st.booleans())
def test_money_needs_no_locale(locale, amount, style, is_foreign):
    currency = "USD" if is_foreign else get_territory_currencies(locale[-2:])[0]
    text = format_currency(amount, currency, locale=locale, format_type=style)
    assert Notation().number(text) == amount


@given(
    locales,
    st.integers(0, 4).flatmap(amounts),
    st.sampled_from(["-{}", "\u2212{}", "{}-", "({})"]),
    st.sampled_from(["{}", "${}", "€ {}", "{} €", "EUR {}", "{}\xa0zł", "kr. {}"]),
    st.booleans(),
)
def test_a_minus_counts_on_either_side_of_a_currency(locale, amount, minus, currency, is_inside):
    digits = format_decimal(abs(amount), locale=locale, decimal_quantization=False)
    outer, inner = (currency, minus) if is_inside else (minus, currency)
    notation = Notation.of("", locale)
    assert notation.number(currency.format(digits)) == abs(amount)
    assert notation.number(outer.format(inner.format(digits))) == -abs(amount)


@given(locales, days, st.sampled_from(["short", "medium", "long", "full"]))
def test_dates_read_back_in_their_locale(locale, day, width):
    notation = Notation.of("", locale if width in ("short", "medium") else None)
    assert notation.date(format_date(day, width, locale)) == day


@given(locales, locales, amounts(2), days.filter(lambda day: day.day > 12))
def test_the_documents_other_values_overrule_the_locale(own, given_locale, amount, day):
    is_american = own == "en_US"
    total = format_currency(amount, "EUR", locale=own)
    printed_day = day.strftime("%m/%d/%Y" if is_american else "%d/%m/%Y")
    notation = Notation.of(f"{total}\n03/03/2020-{printed_day}", given_locale)
    assert notation.number(f"1{get_decimal_symbol(own)}234") == Decimal("1.234")
    assert notation.date("01/02/2024") == (date(2024, 1, 2) if is_american else date(2024, 2, 1))


@pytest.mark.parametrize(
    ("locale", "number", "month"), [("de-DE", "1234", 2), ("en_US", "1.234", 1), ("sv", "1234", 2)]
)
def test_the_locale_settles_what_the_document_does_not(locale, number, month):
    notation = Notation.of("1.234 01/02/2024", locale)
    assert notation.number("1.234") == Decimal(number)
    assert notation.date("01/02/2024").month == notation.date("01022024").month == month


@pytest.mark.parametrize(
    "document",
    [
        "1.234 01/02/2024",
        "1,50 and 1.50; 13/01/2024 and 01/13/2024",
        "1.1 Preise\n1.2 Fristen\nVersion 1.13.10, Konto 12-45-67",
    ],
)
def test_otherwise_the_doubt_is_named(document):
    notation = Notation.of(document)
    with pytest.raises(
        NotationError, match=r"1\.234 could be a fraction or thousands; give `locale`"
    ):
        notation.number("EUR 1.234")
    with pytest.raises(NotationError, match="01/02/2024 could be two dates; give `locale`"):
        notation.date("on 01/02/2024")
    assert notation.date("02/02/2024") == date(2024, 2, 2)


def test_stops_mean_that_the_day_is_first_unless_another_date_shows_otherwise():
    assert Notation.of("03.04.2024", "en_US").date("01/02/2024") == date(2024, 2, 1)
    assert Notation.of("03.04.2024 03.25.2024").date("01.02.2024") == date(2024, 1, 2)


PIECES = [*"0129.,-/ '()$²٣\n", "000", "2024", "May", "first", "thirty", "th", " of ", "EUR"]


@pytest.mark.timeout(20)  # a pattern that backtracks would need far longer for the long ones
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("1" * 20_000)
@example("1," * 10_000 + "1x")
@example("1" + " 111" * 5_000 + "1")
@example("1 of " * 4_000)
@example(" " * 10_000 + "1" + " " * 10_000)
def test_any_text_gives_a_value_or_none_or_a_named_doubt(text):
    notation = Notation.of(text)
    with suppress(NotationError):
        assert (number := notation.number(text)) is None or number.is_finite()
    with suppress(NotationError):
        assert (day := notation.date(text)) is None or day.year >= 1000


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        ("12,00", {"type": "integer"}, 12),
        ("12,50", {"type": "integer"}, None),
        (" No.\n", {"type": "boolean"}, False),
        ("Eur.", {"enum": ["USD", "EUR"]}, "EUR"),
        ("inc.", {"enum": ["Inc.", "Ltd."]}, "Inc."),
        ("007", {"type": "string"}, "007"),
    ],
)
def test_a_value_has_its_fields_type(text, schema, value):
    assert repr(values.parse(text, Field(("x",), schema), Notation())) == repr(value)


def test_dates_are_found_in_their_places():
    text = "Größe 3, paid 5. März 2024, due 01/02/24 or in May 2025; not 13/13/2024 or 1.2.3."
    spans = [match.span() for match in find_dates(text, with_months=True)]
    assert [text[start:end] for start, end in spans] == ["5. März 2024", "01/02/24", "May 2025"]


def test_spelt_numbers_read_back():
    spelt = {"sixteen": 16, "sixty-six": 66, "twenty first": 21, "ninetieth": 90}
    assert all(re.fullmatch(f"{CARDINAL}|{ORDINAL}", text) for text in spelt)
    assert {text: read_spelt(text) for text in spelt} == spelt


def test_an_iban_is_held_to_its_check_digits():
    assert identifiers.is_iban("DE89 3704 0044 0532 0130 00")
    assert not identifiers.is_iban("DE89 3704 0044 0532 0130 01")
