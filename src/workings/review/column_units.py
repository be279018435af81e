"""The unit that an answer takes from the columns that it totals. In doubt there is none."""

import re

from workings.analysis.names import free_names
from workings.analysis.totals import python_totals, sql_totals
from workings.core.numerals import SCALES
from workings.review.work import Work

# A heading such as "$000" or "in millions" is part of the unit.
_SCALED = re.compile(rf"(?i){'|'.join(SCALES)}|(?<![\d,.])000|(?<![a-z])(?:k|m[mn]?|bn)\b")


def column_unit(work: Work) -> str | None:
    account, units = work.account, set[str | None]()
    for name in _totalled(work) if account.tables else ():
        columns = [one for one in account.columns() if one.name.casefold() == name.casefold()]
        titles = (one.text for table in account.tables_used for one in table.captions)
        if not columns or any(map(_SCALED.search, (name, *titles))):
            return None
        units |= {column.unit for column in columns}
    # A column in per cent holds fractions.
    return units.pop() if len(units) == 1 and "%" not in units else None


def _totalled(work: Work) -> set[str]:
    if query := work.query:
        return sql_totals(query)
    # An earlier turn's variable may hold anything under a column's name.
    is_whole = work.flow and free_names(work.program.lstrip(" ")) <= {"df", "tables", "today"}
    return python_totals(work.flow) if work.flow and is_whole else set()
