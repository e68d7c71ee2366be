"""The words by which a question asks for a cell or a calculation. They are English."""

import re
from calendar import month_name

from mplug_docowl.retrieval.terms import terms


def _stems(words: str) -> frozenset[str]:
    return frozenset(terms(words))


RISE = _stems("increase rise rose risen grow grew grown growth gain up improve climb")
FALL = _stems("decrease fall fell fallen drop decline down reduce reduction shrink shrank")
CHANGE = RISE | FALL | _stems("change move")
DIFFERENCE = _stems("difference differ gap minus exceed subtract")
PERCENT = _stems("percent percentage pct")
SHARE = _stems("share proportion fraction portion")
RATIO = _stems("ratio times divided")
SUM = _stems("sum total together combined altogether add plus")
MEAN = _stems("average mean")
MORE = _stems("more higher larger greater bigger highest largest greatest biggest most maximum top")
LESS = _stems("less lower smaller fewer lowest smallest fewest least minimum")
LOSS = _stems("outflow loss deficit")
OVER, UNDER = MORE | _stems("over above exceed"), LESS | _stems("under below")
NEXT, PREVIOUS = (
    _stems("below after under follows next right"),
    _stems("above before precedes left"),
)
OPERATORS = CHANGE | DIFFERENCE | PERCENT | RATIO | SUM | MEAN | MORE | LESS
TICKED = _stems("ticked checked selected marked chosen crossed")

FILLER = _stems(
    "value amount figure number table show shown report reported listed list stated given tell me "
    "give please find get see during year period fiscal ended ending between than all across each "
    "every among compared versus vs about been had can you i we our its row column line item "
    "category section entry appears comes immediately directly document page result resulted"
)
"""They need no match in the table."""

UNPRINTED = _stems(
    "name date time day month address title subject topic heading author sender recipient writer "
    "wrote written sent send signed issued issuer company firm business organisation organization "
    "shop store seller vendor supplier merchant buyer customer located location city country place "
    "currency language kind type purpose total price cost pay paid spend spent buy bought purchase "
    "receipt invoice letter form memo paper image picture photo text word first last top bottom "
    "logo colour color stamp signature handwritten drawn"
)
"""What a document may well show without printing the word for it."""

TOTAL = _stems("total subtotal sum summe gesamt totale totaal")
YEAR = re.compile(r"(?:19|20)\d\d")
PERIOD = re.compile(rf"{YEAR.pattern}|[qh][1-4]")
CONNECTORS = frozenset({"to", "and", "or", "than", "vs", "versus", "minus", "plus", "with", "over"})
FOLLOW_UP = re.compile(r"\W*(?:and|(?:what|how) about)\b", re.IGNORECASE)
NOT_FOR_A_CELL = re.compile(
    r"\W*(?:why|is|are|was|were|does|do|did|has|have|can"
    r"|how(?! (?:much|many|long|old|big|large)))\b"
    r"|.*\b(?:explain|describe|summari[sz]e|colou?r|not|except|excluding|other than)\b",
    re.IGNORECASE,
)

_ALIKE = (
    "revenue sales turnover",
    "cost expense spend spent expenditure",
    "income earnings profit",
    "shareholder stockholder",
    "generated provided",
    "staff employees headcount workers",
    "quantity qty",
    "tax vat gst",
    "start beginning opening",
    "end closing",
)
ALIKE = {stem: _stems(group) - {stem} for group in _ALIKE for stem in _stems(group)}
_MONTHS = {stem: name[:3].lower() for name in month_name[1:] for stem in terms(name)}


def words(text: str) -> list[str]:
    """As `terms`, with one spelling for a month and for "per cent"."""
    text = re.sub(r"%|\bper cent\b", " percent ", text)
    return [_MONTHS.get(term, term) for term in terms(text)]
