"""Dates, times and durations as a spreadsheet holds them: in days."""

from datetime import date, datetime, time, timedelta

EPOCH = datetime(1899, 12, 30)
# Spreadsheets disagree about earlier days, since Excel takes 1900 for a leap year.
FIRST_DAY = date(1900, 3, 1)
# A spreadsheet keeps this many digits of a number.
DIGITS = 15
_DAY = timedelta(days=1)


def serial(moment: date | time | timedelta) -> float:
    match moment:
        case datetime():
            return (moment.replace(tzinfo=None) - EPOCH) / _DAY
        case date():
            return serial(datetime.combine(moment, time()))
        case time():
            return serial(datetime.combine(EPOCH, moment))
    return moment / _DAY


def from_serial(days: float) -> date:
    moment = EPOCH + timedelta(seconds=round(days * _DAY.total_seconds()))
    return moment.date() if moment.time() == time() else moment
