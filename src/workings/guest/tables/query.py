"""One query over converted tables, as every back end runs it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ..decimals.queries import in_decimals
from ..values import Value
from .access import connect, run_query
from .chart_lines import chart_in
from .ledger import Ledger
from .queries.counting import watch_query


class Query:
    def __init__(
        self,
        text: str,
        files: Mapping[str, str],
        limits: Mapping[str, Any],
        unit_columns: Sequence[str],
        decimal: bool,
    ) -> None:
        self.connection = connect(files, limits["memory_mb"], limits["disk_mb"])
        self._text, self._decimal = text, decimal
        self._counting = {"query": text, "timeout": limits["timeout"], "unit_columns": unit_columns}

    def counted(self, ledger: Ledger, *_: object) -> AbstractContextManager[None]:
        """The context to `run` in, which enters the query's steps in the ledger."""
        return watch_query(ledger, connection=self.connection, **self._counting)

    def run(self) -> Value:
        """The result. A chart of it that the query asks for is left in the working folder."""
        if self._decimal:
            result = in_decimals(self.connection, self._text, run_query)
        else:
            result = run_query(self.connection, self._text)
        if kind := chart_in(self._text):
            from .charts import save_chart

            save_chart(result, kind)
        return result
