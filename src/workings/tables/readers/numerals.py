"""Numbers and currencies as people write them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workings.core.locales import (
    CURRENCY_SYMBOLS,
    MAJOR_CURRENCIES,
    OTHER_CURRENCIES,
    OTHER_SIGNS,
    WITH_NO_DECIMALS,
    WITH_THREE_DECIMALS,
)
from workings.core.numerals import CURRENCY_SIGNS
from workings.tables.readers.cells import TRUE_POINT, bytes_of

# These count only with a space beside them, since COP26 and RM101 are names.
_SPACED = "|".join([*OTHER_CURRENCIES, "RMB", "RM", "Ft", "lei", "TL", r"Fr\.", r"руб\.?"])
CURRENCY = (
    rf"(?:[A-Z]{{0,3}}\$|(?:CN|JP)?¥|[{CURRENCY_SIGNS}{OTHER_SIGNS}円元]|R[sp]\.?|kr\.?|zł|Kč|"
    rf"{'|'.join(MAJOR_CURRENCIES)}|(?:{_SPACED})(?= )|(?<= )(?:{_SPACED}))"
)
WHOLE = frozenset([*WITH_NO_DECIMALS, "Rp", "Rp.", "₩", "₫", "円"])
"""Those that have no coins smaller than one."""
THREE_DECIMALS = frozenset(WITH_THREE_DECIMALS)

_USUAL_SIGNS = CURRENCY_SYMBOLS | {
    "US$": "$", "Rs": "₹", "Rs.": "₹", "円": "¥", "kr.": "kr", "Rp.": "Rp", "PLN": "zł",
}  # fmt: skip

# A double holds 15 digits for certain, and longer numbers are identifiers in practice.
MAX_DIGITS = 15
INT64_DIGITS = 18
PHONE_DIGITS = 9

# Soll and Haben are the German sides, and OD is overdrawn.
DEBITS = frozenset({"DR", "DB", "OD", "D", "S"})
CREDITS = frozenset({"CR", "C", "H"})

_UNIT = r"(?:%|°[CF]?|kg|mg|km|cm|mm|ml|lbs?|oz|kWh|pcs|min|ms|hrs?|[KMGT]B|(?<= )[gmlLhst])"
_NUMERAL = re.compile(
    rf"(?P<before>[-+(<]?) ?(?P<prefix>{CURRENCY})? ?(?P<sign>[-+(]?) ?"
    rf"(?P<digits>[.,{TRUE_POINT}]?\d(?:[\d.,' {TRUE_POINT}]*\d)?)(?P<power>[eE][-+]?\d{{1,3}})?"
    rf"(?P<close>[-+)>]?) ?(?P<suffix>{CURRENCY}|{_UNIT})? ?(?P<after>[-)]?)",
    re.ASCII,
)
_SIGNS = {"": False, "+": False, "-": True, "()": True, "<>": True}
_SIDE = "(?i:[CD]R|debit|credit)|DB|OD|[CDSH]"
_SIDED = [
    re.compile(rf"(?P<amount>.*?[\d)€])(?P<gap> *)\(?(?P<side>{_SIDE})\.?\)?"),
    re.compile(rf"(?P<amount>.*? [A-Z]{{3}})(?P<gap> +)(?P<side>{_SIDE})"),
    re.compile(rf"(?P<side>{_SIDE})\.?(?P<gap>) +(?P<amount>.+)"),
]
_CENTS = re.compile(r"[.,]\d\d$")
# Ł is what the byte for £ gives in the code page of Central Europe.
_LOOKALIKES = str.maketrans("−–’Ł", "--'£")
# What a statistics office puts after a figure that is provisional, estimated or footnoted.
FLAG = r"( ?\[[\w ,]{1,12}\]| ?\(([a-z]{1,2}|[PRE])\)| ?[*†‡]{1,3}| [bcdefinpruz]{1,3}| [EPR])$"
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def is_currency(text: str) -> bool:
    return bool(re.fullmatch(f" {CURRENCY}", f" {text}"))


def same_units(units: Iterable[str]) -> list[str]:
    """The different units among these, each as it was first written. € and EUR are one."""
    different: dict[str, str] = {}
    for unit in units:
        different.setdefault(_USUAL_SIGNS.get(unit, unit), unit)
    return list(different.values())


def _digits_pattern(point: str, separators: str) -> re.Pattern[str]:
    # Groups of two are the Indian lakh and crore.
    grouped = rf"[1-9]\d{{0,2}}(?P<s>[{separators}])(?:(?:\d{{3}}(?P=s))*|(?:\d\d(?P=s))*)\d{{3}}"
    return re.compile(rf"(?:\d*|{grouped})(?:[{point}{TRUE_POINT}]\d+)?")


_DIGITS = {".": _digits_pattern(".", ",' "), ",": _digits_pattern(",", ".' ")}


@dataclass(frozen=True)
class Numeral:
    """A form of number, as a shape such as `$9,999.99` shows it."""

    marks: frozenset[str]
    """The decimal marks under which it is a number."""
    digits: str = ""
    negative: bool = False
    unit: str = ""
    side: str = ""
    """DR, CR or their like."""
    flag: str = ""
    """Such as the p of a provisional figure."""
    has_power: bool = False
    is_plain: bool = True
    """Digits, with at most a leading minus, a point and an exponent."""
    is_code: bool = False
    """Reading it as a number would lose something: 02134, +4930123456, 12E45, a 16th digit."""

    def is_whole(self, mark: str) -> bool:
        has_fraction = mark in self.digits or TRUE_POINT in self.digits
        is_short = 0 < sum(map(str.isdigit, self.digits)) <= INT64_DIGITS
        return is_short and not (has_fraction or self.has_power or self.unit == "%")

    def is_dressed(self, mark: str, cell: str) -> bool:
        """Whether a cell of this form has a unit, groups, or a sign other than a leading one."""
        is_grouped = set(self.digits) & set(",.' ") - {mark}
        return bool(self.unit or is_grouped or (self.negative and cell[0] != "-"))

    @property
    def is_ambiguous(self) -> bool:
        """Whether it is a different number under each mark, as 1,234 is."""
        return len(self.marks) == 2 and ("," in self.digits or "." in self.digits)


def shapes_of(cells: pa.Array) -> pa.Array:
    """Each cell with its digits turned to 9, but for a zero that starts a number."""
    text, starts = bytes_of(cells)
    is_digit = text - ord("0") < 10
    is_inner = np.zeros(len(text) + 1, bool)
    is_inner[1:] = is_digit | (text == ord(",")) | (text == ord("."))
    is_inner[starts] = False
    changes = is_digit & (is_inner[:-1] | (text != ord("0")))
    shaped = text + (ord("9") - text) * changes.view(np.uint8)
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(shaped)]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def _in_ascii(text: str) -> str:
    """Full-width digits, no-break spaces and typographic signs, as their plain forms."""
    # Superscripts stay, since 12² is a footnote or a power and never 122.
    kept = re.split(r"([²³¹⁰-⁹])", text)
    kept[::2] = [unicodedata.normalize("NFKC", part) for part in kept[::2]]
    return "".join(kept).translate(_LOOKALIKES)


@lru_cache(maxsize=10_000)
def numeral(text: str) -> Numeral | None:
    if _INFINITY.fullmatch(text):
        return Numeral(frozenset(_DIGITS), negative=text.startswith("-"))
    return _unsided(text) or _sided(_in_ascii(text)) or _flagged(text)


def _flagged(text: str) -> Numeral | None:
    if not (flag := re.search(FLAG, text)) or not (form := _unsided(text[: flag.start()])):
        return None
    return None if form.is_code else replace(form, flag=flag[0].strip(), is_plain=False)


def _sided(text: str) -> Numeral | None:
    for pattern in _SIDED:
        if (parts := pattern.fullmatch(text)) and (form := _unsided(parts["amount"])):
            side = parts["side"].upper()
            side = {"DEBIT": "DR", "CREDIT": "CR"}.get(side, side)
            # 12C is a seat and "CR 1001" a credit note, so most need cents to be amounts.
            is_clear = side in ("DR", "CR") and (parts["gap"] or not form.is_plain)
            if is_clear or _CENTS.search(form.digits):
                return replace(form, side=side, is_plain=False, is_code=False)
    return None


def _unsided(text: str) -> Numeral | None:
    if not (parts := _NUMERAL.fullmatch(_in_ascii(text))):
        return None
    digits, signs = parts["digits"], "".join(parts.group("before", "sign", "close", "after"))
    marks = frozenset(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    # "$5.00 CAD" names its currency twice, and "65+" is an age group.
    is_doubled = (
        parts["prefix"] and parts["suffix"] and not re.fullmatch("[A-Z]{3}", parts["suffix"])
    )
    is_open_ended = parts["close"] == "+" and not _CENTS.search(digits)
    if not marks or signs not in _SIGNS or is_doubled or is_open_ended:
        return None
    unit = parts["suffix"] or parts["prefix"] or ""
    bare = digits.replace(" ", "")
    is_code = bare.isdigit() and (
        (len(bare) > 1 and bare[0] == "0")
        or len(bare) > MAX_DIGITS
        or (signs == "+" and len(bare) >= PHONE_DIGITS)
        or bool(re.fullmatch(r"E\d+", parts["power"] or ""))
    )
    is_code |= TRUE_POINT not in bare and len(re.split(r"[.,]", bare)[0]) > MAX_DIGITS
    return Numeral(
        marks,
        digits,
        negative=_SIGNS[signs],
        unit=unit,
        has_power=bool(parts["power"]),
        is_plain=bool(re.fullmatch(r"-?[0-9.]+([eE][-+]?[0-9]+)?", text)),
        is_code=is_code and not unit,
    )


def is_blank_amount(text: str) -> bool:
    """A dash with a currency sign, as the accounting format shows nothing."""
    return bool(re.fullmatch(rf"{CURRENCY} *- *|- *{CURRENCY}", _in_ascii(text)))


def is_numeral(text: str) -> bool:
    return numeral(text.strip()) is not None


def to_numbers(
    cells: pa.Array,
    shapes: pa.DictionaryArray,
    mark: str,
    kind: pa.DataType,
    negative_sides: Collection[str],
) -> pa.Array:
    """The cells' values, and null for each that is no number under this decimal mark."""
    texts = shapes.dictionary.to_pylist()
    forms = [_fitting(numeral(text), mark, kind) for text in texts]

    def where(flags: list[bool]) -> pa.Array:
        return pa.array(flags, pa.bool_()).take(shapes.indices)

    if None in forms:
        cells = pc.if_else(where([form is not None for form in forms]), cells, None)
    if any(is_flagged := [bool(form and form.flag) for form in forms]):
        cells = pc.if_else(where(is_flagged), pc.replace_substring_regex(cells, FLAG, ""), cells)
        texts = [
            re.sub(FLAG, "", t) if has else t for t, has in zip(texts, is_flagged, strict=True)
        ]
    if all(form.is_plain and (mark == "." or "." not in form.digits) for form in forms if form):
        return cells.cast(kind)
    characters = {c for text, form in zip(texts, forms, strict=True) if form for c in text}
    bare = _bare(cells, characters, mark)
    # A percentage is scaled in its text, so that 7.1% is the double nearest to 0.071.
    is_percent = [bool(form and form.unit == "%" and not form.has_power) for form in forms]
    if any(is_percent):
        bare = pc.if_else(where(is_percent), pc.binary_join_element_wise(bare, "e-2", ""), bare)
    values = bare.cast(kind)
    if any(has_power := [bool(form and form.unit == "%" and form.has_power) for form in forms]):
        values = pc.if_else(where(has_power), pc.divide(values, 100.0), values)
    is_negative = where([bool(f and (f.negative or f.side in negative_sides)) for f in forms])
    return pc.if_else(is_negative, pc.negate(values), values)


def _fitting(form: Numeral | None, mark: str, kind: pa.DataType) -> Numeral | None:
    fits = form and mark in form.marks and (kind == pa.float64() or form.is_whole(mark))
    return form if fits else None


def _bare(cells: pa.Array, characters: set[str], mark: str) -> pa.Array:
    """The digits, point and exponent, with no sign, unit or grouping."""
    for character in characters:
        if (plain := _in_ascii(character)) != character:
            cells = pc.replace_substring(cells, character, plain)
    characters = set(_in_ascii("".join(characters)))
    if has_letters := any(map(str.isalpha, characters)):
        # The point of Rs. 500 is no decimal point, and that of USD .50 is.
        cells = pc.replace_substring_regex(cells, r"(\pL)\.", r"\1")
    for separator in characters & set(",.' ") - {mark}:
        cells = pc.replace_substring(cells, separator, "")
    for point in characters & {mark, TRUE_POINT} - {"."}:
        cells = pc.replace_substring(cells, point, ".")
    if not has_letters:
        return pc.utf8_trim(cells, "".join(characters - set("0123456789.")))
    number = r"(?i)^\D*?(?P<n>\.?\d[\d.]*(?:e[-+]?\d+)?|inf)"
    return pc.struct_field(pc.extract_regex(cells, number), "n")
