"""Where a question's tables lie in a workbook, for a model that writes a formula."""

from collections.abc import Sequence

from workings.core.quoting import fitting, literal
from workings.core.table_profile import TableInfo
from workings.guest.formulas.sheet_names import quoted, sheet_names
from workings.guest.formulas.syntax import letters
from workings.prompts.fences import fenced

BUDGET = 4_000


def describe_sheets(tables: Sequence[TableInfo], question: str) -> str:
    names, lines = sheet_names(table.name for table in tables), []
    for table in tables:
        columns = {
            f"{letters(at)} {literal(c.name)}": c.name for at, c in enumerate(table.columns, 1)
        }
        # Where not all fit, those that the question names are kept.
        ranked = sorted(columns, key=lambda one: columns[one].casefold() not in question.casefold())
        kept = fitting(ranked, max(BUDGET // len(tables), 400))
        entries = (one for one in columns if one in kept)
        lines.append(
            f"{quoted(names[table.name])}, rows 2 to {table.rows + 1}: {', '.join(entries)}"
        )
    return "Sheets and their columns:\n" + fenced("\n".join(fitting(lines, 2 * BUDGET)))
