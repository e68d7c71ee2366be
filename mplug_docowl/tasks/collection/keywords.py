"""Picks the words of an English question by which a collection's files are sought."""

from mplug_docowl.retrieval.terms import terms

_COMMON = frozenset(
    terms(
        "value amount figure number table show shown report reported listed list stated "
        "given tell me "
        "give please find get see during year period fiscal between than all across each "
        "every among compared versus vs about been had can you i we our its row column line item "
        "category section entry appears comes immediately directly document page result resulted "
        "must shall should would could may long soon often any there need"
    )
)
_ALIKE = (
    "revenue sales turnover",
    "cost expense spend spent expenditure",
    "income earnings profit",
    "shareholder stockholder shareowner",
    "generated provided",
    "buyback repurchase",
    "debt borrowings",
    "world worldwide global",
    "international foreign overseas abroad",
    "amortisation amortization",
    "staff employees headcount workers",
    "quantity qty",
    "tax vat gst",
    "start beginning opening",
    "end closing",
    "female women woman girls",
    "male men man boys",
    "percent share proportion fraction portion",
    "average mean avg",
    "maximum max highest",
    "minimum min lowest",
    "standard std",
    "deviation dev",
    "total altogether overall combined sum together",
    "phone telephone tel",
    "pay paid payment",
    "doctor physician gp",
    "boss manager supervisor",
    "holiday vacation",
    "salary wage",
    "lawyer solicitor attorney conveyancer",
    "car vehicle",
    "luggage baggage bag suitcase",
    "seat sit",
    "ship delivery postage",
    "warranty guarantee",
    "fee charge",
    "cancel terminate",
    "pause suspend freeze",
    "medicine medication drug",
    "maths math mathematics",
    "child children kid",
    "pupil student",
    "client customer",
    "flat apartment",
    "postcode zip",
    "mobile cellphone",
    "excess deductible",
)
_SYNONYMS = {stem: set(terms(group)) - {stem} for group in _ALIKE for stem in terms(group)}


def is_keyword(word: str) -> bool:
    """Tells whether a word says more than any question might."""
    return not _COMMON.issuperset(terms(word))


def synonyms(word: str) -> set[str]:
    return {other for stem in terms(word) for other in _SYNONYMS.get(stem, ())}
