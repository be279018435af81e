"""Dates as people write them."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

ORDERS = ("mdy", "dmy")
SERIAL_EPOCH = datetime(1899, 12, 30)
# As spreadsheets do: 29 is 2029 and 30 is 1930.
CENTURY_PIVOT = 30

_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio",
    "february februar février febrero fevereiro febbraio",
    "march märz mars marzo março",
    "april avril abril aprile",
    "may mai mayo maio maggio",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})(?P<s>[-/.])(?P<month>\d\d?)(?P=s)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<s>[-/.])(?P<other>\d\d?)(?P=s){_YEAR}",
        rf"{_DAY}[-/ ]?(?:de |of )?{_MONTH},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    )
]


@lru_cache(maxsize=10_000)
def date_parts(text: str) -> dict[str, str] | None:
    """The named parts of a date, or of a date's shape, which may yet be out of range."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = {name: part for name, part in found.groupdict().items() if part}
            month = parts.get("month", "1").lower()
            return parts if month.isdigit() or month in _MONTHS else None
    return None


def to_datetime(text: str, order: str) -> datetime | None:
    """The moment, in UTC if it has a zone, or None if there is none such in this order."""
    if not (parts := date_parts(text)):
        return None
    if "first" not in parts:
        day, month = parts["day"], parts["month"]
    elif order == "dmy":
        day, month = parts["first"], parts["other"]
    else:
        day, month = parts["other"], parts["first"]
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 2000 if year < CENTURY_PIVOT else 1900
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    try:
        moment = datetime(
            year,
            _MONTHS.get(month.lower()) or int(month),
            int(day),
            hour,
            int(parts.get("minute", 0)),
            tzinfo=_zone(parts.get("zone", "")),
        )
        moment += timedelta(seconds=float(parts.get("second", "0").replace(",", ".")))
        return moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None


def from_digits(text: str) -> datetime | None:
    """A date that was saved as a number: 20250131, or a spreadsheet's count of days."""
    if re.fullmatch(r"(19|20)\d{6}", text):
        return to_datetime(f"{text[:4]}-{text[4:6]}-{text[6:]}", "mdy")
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", text):
        return SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    return None


def _zone(text: str) -> timezone:
    if not text[1:2].isdigit():
        return UTC
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[3:].lstrip(":") or 0))
    return timezone(-offset if text[0] == "-" else offset)
