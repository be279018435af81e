"""Dates, times and durations as a spreadsheet holds them: in days."""

from datetime import date, datetime, time, timedelta

EPOCH = datetime(1899, 12, 30)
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
