"""Checks IBANs, with the library that knows their rules."""


def is_iban(text: str) -> bool:
    """Checks an IBAN's length, its country's layout and its check digits."""
    from stdnum import iban

    return bool(iban.is_valid(text, check_country=False))
