"""Numbers and dates as documents print them."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "nb", "pl", "cs", "fi", "ru")
_SPACES = "'\u2019 \xa0\u202f\u2009"
_MINUS = "-\u2212\u2013"
_NUMBER = re.compile(rf"\d{{1,3}}(?:[{_SPACES}]\d{{3}})+(?:[.,]\d+)?(?!\d)|[.,]?\d+(?:[.,]\d+)*")
_SIGN = r"[^\w\s()]{0,2}(?:[A-Z]{1,3}\W?)?"  # a currency's, or a unit's
_DIGITS_ONLY = re.compile(r"(?<![\d.,/-])(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d/-])")
_MAX_DIGITS = 30
_ENGLISH = re.compile(r"[$£]|\b(?:the|and|of|by|are|with|amount|due|invoice)\b", re.IGNORECASE)
_FOREIGN = re.compile(r"\b(?:und|der|die|les|des|del|los|het|een|di|de|la)\b")


class Unclear(ValueError):
    """A text that has two readings, and nothing to say which is meant."""


@dataclass(frozen=True)
class Notation:
    """How a document writes its values, as far as that is known."""

    decimal_mark: str | None = None
    is_day_first: bool | None = None
    is_english: bool = False  # then 1,234 is no fraction

    @classmethod
    def of(cls, text: str, locale: str | None = None) -> "Notation":
        """The document's own plain cases decide, and then the locale."""
        marks = Counter(map(_decimal_mark, re.findall(r"(?<![\w./-])\d[\d.,]*\d(?![\w/-])", text)))
        orders = Counter(_is_day_first(match) for match in _DIGITS_ONLY.finditer(text))
        mark = next((a for a, b in (".,", ",.") if marks[a] > 2 * marks[b]), None)
        order = next((x for x in (True, False) if orders[x] and not orders[not x]), None)
        if locale:
            known = Locale.parse(locale.replace("-", "_"))
            pattern = known.date_formats["short"].pattern
            mark = mark or known.number_symbols["latn"]["decimal"]
            order = pattern.index("d") < pattern.index("M") if order is None else order
        return cls(mark, order, len(_ENGLISH.findall(text)) > 3 * len(_FOREIGN.findall(text)))

    def number(self, text: str) -> Decimal | None:
        """The first in the text. A minus may stand before it or after it, or be brackets."""
        match = _NUMBER.search(text)
        if not match or len(match[0]) > _MAX_DIGITS:
            return None
        digits, before, after = match[0], text[: match.start()], text[match.end() :]
        if digits[0] in ".," and before[-1:].isalpha():  # as in "Rs.500"
            digits = digits[1:]
        mark = _decimal_mark(digits)
        if mark is None and re.fullmatch(r"\d+[.,]\d{3}", digits):
            mark = self.decimal_mark or ("." if self.is_english and "," in digits else None)
            if mark is None:
                raise Unclear(f"{digits} could be a fraction or thousands; give `locale`")
        elif mark is None and not digits.translate(dict.fromkeys(map(ord, _SPACES))).isdigit():
            return None
        whole, _, fraction = digits.partition(mark or "x")
        value = Decimal(
            re.sub(r"\D", "", whole) + "." + fraction if fraction else re.sub(r"\D", "", whole)
        )
        is_negative = (
            re.search(rf"(?<!\w)[{_MINUS}]{_SIGN} ?$|^{_SIGN} ?[{_MINUS}] ?$", before)
            or re.fullmatch(rf"[{_MINUS}] ?{_SIGN}| ?{_SIGN} ?[{_MINUS}]", after)
            or (re.search(rf"\({_SIGN} ?$", before) and re.match(rf" ?{_SIGN}\)", after))
        )
        return -value if is_negative else value

    def date(self, text: str) -> date | None:
        """The first in the text. It needs a day, a month and a year."""
        parts = _with_month_name(text)
        if parts is None and (match := _DIGITS_ONLY.search(text)):
            first, second, last = (int(match[n]) for n in (1, 3, 4))
            order = _is_day_first(match)
            order = self.is_day_first if order is None else order
            if order is None and len(match[1]) <= 2 and first != second:
                raise Unclear(f"{match[0]} could be two dates; give `locale`")
            day, month = (first, second) if order else (second, first)
            parts = (first, second, last) if len(match[1]) > 2 else (last, month, day)
        if parts:
            year = parts[0] + (0 if parts[0] > 99 else 2000 if parts[0] < 69 else 1900)
            with suppress(ValueError):
                return date(year, *parts[1:])
        return None


def _decimal_mark(digits: str) -> str | None:
    """The one that a number's own form shows it to use."""
    for mark, other in (".,", ",."):
        m, groups = re.escape(mark), rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{2,3}})*"
        last = rf"[{other}{_SPACES}]\d{{3}}"
        forms = (
            rf"{groups}{last}{m}\d+",  # both marks
            rf"\d*{m}(?:\d\d?|\d{{4,}})|(?:0?|\d{{4,}}){m}\d{{3}}",  # no group of thousands
            rf"[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})+[{other}]\d{{3}}",  # the other is repeated
        )
        if re.fullmatch("|".join(forms), digits):
            return mark
    return None


def _is_day_first(match: re.Match[str]) -> bool | None:
    """Stops between its parts are used only where the day comes first."""
    first, second = int(match[1]), int(match[3])
    if len(match[1]) > 2 or not 0 < min(first, second) <= 12 or len(match[4]) == 1:
        return None
    return False if second > 12 else True if first > 12 or match[2] == "." else None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


@cache
def month_numbers() -> dict[str, int]:
    """By name, whole or short, in lower case and without accents. Earlier languages win."""
    return {"sept": 9} | {
        _folded(name): number
        for language in reversed(_LANGUAGES)
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in Locale(language).months[context][width].items()
    }


def _with_month_name(text: str) -> tuple[int, int, int] | None:
    """Year, month and day."""
    tokens = re.findall(r"\d+|[^\W\d_]+", text)
    for index, token in enumerate(tokens):
        if month := month_numbers().get(_folded(token)):
            before = [x for x in tokens[max(index - 4, 0) : index] if x.isdigit()][-1:]
            after = [x for x in tokens[index + 1 : index + 4] if x.isdigit()]
            lengths = list(map(len, after))
            if lengths[:2] in ([1, 4], [2, 4]):
                return int(after[1]), month, int(after[0])
            if before and lengths[:1] in ([2], [4]) and len(before[0]) <= 2:
                return int(after[0]), month, int(before[0])
            if before and lengths[:1] in ([1], [2]) and len(before[0]) == 4:
                return int(before[0]), month, int(after[0])
    return None
