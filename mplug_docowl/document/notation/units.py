"""Finds the unit of a figure: its currency, scale or measure."""

import re
from collections.abc import Iterable

from mplug_docowl.document.lexicon import UNIT
from mplug_docowl.document.notation.currencies import CURRENCY, currency_in
from mplug_docowl.document.notation.numbers import has_scale

MEASURE = (
    r"(?:%|‰|°[CF]|[kmµμ]?g|lbs?|oz|tonnes?|tons?|[kcmµμ]?m[²³23]?|ft|sq\.? ?(?:ft|m)|miles?|ha|"
    r"acres?|[mcd]?[lL]|lit(?:re|er)s?|gal|[kMG]?Wh?|[kMGT]B|therms?|mph|mmol|mmHg|hours?|hrs?|"
    r"minutes?|min|days?|weeks?|months?|years?)(?:/[\w²³]{1,6})?"
)
_AFTER_FIGURE = re.compile(rf"[\d½¼¾)][ -]?({MEASURE})(?![\w²³])")
_IN_LABEL = re.compile(rf"(?:[(\[]|\bin |, )({MEASURE})(?:[)\]]|:?$)|(?<![\d.])(?<!\d )(%)")
_LABELS_CURRENCY = re.compile(rf"(?:^|[ (\[]){CURRENCY}(?:[)\]]|:?$)")
_PER = re.compile(r"\b(?:per|pro|par|por|je)\b", re.IGNORECASE)
_SCALED = re.compile(
    r"(?i)000|thous|illi|ilio|illo|iljo|ilia|migl|miles|tausend|tsd|mio|mrd|teur|duiz|(?<![a-z])(?:m|bn|k)$"
)
_NAMES_MONEY = re.compile(r"(?i)dollar|euro|pound|sterling|usd|eur|gbp|chf|[$€£¥₹]")


def unit_of(text: str, labels: Iterable[str] = (), table_unit: str = "") -> str:
    """Gives a figure's unit: its own, or else that of its nearest label, or else its table's.

    A table's scale is added to a currency, unless the figure has a scale of its own or is a rate.
    """
    currency, labels = currency_in(text), list(labels)
    if not currency and (measure := _AFTER_FIGURE.search(text)):
        return measure[1]
    shared_unit = ""
    for label in labels:
        if stated := UNIT.search(label):
            shared_unit = shared_unit or stated[0]
        elif not (currency or shared_unit) and (measure := _IN_LABEL.search(label)):
            return measure[1] or measure[2]
        elif named := _LABELS_CURRENCY.search(label):
            currency = currency or currency_in(named[0])
    if not shared_unit and not any(map(_PER.search, labels)):
        shared_unit = table_unit
    shared_unit = re.sub(r"(?i)^(?:in|en) ", "", shared_unit)
    shared_unit = re.sub(r"\b[A-Z][a-z]{3,}", lambda word: word[0].lower(), shared_unit)
    if not _SCALED.search(shared_unit) or has_scale(text):
        return currency or currency_in(shared_unit) or ("" if has_scale(text) else shared_unit)
    return (
        f"{shared_unit} of {currency}"
        if currency and not _NAMES_MONEY.search(shared_unit)
        else shared_unit
    )
