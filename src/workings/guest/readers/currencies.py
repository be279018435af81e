"""The signs and codes of currencies."""

import re
from collections.abc import Iterable

_CODES = "USD EUR GBP JPY CNY INR CHF CAD AUD NZD SEK NOK DKK PLN CZK BRL MXN ZAR SGD HKD AED"
# These count only with a space beside them, since COP26 and RM101 are names.
_SPACED = (
    "ARS BDT BGN BHD CLP COP EGP GHS HUF IDR ILS ISK JOD KES KRW KWD LKR MAD MYR NGN OMR PEN PHP "
    "PKR PYG QAR RMB RON RSD RUB SAR THB TND TRY TWD UAH UYU VND RM Ft lei TL Fr\\. руб\\.?"
).replace(" ", "|")
CURRENCY = (
    rf"(?:[A-Z]{{0,3}}\$|(?:CN|JP)?¥|[€£₹₩₽₺₪₫₱₦₴฿円元]|R[sp]\.?|kr\.?|zł|Kč|"
    rf"{_CODES.replace(' ', '|')}|(?:{_SPACED})(?= )|(?<= )(?:{_SPACED}))"
)
WHOLE = frozenset(["CLP", "IDR", "ISK", "JPY", "KRW", "PYG", "VND", "Rp", "Rp.", "₩", "₫", "円"])
"""Those that have no coins smaller than one."""
THREE_DECIMALS = frozenset(["BHD", "JOD", "KWD", "OMR", "TND"])

_SIGNS = {
    "USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "Rs": "₹", "Rs.": "₹", "JPY": "¥",
    "円": "¥", "kr.": "kr", "Rp.": "Rp", "BRL": "R$", "CAD": "CA$", "AUD": "A$", "PLN": "zł",
}  # fmt: skip


def is_currency(text: str) -> bool:
    return bool(re.fullmatch(f" {CURRENCY}", f" {text}"))


def same_units(units: Iterable[str]) -> list[str]:
    """The different units among these, each as it was first written. € and EUR are one."""
    different: dict[str, str] = {}
    for unit in units:
        different.setdefault(_SIGNS.get(unit, unit), unit)
    return list(different.values())
