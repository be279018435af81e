"""Finds the columns that say which currency or unit each row's figures are in."""

import re
from collections.abc import Sequence

from workings.core.table_profile import TableProfile
from workings.review.table_words import is_currency_column

_MEASURES = re.compile(
    r"(?i)([kmc]?g|kilo(gram)?|gram|t|ton(ne)?|lb|pound|oz|ounce|[mc]?l|lit(re|er)|gal(lon)?"
    r"|[kcm]?m|met(re|er)|mi(le)?|ft|feet|inch|[kmg]?wh|[kmgt]b|sec(ond)?|min(ute)?|h(ou)?r?|day|week"
    r"|month|year|ea(ch)?|pc|piece|box|case|pack|pallet|dozen|thousand|million)e?s?\.?"
)


def unit_columns(tables: Sequence[TableProfile]) -> list[str]:
    """Only those with more than one value, since the others can mix nothing."""
    names = (
        column.name
        for table in tables
        for column in table.columns
        if len(values := {value.strip().casefold() for value in column.values or ()}) > 1
        and (is_currency_column(column) or _holds_measures(column.name, values))
    )
    return list(dict.fromkeys(names))


def _holds_measures(name: str, values: set[str]) -> bool:
    # A column called "unit" may as well hold flats or departments.
    is_named = re.search(r"(?i)unit|uom|measure", name)
    return bool(is_named) and 2 * sum(bool(_MEASURES.fullmatch(v)) for v in values) > len(values)
