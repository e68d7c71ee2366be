"""Recognises the signs and codes of currencies."""

import re
from functools import cache

from babel.numbers import list_currencies

COMMON_CODES = (
    "EUR|USD|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SGD|MYR|HKD|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|BRL|MXN|AED"
)
"""These may be sought among other words, where a rarer code such as ALL or TOP is a word."""

CODES_BY_SIGN = {
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₽": "RUB",
    "₩": "KRW",
    "₪": "ILS",
    "₺": "TRY",
    "US$": "USD",
    "A$": "AUD",
    "C$": "CAD",
    "R$": "BRL",
    "S$": "SGD",
    "RM": "MYR",
    "zł": "PLN",
}
"""Only the signs that belong to one currency are here."""

SIGNS = "$€£¥₹₽₩₪₺"
SIGN = re.compile(f"(?:US|[ACRS])?[{SIGNS}]")
CURRENCY = rf"(?:{SIGN.pattern}|(?<![A-Za-z])(?:{COMMON_CODES}|RM|Rs\.?|kr\.?|zł))"

_LOCAL_NAMES = ("kr", "Kr", "zł", "Kč", "Ft", "lei", "Fr", "Rs", "RM", "Rp")
_PRINTED = re.compile(rf"{CURRENCY}(?![A-Za-z])")


@cache
def any_currency() -> str:
    """Gives a pattern for every sign and code, which is safe only right beside a figure."""
    names = "|".join([*sorted(list_currencies()), *_LOCAL_NAMES])
    return rf"(?:[A-Z]{{0,3}}[$¢£¥\u20a0-\u20cf][A-Z]{{0,3}}|(?:{names})\.?)"


def currency_in(text: str) -> str:
    """Gives the ISO code of a text's currency, or its sign if several currencies share that."""
    found = [CODES_BY_SIGN.get(x, x) for x in _PRINTED.findall(text)]
    return next((x for x in found if x.isupper()), found[0] if found else "")


def sole_currency(text: str) -> str:
    """Gives the ISO code that a text has, by a code or a sign, unless it has several."""
    codes = {code for x in _PRINTED.findall(text) if (code := CODES_BY_SIGN.get(x, x)).isupper()}
    return codes.pop() if len(codes) == 1 else ""
