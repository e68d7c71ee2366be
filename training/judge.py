"""Tells whether a result is the answer that a label gives."""

import re
from decimal import Decimal
from functools import lru_cache

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.text import fold_case_and_accents
from mplug_docowl.qa.candidate import Candidate, read_day, read_figure
from mplug_docowl.qa.executor import Result, execute
from mplug_docowl.qa.plan import Plan
from mplug_docowl.retrieval.sentences import CharRange
from training.written import Label

_ENGLISH = Notation(".", is_english=True)


@lru_cache(1 << 16)
def plain(text: str) -> str:
    return re.sub(r"[\W_]", "", fold_case_and_accents(text))


def located(text: str, answer: str) -> CharRange | None:
    """Finds an answer in a text, as whole words."""
    match = answer in text and re.search(rf"(?<!\w){re.escape(answer)}(?![.,]?\d|\w)", text)
    return match.span() if match else None


def is_same(text: str, number: Decimal | None, answer: str, figure: Decimal | None) -> bool:
    """Compares figures as far as the answer has digits, and without their signs."""
    if number is not None and figure is not None:
        places = min(int(figure.as_tuple().exponent), 0)
        slack = Decimal("0.51").scaleb(max(places, -2)) if places else 0
        return abs(abs(number) - abs(figure)) <= slack
    own, wanted = plain(text), plain(answer)
    is_near = len(wanted) > 5 and wanted in own and len(own) <= len(wanted) + 3
    return bool(wanted) and (own == wanted or is_near)


def as_value(text: str, notation: Notation) -> Candidate:
    number, day = read_figure(text, "", notation), read_day(text, "", notation)
    return Candidate("literal", text, (), number=number, day=day, unit="%" * ("%" in text))


class Judge:
    """`answers` has several texts for a list, and none if the label's operands cannot be read."""

    def __init__(self, label: Label, notation: Notation) -> None:
        self._is_absent = label.operation == "none"
        self.answers = list(label.operands)
        if label.operation in ("yes", "no"):
            self.answers = [label.operation]
        elif label.operation not in ("any", "select", "all", "count", "none"):
            self.answers = _worked_out(label, notation)
        self._notation = notation
        is_printed = label.operation in ("select", "all")
        self.figures = [
            read_figure(x, "", notation if is_printed else _ENGLISH) for x in self.answers
        ]

    def is_right(self, result: Result) -> bool:
        if self._is_absent or not (result.text and self.answers):
            return self._is_absent and not result.text
        if len(self.answers) > 1:
            parts = [plain(x) for x in self.answers]
            is_short = len(plain(result.text)) < 1.3 * sum(map(len, parts)) + 3
            return is_short and all(part in plain(result.text) for part in parts)
        if len(result.cited) == 1 and result.cited[0].text == result.text:
            number = result.cited[0].number
        else:
            is_computed = result.basis == "computed"
            number = read_figure(result.text, "", _ENGLISH if is_computed else self._notation)
        if self.is_answer(result.text, number):
            return True
        is_share = result.unit == "%" and result.basis == "computed" and number is not None
        return is_share and abs(number) > 1 and self.is_answer("", number / 100)

    def is_answer(self, text: str, number: Decimal | None) -> bool:
        return is_same(text, number, self.answers[0], self.figures[0])


def _worked_out(label: Label, notation: Notation) -> list[str]:
    operands = tuple(as_value(text, notation) for text in label.operands)
    is_read = all(x.day if label.operation == "days" else x.number is not None for x in operands)
    is_whole = len(operands) == 2 or label.operation in ("sum", "mean")
    result = is_read and is_whole and execute(Plan(label.operation, operands))
    return [result.text] if result else []
