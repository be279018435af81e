"""Figures and dates as people write them where the reader is."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal, localcontext
from functools import cached_property
from typing import TYPE_CHECKING, Self

from workings.core.locales import SHORT_MONTHS
from workings.core.numerals import CURRENCY_SIGNS
from workings.core.values import Value, is_number, text_form
from workings.core.working import Answer
from workings.render.formats import formatted

if TYPE_CHECKING:
    from babel import Locale

SHOWN_DIGITS = 6

_FIGURE = re.compile(rf"(-?)([{CURRENCY_SIGNS}]?)(\d[\d,]{{0,30}}(?:\.(\d+))?)((?:[% ].*)?)")
_MONTH = re.compile(r"(?i)month|period")


@dataclass(frozen=True)
class Figures:
    locale_name: str = ""
    """Such as `de_DE.UTF-8` or `en-IN`. With none that is known: 1,234.5 and 2031-01-31."""

    @classmethod
    def of_this_user(cls) -> Self:
        names = (os.environ.get(variable) for variable in ("LC_ALL", "LC_NUMERIC", "LANG"))
        return cls(next(filter(None, names), ""))

    @cached_property
    def _locale(self) -> "Locale | None":
        if not (name := re.match(r"[a-z]{2,3}(?:[-_][A-Z]{2})?(?![a-z])", self.locale_name)):
            return None
        from babel import Locale, UnknownLocaleError

        try:
            return Locale.parse(name[0].replace("-", "_"))
        except UnknownLocaleError:
            return None

    def value(self, value: Value) -> str:
        if is_number(value):
            return self.number(shortened(Answer.of(value).display))
        return self.dates([value])[0]

    def number(self, text: str) -> str:
        """One that is written as `-$1,234.50`, with the reader's marks and place for the sign."""
        if not (self._locale and (found := _FIGURE.fullmatch(text))):
            return text
        from babel.numbers import format_decimal

        minus, sign, digits, places, rest = found.groups("")
        form = (
            self._locale.currency_formats["standard"]
            if sign
            else self._locale.decimal_formats[None]
        )
        pattern = re.sub(r"0\.[0#]+", f"0.{'0' * len(places)}".rstrip("."), form.pattern)
        number = Decimal(minus + digits.replace(",", ""))
        pattern = pattern.replace("¤", f"'{sign}'")
        with localcontext(prec=len(text) + 1):
            shown = format_decimal(number, pattern, self._locale, group_separator="," in digits)
        return shown + rest

    def dates(self, values: Sequence[Value], name: str = "") -> list[str]:
        """A column's cells that are no numbers. Days that all start a month are those months."""
        days = {one for one in values if isinstance(one, date)}
        is_daily = all(_is_day(one) for one in days)
        is_monthly = all(one.day == 1 for one in days) and bool(
            len(days) > 2 or _MONTH.search(name)
        )

        def written(value: Value) -> str:
            if not isinstance(value, date):
                return "" if value is None else text_form(value)
            return self._day(value, is_monthly) if is_daily else text_form(value).replace("T", " ")

        return list(map(written, values))

    def _day(self, day: date, is_month: bool) -> str:
        if not self._locale:
            return f"{SHORT_MONTHS[day.month - 1]} {day.year}" if is_month else day.isoformat()[:10]
        from babel.dates import format_date

        return format_date(day, "LLL y" if is_month else "medium", self._locale)


def shortened(text: str) -> str:
    """A figure to six digits, or to two places where that is more."""
    if not (found := _FIGURE.fullmatch(text)):
        return text
    minus, sign, digits, places, rest = found.groups("")
    number = Decimal(digits.replace(",", ""))
    if len(places) <= (shown := max(SHOWN_DIGITS - 1 - number.adjusted(), 2)):
        return text
    return minus + sign + formatted(str(number), f"#,##0.{'0' * shown}") + rest


def _is_day(moment: date) -> bool:
    return not isinstance(moment, datetime) or (moment.time() == time() and not moment.tzinfo)
