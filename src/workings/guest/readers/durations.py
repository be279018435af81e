"""Lengths of time as people write them: 38:15, 7h 30m, 2 days 03:00:00 and PT7H30M."""

import re
from datetime import timedelta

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


def duration_parts(text: str) -> dict[str, str] | None:
    found = _ON_A_CLOCK.fullmatch(text) or _IN_WORDS.fullmatch(text)
    parts = {name: part for name, part in found.groupdict().items() if part} if found else {}
    return parts if parts.keys() - {"minus"} else None


def is_plainly_duration(text: str) -> bool:
    """Unlike 09:30, which may be a time of day, and 45m, which may be millions."""
    if not (parts := duration_parts(text)):
        return False
    if _ON_A_CLOCK.fullmatch(text):
        return "days" in parts or "minus" in parts
    return len(parts.keys() - {"minus"}) > 1 or text.startswith("PT")


def has_two_fields(text: str) -> bool:
    """As 3:45 has, which may be hours and minutes, or minutes and seconds."""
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
