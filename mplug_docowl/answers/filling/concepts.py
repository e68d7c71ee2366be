"""What the labels on business papers mean, in the main European languages."""

import re
import unicodedata
from functools import lru_cache

from mplug_docowl.answers.fields import Field

_NUMBER = r"(?:number|no|nr|num|nummer|numero|n|id|#)"
_TAX = r"(?:tax(?:es)?|vat|gst|sst|mwst|ust|umsatzsteuer|mehrwertsteuer|steuer|tva|iva|btw)"
_INVOICE = (
    r"(?:invoice|credit note|bill|receipt|rechnungs?|gutschrifts?|facture|avoir|factura|"
    r"fattura|factuur)"
)
_WITHOUT, _WITH = (
    r"(?:excl\w*|exkl|ex|before|without|w o|ohne|hors)",
    r"(?:incl\w*|inkl|with|after)",
)

# In each list the first pattern that a label has decides. None stands for a look-alike.
LABELS: tuple[tuple[str | None, str], ...] = (
    (
        "due_date",
        r"due date|date due|payment due|pay by|faellig\w*|fallig\w*|zahlbar bis|echeance|"
        r"vencimiento|scadenza|vervaldatum",
    ),
    (
        "order",
        rf"purchase order|\bp ?o\b|order {_NUMBER}|bestell(?:ung|nummer| ?nr)|bon de commande|"
        rf"{_NUMBER} (?:de )?commande",
    ),
    (
        None,
        r"original|deliver|liefer|leistung|livraison|ship|order|customer|kunden|client|birth|"
        r"expir|effective",
    ),
    (
        "date",
        rf"^(?:{_INVOICE} ?)?(?:date|datum|fecha|data)(?: (?:de |della )?(?:la )?{_INVOICE}|"
        rf" of issue| d emission)?$|^issued?(?: date| on)?$|^date of (?:the )?{_INVOICE}",
    ),
    ("number", rf"^(?:tax )?{_INVOICE} ?{_NUMBER}?$|^{_NUMBER} (?:de |di )?{_INVOICE}$"),
    ("iban", r"\biban\b"),
    (
        None,
        rf"{_TAX} ?(?:{_NUMBER}|reg|ident|rate|satz)|qty|quantity|items?\b|saving|discount|"
        r"rabatt|remise|point",
    ),
    ("rounding", r"^round\w*(?: adj\w*)?$|^adj\w*$|^rundung|^arrondi"),
    (
        "net",
        r"sub ?total|zwischensumme|netto|^net\b(?! (?:total )?(?:a payer|payable|income|"
        rf"sales))|\bht\b|{_WITHOUT} {_TAX}|imponib|subtotaal",
    ),
    (
        "total",
        rf"{_WITH} (?:of )?(?:\d+ )?{_TAX}|grand total|brutto|gross|\bttc\b|nett total|"
        r"rounded total|total rounded",
    ),
    ("tax", rf"\b{_TAX}\b|steuerbetrag"),
    (
        "total",
        r"^(?:invoice )?tota+le?\b|gesamt(?:betrag|summe)?|rechnungs(?:betrag|summe)|"
        r"endbetrag|amount (?:due|payable)|net a payer",
    ),
    ("tendered", r"^cash|tender|gegeben|especes"),
    ("change", r"^change|ruckgeld|rendu"),
)
HEADINGS: tuple[tuple[str | None, str], ...] = (
    ("quantity", r"\bqty\b|quantit|menge\b(?! einheit)|anzahl|\bqte\b|cantidad|aantal|\bhours\b"),
    ("description", r"descri|bezeichnung|beschreibung|designation|libelle|concepto|omschrijving"),
    (
        "unit_price",
        r"unit (?:price|cost)|price (?:per|each)|einzelpreis|stuckpreis|preis einheit|"
        r"unitaire|\bp u\b|unitario",
    ),
    (
        "amount",
        rf"amount|total|gesamt|betrag|entgelt|summe|montant|\bht\b|{_WITHOUT} {_TAX}|"
        r"import[eo]|bedrag",
    ),
    (None, rf"\b{_NUMBER}\b|\b{_TAX}\b|code|\bpos\b"),
    ("unit_price", r"price|\brate\b|preis|prix|precio|prezzo|prijs"),
    ("description", r"\bitem|produ[ck]|artikel|article|service|leistung|\bname\b|details"),
)


def folded(text: str) -> str:
    """In lower case, without accents or punctuation."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:200].casefold()))
    return " ".join(re.findall(r"[^\W_]+|#", plain))


@lru_cache(4096)
def concept(text: str, patterns: tuple[tuple[str | None, str], ...] = LABELS) -> str | None:
    words = folded(text)
    return next((name for name, pattern in patterns if re.search(pattern, words)), None)


def concept_of(field: Field, patterns: tuple[tuple[str | None, str], ...] = LABELS) -> str | None:
    """By its description, unless that is a question, and else by its name."""
    subject = field.subject.partition(",")[0]
    return concept(subject, patterns) or concept(field.label, patterns)
