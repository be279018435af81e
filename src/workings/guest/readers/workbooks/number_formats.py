"""What a cell's number format says of its value: its currency, or that it is a time."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from ...formulas.serials import EPOCH
from ..currencies import is_currency

BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((14, 15, 16, 17, 22), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), "h:mm:ss"),
    46: "[h]:mm:ss",
}
# Several countries write the same sign, and then only the format's locale tells them apart.
_LOCAL_SIGNS = {
    ("$", 0x1009): "CA$", ("$", 0x0C0C): "CA$", ("$", 0x0C09): "A$", ("$", 0x1409): "NZ$",
    ("$", 0x080A): "MX$", ("$", 0x1004): "S$", ("$", 0x4809): "S$", ("$", 0x3C09): "HK$",
    ("$", 0x340A): "CLP", ("$", 0x240A): "COP", ("$", 0x2C0A): "ARS", ("¥", 0x0804): "CN¥",
    ("kr", 0x041D): "SEK", ("kr", 0x0414): "NOK", ("kr.", 0x0406): "DKK",
}  # fmt: skip
_LITERALS = r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]'


@lru_cache(maxsize=1_000)
def unit_of(code: str) -> str | None:
    """A currency, a percent sign, or the DR or CR that some ledgers put only in the format."""
    if ";" not in code and (side := re.search(r'(?i)" ?([DC]R)\.? ?"', code)):
        return side[1].upper()
    code = code.partition(";")[0]
    if tagged := re.search(r"\[\$([^\]-]+)(?:-([0-9A-Fa-f]+)\])?", code):
        sign = tagged[1].strip()
        return (
            _LOCAL_SIGNS.get((sign, int(tagged[2] or "0", 16)), sign) if is_currency(sign) else None
        )
    if "%" in re.sub(_LITERALS, "", code):
        return "%"
    text = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", code)
    return next(filter(is_currency, re.split(r"[\s#?(),+-]|\.?0+\.?", text)), None)


def formatted(number: float, code: str, *, is_1904: bool) -> Any:
    """The number, or the date, time or duration that its format makes of it."""
    fields = re.sub(_LITERALS, "", code).lower().replace("general", "")
    if not re.search("[dmyhs]", fields) or abs(number) > 2_900_000:
        return number
    length = timedelta(milliseconds=round(number * 86_400_000))
    if "[" in fields or (not re.search("[dy]|mmm", fields) and not 0 <= number < 1):
        return length
    if number < 0:
        return number
    moment = (datetime(1904, 1, 1) if is_1904 else EPOCH) + length
    return moment.time() if number < 1 else moment.date() if number % 1 == 0 else moment
