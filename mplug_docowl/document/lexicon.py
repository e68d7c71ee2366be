"""Lists the characters and words that layout recognises, in the main European languages."""

import re

from mplug_docowl.document.marks import TICKED, UNTICKED
from mplug_docowl.document.notation.currencies import SIGNS

RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f4\u0620-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]")
# These are Chinese and Japanese, which are written without spaces.
UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")

TICK_CHARS = dict.fromkeys("☐□❏❐❑❒◻▢", UNTICKED) | dict.fromkeys("☑☒⊠✅🗹🗷", TICKED)
SYMBOL_FONTS = re.compile("dings|dingbat|symbol")
_WINGDINGS = (
    dict.fromkeys("\xa8opqr", UNTICKED) | dict.fromkeys("\xfe\xfdx", TICKED) | {"\xfc": "✓"}
)

BULLET = re.compile("[•·▪■◦○●►➢➤♦◆✓*\u2013\u2014-]")
NUMBERING = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,5})[.)]|\d{1,2}(?:\.\d{1,2})+\.")
NUMERIC = re.compile(
    rf"[(\[<>≤≥~±+\-\u2212\u2013*{SIGNS} ]*(?:[A-Z]{{2,3}} )?[.,]?\d[\d.,'\u2019 /:\-\u2013]*"
    r"(?:(?<=\d)[eE][+\-]\d{1,3})?"
    rf"[%)\]*†‡§⁰¹²³⁴-⁹{SIGNS} \-]*(?: [A-Z]{{2,3}}| ?[CD][Rr])?"
)
NO_VALUE = re.compile(rf"[{SIGNS} ]*(?:[\-\u2010-\u2015\u2212.…*†‡#]{{1,3}}|[nN][./]?[aA]\.?) ?%?")
# This matches the code of an invoice, an article or an account.
CODE = re.compile(r"[A-Z#/-]{0,6}\d[\dA-Z/-]{2,20}")

_WORDS = {
    "en": ("table|exhibit|schedule|figure|fig|chart", "continued|cont'd", "page|p", "of"),
    "de": ("tabelle|tab|abbildung|abb", "fortsetzung|übertrag", "seite|blatt", "von"),
    "fr": ("tableau|graphique", "suite", "page", "sur|de"),
    "es": ("tabla|cuadro|figura|gráfico", "continuación", "página|pág", "de"),
    "it": ("tabella|figura|grafico", "continua|segue", "pagina|pag", "di"),
    "nl": ("tabel|figuur", "vervolg", "pagina|blz", "van"),
}
_caption, _continued, _page, _of = ("|".join(words) for words in zip(*_WORDS.values(), strict=True))
CAPTION = re.compile(rf"(?i:{_caption})\.? ?(?:[A-Z]{{0,3}}[.\-]?\d|[IVX]+\b)")
CONTINUED = re.compile(rf"\b(?:{_continued})\b", re.IGNORECASE)
VERDICT = re.compile(r"y|n|yes|no|ja|nein|oui|non|s[iíì]|nee", re.IGNORECASE)
# A row of such a name is suspected of being a total, which the table's arithmetic then settles.
TOTAL = re.compile(r"\b(?:(?:sub|sous-)?tota(?:l[es]?|al)|\w*summe|gesamt\w*)\b", re.IGNORECASE)
PAGE_NUMBER = re.compile(
    rf"\W*(?:(?:{_page})\.? ?)?(?:\d{{1,4}}|[ivx]{{1,6}})(?: ?(?:/|-|{_of}) ?\d{{1,4}})?\W*",
    re.IGNORECASE,
)

_SCALES = (
    "thousands?|millions?|billions?|percent|per cent|tausend|millionen|milliarden|prozent|tsd|mio|"
    "mrd|milliers|milliards|miles|millones|migliaia|milioni|duizenden|miljoenen"
)
_MONEY = f"dollars|euros?|pounds|sterling|usd|eur|gbp|chf|teur|[{SIGNS}]"
# This matches the scale word of "100 million".
SCALED = re.compile(rf"(?<=\d) (?:{_SCALES})$", re.IGNORECASE)
UNIT = re.compile(
    rf"(?:(?:{_MONEY}) )?\b(?:in|en) (?:(?:{_MONEY}) ?)?(?:{_SCALES}|{_MONEY}|%)(?!\w)"
    rf"(?:\.? (?:of |de |d')?(?:u\.?s\.? )?(?:{_MONEY}))?"
    rf"|\b(?:{_SCALES}) (?:of |de |d')(?:{_MONEY})"
    rf"|(?:{_MONEY}) ?(?:['\u2019]?000s?|{_SCALES}|m|bn|k)\b",
    re.IGNORECASE,
)


def map_symbol(text: str, font: str) -> str:
    """Maps a symbol font's private character to a checkbox, a tick or else a bullet."""
    if len(text) > 1:
        return text
    if "wingdings" in font and (ord(text) < 0x100 or "\uf000" <= text <= "\uf0ff"):
        return _WINGDINGS.get(chr(ord(text) & 0xFF), "•")
    return "•" if "\uf000" <= text <= "\uf0ff" else TICK_CHARS.get(text, text)


def is_numeric(text: str) -> bool:
    return len(text) < 40 and NUMERIC.fullmatch(text) is not None


def is_marker(text: str) -> bool:
    """Tells whether a text is a bullet or a number that could begin a list item."""
    return bool(BULLET.fullmatch(text) or NUMBERING.fullmatch(text))
