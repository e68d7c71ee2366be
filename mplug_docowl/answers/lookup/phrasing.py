"""The forms in which an English question asks, as patterns."""

import re

from mplug_docowl.answers.lookup.wording import FRACTIONS, ORDINALS


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


PHRASES = [
    (_pattern(source), f" {plain} ")
    for source, plain in (
        (r"%|\bper cent\b", "percent"),
        (r"#|\bn[or]\.|(?<=\w{3} )no$|\bn ?=", "number"),
        (r"n['\u2019]t\b", "not"),
        (r"\bfy(?=\d)", "fiscal"),
        (r"(?:(?<=year)|(?<=quarter)|(?<=period)|(?<=s)) end(?:ed|ing)\b(?! (?:bal|cash))", ""),
        (r"(?<=\d) (?:or|and) (?:more|over|above|older)\b", "upward"),
        (r"\bd\.?o\.?b\b", "date of birth"),
        (r"\bytd\b|\bso far this year\b", "year to date"),
        (r"\be-?mail(?: address)?\b", "email"),
        (r"\bshare(?= (?:buy-?back|repurchase))", "stock"),
        (r"\bpre-?tax(?= (?:income|earnings|profit))", "before tax"),
        (r"\bcapital expenditures?\b|\bcapex\b", "property and equipment capex"),
        (r"\btake[ -]home\b", "net"),
        (r"\b(?:first|1st) half\b", "h1"),
        (r"\b(?:second|2nd) half\b", "h2"),
        *(
            (rf"\b(?:(?:{word}|{short})[ -]quarter|quarter {short[0]})\b", f"q{short[0]}")
            for word, short in ORDINALS.items()
        ),
    )
]
"""One spelling for a phrase, in questions and tables alike."""

IDIOMS = [
    (_pattern(source), plain)
    for source, plain in (
        (r"^\W*(?:please )?(?:(?:can|could|would|do) you (?:please )?)(?:tell me |know )?", ""),
        (r"^\W*(?:please )?(?:tell me|i (?:want|need|would like) to know) ", ""),
        (r"\b(?:year|quarter)[ -](?:over|on)[ -](?:year|quarter)\b|\byoy\b", "change"),
        (r"\b(?:from|over|on|to|with) (?:the )?(?:previous|prior|last) (?:year|quarter)\b", ""),
        (r"\bin all\b(?! \w+s\b)|\bbetween them\b|\ball told\b|\bfull[ -]year\b", "altogether"),
        (r"\b(?:add|sum|total)(?:ed|s)? up\b|\b(?:come|amount) to(?=\W*$)", "sum"),
        (r"\b(ma[kd]es?|t[ao]o?k(?:e|es)?) up\b", r"\1"),
        (r"\bhow many times (?:as \w+|\w+er|more)\b|\bby what factor\b", "what ratio"),
        (r"\b(more|most|less|least) (?:expensive|costly|frequent)\b", r"\1"),
        (r"\bwhich ones?\b", "which"),
        (r"\b(the (?:\w+ )?)ones?(?=\W*$| (?:in|for|from|with)\b)", r"\1"),
        (r"\b(?:ranks?|ranked|c[ao]mes?) (first|second|third|fourth|fifth)\b", r"is \1 highest"),
        (r"\b(?:is|was) (second|third|fourth|fifth)(?= (?:in|for|by)\b|\W*$)", r"is \1 highest"),
        (r"\b(?:spread|gap|difference|range) between the \w+est and (?:the )?\w+est", "range of"),
        (r"\bgrowth rate\b|\brate of (?:growth|change|increase)\b", "percent growth"),
        (r"\bother than\b", "except"),
        (
            r"\b(?:over|during|across) the (?:whole |entire )?period(?: shown)?(?=\W*$)",
            "throughout",
        ),
        (r"^.{0,30}\b(?:is|appears|comes) (?:at the top of|first in)", "what is the first row in"),
        (r"^.{0,30}\b(?:is|appears|comes) (?:at the bottom of|last in)", "what is the last row in"),
        (r"\bleading\b|\bleads\b(?= (?:in|on|the)\b)", "highest"),
        (r"\b(?:(?:stay|remain)\w* (?:the same|flat|constant)|did ?n[o']t change)\b", "unchanged"),
        *(
            (rf"\b(than|over|under|above|below|least) {words}\b(?! an? )", rf"\1 {percent}%")
            for words, percent in FRACTIONS.items()
        ),
        (r"\b(?:does|did) (?:each|one|a single|an?) (.{1,40}?) cost\b", r"is the \1 unit price"),
        (r" \+ ", " plus "),
    )
]
"""Plainer words for what only a question says."""

_PAPER = r"(?:th(?:is|e) )?(?:memo\w*|letter|e-?mail|fax|message|note|document)"
HEAD_OF_A_LETTER = [
    (_pattern(rf"\W*(?:{source})(?: (?:of|in|on) {_PAPER})?\W*"), labels.split("|"))
    for source, labels in (
        (
            rf"who(?: is|'s| was) {_PAPER} from|(?:from whom is|who sent|who wrote) {_PAPER}"
            r"|who (?:is|was) the (?:sender|author)",
            "from|sender",
        ),
        (
            rf"(?:to )?whom? (?:is|was) {_PAPER} (?:for|to|(?:addressed|sent|written)(?: to)?)"
            r"|who (?:is|was) the (?:recipient|addressee|receiver)",
            "to",
        ),
        (r"who (?:is|was|are|were) (?:copied|cc\W?e?d|(?:in|on) (?:the )?(?:cc|copy))", "cc|copy"),
        (rf"what(?: is|'s| was) (?:{_PAPER} about|the (?:subject|topic))", "subject|re|subj"),
    )
]
"""Questions for the lines whose labels are too small to be matched as words."""

SPENDING = _pattern(r"(?:paid|money|payments?) out\b|(?:debit|withdrawal|charge)s?\b|amount\W*$")
DONE = _pattern(r"(?:\w+ed|sent|paid)(?: (?:by|on|at))?")
POLITELY = _pattern(
    r"^\W*(?:please )?(?:(?:can|could|would|do) you (?:please |know )?)?(?:tell me )?"
)
FOLLOW_UP = _pattern(r"^\W*(?:and|(?:what|how) about|(?:the )?same for|now for)\b")
FRAGMENT = _pattern(r"(?:(?:in|for) )?\w+(?: \w+)?\?")
OWN_QUESTION = _pattern(r"\W*(?:wh\w+|how \w+) .*\b(?:is|are|was|were|did|does|ha[sd])\b")
NOT_FOR_A_CELL = _pattern(
    r"^\W*(?:why|how(?! (?:much|many|long|old|big|large|high|far|often|about)\b"
    r"|.*\b(?:chang|compar)))\b|\b(?:explain|describe|summari[sz]e|colou?r|axis|graph|chart)\b"
)
YES_OR_NO = _pattern(
    r"\W*(?:(?:in|for|at) [\w -]{1,20}, )?(?:is|are|was|were|does|do|did|has|have|had|will)\b"
)
ASKS_WHICH = _pattern(r"\W*(?:which|what)\b")
NEVER_A_FIGURE = _pattern(r"\b(?:which|who|where)\b")
AS_A_SHARE = _pattern(r"\bas an? (?:percent\w*|share|proportion|fraction|%) of\b")
BY_HOW_MUCH = _pattern(r"\bhow (?:much|many|far)\b(?!.* or ).*\b(?:than|exceed\w*|ahead of)\b")
HAVING = _pattern(r"\b(?:with|whose|that ha[sd])\b")
RELATIVE = _pattern(r"\bby what percent|\bpercent(?:age)? (?:change|increase|decrease|growth)")
OPTIONS = _pattern(r"[:,] (?:or )?| or |\?")
PROPER = re.compile(r"(?<= )[A-Z]\w+\b(?!['\u2019]s)")
NAME = re.compile(r"(?<= )[A-Z]\w+(?:(?:[ -]| & )[A-Z]\w+){1,4}")
CAPITALISED = re.compile(r"(?<= )[A-Z]\w*")
OWNER = re.compile(r"\b([A-Z]\w+)['\u2019]s?(?= )")
PLACE = re.compile(r"\b(?:in|from) (?:the )?([A-Z][a-z]+)\b(?!['\u2019]s)")
OBJECT = _pattern(r"\b(?:of|for|from|with|in) (?:the )?(\w+)")
UNTICKED = _pattern(r"\b(?:not|un(?:tick|check|select|mark)ed)\b")
AMONG_OPTIONS = _pattern(r"\b(?:options?|choices?|box|boxes|other|blank|empty|first|last)\b")
ASKS_COUNT = _pattern(r"\bhow many\b(?! (?:more|fewer|less)\b)|^\W*count\b|\bnumber of\b")
HAS = _pattern(r"\b(?:have|has|had) an?\b")
ASKS_HOW_MANY = _pattern(r"\bhow many\b")
ASKS_AMOUNT = _pattern(r"\bhow (?:much|many)\b")
ASKS_LIST = _pattern(r"^\W*(?:list|name|enumerate)\b|^\W*what are\b")
ASKS_WHO = _pattern(r"^\W*(?:who|by whom)\b")
ASKS_DATE = _pattern(r"^\W*when\b|\bwhat date\b")
ASKS_NAME = _pattern(
    r"(?:^\W*(?!share|number|percent|proportion)(?:\w+ )?|[,:] (?:\w+ )?"
    r"|\b(?:in|for|to|by|from|under) )(?:which|who|whose|where|when)\b"
    r"|^\W*(?:(?:in|for|on|at|during) )?what (?!(?:is|are|was|were|did|does|do|has|have|had|will"
    r"|would|percent\w*|share|proportion|fraction|portion|ratio|amount|value|number|figure)\b)\w"
)
KIND = _pattern(r"\b(?:which|what|how many|number of|list|name|count)\b(?: (?:of|all|the)\b){0,3}")
"""What follows says what kind of thing is wanted, as far as one of `KIND_ENDS`."""
KIND_ENDS = _pattern(
    r"\b(?:is|are|was|were|ha[sd]|have|did|does|do|in|on|for|with|that|to|at|by|from|than|the"
    r"|more|fewer|less|\w{3,}ed|spent|grew|rose|fell|sent|sold|saw|got|made|lost|shows?|comes?)\b|[,:?'\u2019]"
)

_FIGURE = r"[$€£]?(-?\d[\d,.]{0,20}(?: \d{3}\b){0,4}) ?(%|(?:k|thousand|million|billion)\b)?"
LIMITS = [
    (_pattern(source.replace("N", _FIGURE)), signs)
    for source, signs in (
        (r"\bbetween N ?and N", "≥≤"),
        (r"\b(?:at least|no (?:less|fewer) than) N", "≥"),
        (r"\b(?:at most|no more than) N", "≤"),
        (r"N or (?:more|higher|above|over|greater)\b", "≥"),
        (r"N or (?:less|fewer|lower|below|under)\b", "≤"),
        (
            r"\b(?:(?:more|greater|higher|larger|bigger|longer) than|over|above|after|exceed\w*) N",
            ">",
        ),
        (r"\b(?:(?:less|fewer|lower|smaller|shorter|cheaper) than|under|below|before) N", "<"),
    )
]
SIGNS = {"negative": "<", "positive": ">"}

AN_END = _pattern(
    r"\W*(?:what|which)(?: is| was)? the (?:(?P<first>first)|last|final) "
    r"(?:line item|line|item|row|entry|category)(?: listed| shown)?(?: (?:in|under|of|on)\b|\W*$)"
)
BETWEEN = _pattern(r'\W*(?:which|what) [\w ]{1,40} between (.{1,120}?)["\u201d] and (.{1,120})')
HOLDER = _pattern(
    r"\W*(?:(?:in|under|to) )?(?:which|what) (?:section|heading|category|group) "
    r"(?:contains|includes|has|is|does)(?= [\"\u201c])"
)
NEIGHBOUR = _pattern(
    r"\b(?:(?P<back>above|before|precedes)|below|after|under|follows"
    r"|(?P<across>right|(?P<left>left)) of)\b"
)
