"""Dates, times and lengths of time as people write them."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from workings.core.locales import MONTHS_IN_FILES
from workings.languages.formula.cells import EPOCH

ORDERS = ("mdy", "dmy", "ymd")
# As spreadsheets have it: 29 is 2029 and 30 is 1930.
EARLIEST_YEAR = 1930

_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "IST": 5.5, "SGT": 8,
    "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
ZONE = rf"(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|Z|UTC|GMT|{'|'.join(_ZONE_HOURS)}"
OFX_ZONE = r"[-+]?\d\d?(?:\.\d\d?)?"
AS_OF = r"(?i)(?:^|,? +\(?)(?:as[- ]of|as at|a/o|eff\.?|effective|value date|valuta):? +"

# Files cut a name to three or four letters, but jui could be juin or juillet.
MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(MONTHS_IN_FILES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
} | {"mrt": 3, "mrz": 3}
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    rf"\s?(?P<half>[ap]\.?m\.?)? ?(?P<zone>{ZONE})?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})(?P<s>[-/.]) ?(?P<month>\d\d?)(?P=s) ?(?P<day>\d\d?)\.?",
        rf"(?P<first>\d\d?)(?P<s>[-/.])(?P<other>\d\d?)(?P=s){_YEAR}(?:(?<=\.\d{{4}})\.)?",
        r"(?P<first>\d\d?)(?P<s>\.) (?P<other>\d\d?)\. (?P<year>\d{4})\.?",
        rf"{_DAY}[-/ ]?(?:de |of )?{_MONTH},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})\.?[-/ ]{_MONTH}[-/ ]{_DAY}",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    )
]
# As OFX writes a moment: 20250314120000.000[-5:EST]. With no zone, it is for `from_digits`.
_OFX = (
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
    r"(?:(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d(?:\.\d+)?)?)?"
)
_SPELLINGS.append(re.compile(rf"{_OFX} ?\[(?P<zone>{OFX_ZONE})(?::\w*)?\]"))
_MONTH_SPELLINGS = [
    re.compile(spelling, re.IGNORECASE)
    for spelling in (
        rf"{_MONTH}(?:[-/ ]|,? ?['’]|, | de )?{_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}",
        r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월]",
    )
]

_SPELLED = {
    "days": "d|days?",
    "hours": "h|hrs?|hours?|std",
    "minutes": "m|mins?|minutes?",
    "seconds": "s|secs?|seconds?",
}
_IN_WORDS = re.compile(
    r"(?P<minus>-)?(?:P(?=T|\d+D))?"
    + "".join(
        rf"(?:T?(?P<{unit}>\d{{1,6}}(?:\.\d+)?) ?(?:{spellings})\.?,? ?)?"
        for unit, spellings in _SPELLED.items()
    ),
    re.IGNORECASE,
)
_ON_A_CLOCK = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d{1,6}) days?,? )?(?P<hours>\d{1,6})[:h](?P<minutes>\d\d)"
    r"(?::(?P<seconds>\d\d(?:\.\d+)?))?"
)


@dataclass(frozen=True)
class DateStyle:
    order: str
    earliest_year: int = EARLIEST_YEAR
    """The first of the hundred years that two digits can stand for."""
    in_utc: bool = False
    """Otherwise a time with an offset keeps its own clock, and so its own day."""


@lru_cache(maxsize=10_000)
def date_parts(text: str) -> dict[str, str] | None:
    """The named parts of a date, or of a date's shape, which may yet be out of range."""
    if parts := _parts(text, _SPELLINGS):
        return parts
    booked, *effective = re.split(AS_OF, text)
    if len(effective) != 1 or not (second := _parts(effective[0].rstrip(")"), _SPELLINGS)):
        return None
    if not booked:
        return second
    return parts | {"as_of": effective[0]} if (parts := _parts(booked, _SPELLINGS)) else None


def month_parts(text: str) -> dict[str, str] | None:
    """The named parts of a month, such as Jan-25 or 01/2025."""
    return _parts(text, _MONTH_SPELLINGS)


def _parts(text: str, spellings: list[re.Pattern[str]]) -> dict[str, str] | None:
    for spelling in spellings:
        if found := spelling.fullmatch(text):
            parts = {name: part for name, part in found.groupdict().items() if part}
            month = parts.get("month", "1").lower()
            return parts if month.isdigit() or month in MONTH_NUMBERS else None
    return None


def to_datetime(text: str, style: DateStyle) -> datetime | None:
    """The moment, or None if there is none such in this style. A month gives its first day."""
    if not (parts := date_parts(text) or month_parts(text)):
        return None
    if "first" in parts:
        fields = dict(
            zip(style.order, (parts["first"], parts["other"], parts["year"]), strict=True)
        )
    else:
        fields = {"d": parts.get("day", "1"), "m": parts["month"], "y": parts["year"]}
    year, hour = int(fields["y"]), int(parts.get("hour", 0))
    if len(fields["y"]) == 2:
        year = style.earliest_year + (year - style.earliest_year) % 100
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half[0] in "pP")
    try:
        month = MONTH_NUMBERS.get(fields["m"].lower()) or int(fields["m"])
        moment = datetime(year, month, int(fields["d"]), hour, int(parts.get("minute", 0)))
        moment += timedelta(seconds=float(parts.get("second", "0").replace(",", ".")))
        return moment - offset_of(parts.get("zone", "Z")) if style.in_utc else moment
    except (ValueError, OverflowError):
        return None


def from_digits(text: str) -> datetime | None:
    """A date that was saved as a number: 20250131, or a spreadsheet's count of days."""
    if text.startswith(("19", "20")) and re.fullmatch(_OFX, text):
        return to_datetime(f"{text}[0]", DateStyle("ymd"))
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", text):
        return EPOCH + timedelta(seconds=round(float(text) * 86_400))
    return None


def offset_of(zone: str) -> timedelta:
    if re.fullmatch(OFX_ZONE, zone):
        # Half past five is written both as 5.5 and as 5.30.
        return timedelta(hours=float(zone.replace(".30", ".5").replace(".45", ".75")))
    if not (parts := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)):
        return timedelta(hours=_ZONE_HOURS.get(zone.upper(), 0))
    offset = timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0))
    return -offset if parts[1] == "-" else offset


def duration_parts(text: str) -> dict[str, str] | None:
    found = _ON_A_CLOCK.fullmatch(text) or _IN_WORDS.fullmatch(text)
    parts = {name: part for name, part in found.groupdict().items() if part} if found else {}
    return parts if parts.keys() - {"minus"} else None


def is_plainly_duration(text: str) -> bool:
    """Whether it can be nothing else. 09:30 may be a time of day, and 45m may be millions."""
    if not (parts := duration_parts(text)):
        return False
    if _ON_A_CLOCK.fullmatch(text):
        return "days" in parts or "minus" in parts
    return len(parts.keys() - {"minus"}) > 1 or text.startswith("PT")


def has_two_fields(text: str) -> bool:
    """Whether it is like 3:45, which may be hours and minutes, or minutes and seconds."""
    return text.count(":") == 1


def to_duration(text: str, first_field: str) -> timedelta | None:
    if text == "0":
        return timedelta()
    if not (parts := duration_parts(text)):
        return None
    sign = -1 if parts.pop("minus", None) else 1
    if first_field == "minutes" and has_two_fields(text):
        parts = {"minutes": parts["hours"], "seconds": parts["minutes"]}
    length = timedelta(**{unit: float(count) for unit, count in parts.items()})
    # Python writes half an hour less than nothing as "-1 day, 23:30:00".
    if sign < 0 and "days" in parts and ":" in text:
        return length - 2 * timedelta(float(parts["days"]))
    return sign * length


def duration_text(length: timedelta) -> str:
    minutes, seconds = divmod(round(abs(length).total_seconds(), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{'-' * (length < timedelta())}{hours}h {minutes}m" + f" {seconds:g}s" * bool(seconds)
