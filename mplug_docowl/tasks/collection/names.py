"""Finds the names in an English question that say which file it means."""

import re
from calendar import day_name, month_abbr, month_name
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mplug_docowl.document.notation.dates import YEAR
from mplug_docowl.retrieval.sentences import CharRange
from mplug_docowl.retrieval.tokens import words_of
from mplug_docowl.tasks.collection.keywords import is_keyword

ANY_FILE = "file|document|doc|pdf|scan|attachment|upload"
KINDS = (
    f"{ANY_FILE}|agreement|contract|deal|nda|lease|deed|licen[cs]e|policy|policies|invoice|bill|receipt|"
    "order|quote|quotation|offer|statement|payslip|report|letter|memo|e-?mail|message|form|"
    "certificate|manual|handbook|presentation|deck|spreadsheet|workbook|cv|resume|application"
)
"""These are the words that people use for a file."""

_KIND = rf"(?i:(?:{KINDS})s?)\b"
_MAX_NAMES = 8
_MONTHS_AND_DAYS = "|".join([*month_name[1:], *month_abbr[1:], *day_name])
_LEGAL_FORMS = (
    "ltd|limited|llc|llp|inc|incorporated|corp|corporation|plc|co|company|pty|pte|pvt|"
    "enterprises?|trading|sdn|bhd|berhad|gmbh|mbh|ag|kg|ohg|gbr|ug|sarl|sas|sasu|eurl|sa|"
    "sl|srl|spa|snc|lda|ltda|bv|nv|vof|ab|oy|aps"
)
# These words have capitals, but a file may write them another way or not at all.
_NO_NAME = re.compile(
    rf"{_KIND}|{_MONTHS_AND_DAYS}|{_LEGAL_FORMS}|mrs?|ms|dr|prof|[a-z]|[qh]\d|fy\d*|"
    "usd|eur|gbp|chf|vat|gst|iban|bic|id|ceo|cfo|cto|ytd|eps|po",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"(?<![\w./@-])[\w./-]*\w\.[a-z]{2,4}(?![\w@])")
_IDENTIFIER_PATTERNS = (
    re.compile(rf"\b{_KIND} (?i:no\.? ?|number |#)?(?!{YEAR}\b(?![-/]))([\w/-]*\d[\w/-]*)"),
    re.compile(r"(?<![\w/-])([A-Za-z]+[-/]?\d{3,}[\w/-]*)"),
    re.compile(r"[\"\u201c]([^\"\u201d]+)[\"\u201d]"),
    re.compile(rf"\b{_KIND} (?:with|from) ([a-z][a-z&-]+)(?=\W*$)"),
)
_QUESTION_WORD = re.compile("Wh(?:at|ich|o|ose|en|ere)|How|Is|Does|Can")
_TOKEN = re.compile(r"[^\s,;:?!()\"\u201c\u201d]+")
_CONJUNCTION = re.compile(r",? (?:and|of) ")
_POSSESSIVE = re.compile(r"['\u2019]s? ?$")
_PAST_VERB = r"(?:\w+ed(?: into)?|sent|made|wrote|written|ha(?:ve|s|d))"
_LINK = (
    rf"(?:(?:that |which )?(?:\w+ )?{_PAST_VERB} )?(?:with|from|between|by|to)|for|of|no\.?|number|"
    "involving|concerning|regarding|covering"
)
_AFTER_KIND = re.compile(rf"\b{_KIND}( (?:{_LINK})?(?: the)? ?#?(?:\d\S* )?)$")
_BEFORE_KIND = re.compile(rf" (?:(?!(?:the|an?|its|our|this)\b)[\w-]+ ){{0,2}}{_KIND}")
_RELATIVE = re.compile(rf"\b{_KIND}( (?:that|(?:to )?which) )$")
_RELATIVE_ENDS = re.compile(rf" (?:{_PAST_VERB}|is (?:a )?party(?: to)?)\b")
_LEADING = re.compile(r"(?i)\W*(?:(?:as )?for|with|about|re|regarding|concerning):? ")
_IN_FILE = re.compile(r"\s*\b(?i:in|of|from|on|according to)(?: the file)? $")


@dataclass(frozen=True)
class NameMention:
    text: str
    words: tuple[str, ...]  # A file must have these words.
    # If the name says which file is meant, this is the part of the question that does so.
    clause: CharRange | None


def find_name_mentions(question: str) -> list[NameMention]:
    """Returns the people, firms, codes and quoted phrases that the right file must have."""
    names: list[NameMention] = []
    terms: list[NameMention] = []
    for start, end in _name_spans(question):
        clause = _file_clause(question, start, end)
        is_term = question[:start].lower().endswith("the ") and not clause
        for part in _CONJUNCTION.split(_POSSESSIVE.sub("", question[start:end])):
            is_whole = _FILE_NAME.fullmatch(part)
            words = tuple(x for x in words_of(part) if is_whole or not _NO_NAME.fullmatch(x))
            if words and not re.fullmatch(YEAR, " ".join(words)):
                (terms if is_term else names).append(NameMention(part, words, clause))
            is_term = False
    # In "the Effective Date of the Acme lease", the file need only have the second.
    return (names or [term for term in terms if not term.text.isupper()])[:_MAX_NAMES]


def strip_file_clauses(question: str, names: Sequence[NameMention]) -> str:
    """Removes the clauses that pick a file: "the lease with Acme" becomes "the lease"."""
    for start, end in sorted({name.clause for name in names if name.clause}, reverse=True):
        needs_article = _POSSESSIVE.search(question[start:end]) and question[:start][-4:] != "the "
        question = question[:start] + "the " * bool(needs_article) + question[end:]
    return question.lstrip(", ")


def _name_spans(question: str) -> list[CharRange]:
    """Returns the spans of possible names in order. Of two that overlap, the surer is kept."""
    identifiers = (
        match.span(1) for pattern in _IDENTIFIER_PATTERNS for match in pattern.finditer(question)
    )
    spans: list[CharRange] = []
    for start, end in (
        *(x.span() for x in _FILE_NAME.finditer(question)),
        *identifiers,
        *_capitalised_runs(question),
    ):
        if not any(start < past and first < end for first, past in spans):
            spans.append((start, end))
    return sorted(spans)


def _capitalised_runs(question: str) -> Iterator[CharRange]:
    """Yields runs of capitalised words, such as "Bank of America, Inc.".

    A word for a kind of file, such as a final "Lease", is left out.
    """
    if not any(word.islower() for word in words_of(question)):
        return  # Capitals mean nothing in a question that has no lower-case word.
    run: list[re.Match[str]] = []
    for token in filter(_has_capital_of_its_own, _TOKEN.finditer(question)):
        gap = question[run[-1].end() : token.start()] if run else ""
        is_joined = gap in (" ", ", ", " & ") or _CONJUNCTION.fullmatch(gap)
        if run and (not is_joined or re.search(r"['\u2019]s$", run[-1][0])):
            yield run[0].start(), run[-1].end()
            run = []
        if not re.fullmatch(rf"{_KIND}\.?", token[0]):
            run.append(token)
    if run:
        yield run[0].start(), run[-1].end()


def _has_capital_of_its_own(token: re.Match[str]) -> bool:
    word, before = token[0], token.string[: token.start()]
    is_asking = before.endswith(". ") and _QUESTION_WORD.fullmatch(word)
    if not (is_asking or re.search(r"(?:^|[?!:]|[a-z]{5}\.)\W*$", before)):
        return word != word.lower()
    is_owner = _POSSESSIVE.search(word) and is_keyword(_POSSESSIVE.sub("", word))
    return bool(is_owner) or word[1:] != word[1:].lower()


def _file_clause(question: str, start: int, end: int) -> CharRange | None:
    before, text = question[:start], question[start:end]
    if _FILE_NAME.fullmatch(text):
        return (lead.start(), end) if (lead := _IN_FILE.search(before)) else None
    if kind := _AFTER_KIND.search(before):
        return kind.start(1), end
    if (kind := _RELATIVE.search(before)) and (verb := _RELATIVE_ENDS.match(question, end)):
        return kind.start(1), verb.end()
    if _LEADING.fullmatch(before) and re.match(rf"[,:].*\b{_KIND}", question[end:]):
        return 0, end + 1
    return (start, end + 1) if _BEFORE_KIND.match(question, end) else None
