"""Runs one query over the tables, in the same way for every back end."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workings.core.codec import Value
from workings.languages.accounting import Ledger
from workings.languages.python.values import without_noise
from workings.languages.sql.counting import count_rows
from workings.languages.sql.noise import names_after, noiseless, prepare
from workings.languages.sql.outline import chart_in
from workings.languages.sql.syntax import first_pivot
from workings.languages.tables import connect, refuse_writes, run_query

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


SHARE_OF_TIME_LEFT = 0.25
"""Counting runs on two threads, and must never be what takes a query past its limit."""


def answer_to(connection: "DuckDBPyConnection", query: str, *, decimal: bool) -> Value:
    """A query's result. With `decimal`, its noise is treated and halves round away from zero."""
    if not decimal:
        return run_query(connection, query)
    refuse_writes(connection, query)
    prepare(connection, query)
    treated = noiseless(connection, query)
    names = connection.sql(query).columns if treated != query else []
    if names and first_pivot(query):
        names = names_after(connection.sql(treated).columns, names)
    return without_noise(run_query(connection, treated, names))


class Query:
    def __init__(
        self,
        text: str,
        files: Mapping[str, str],
        limits: Mapping[str, Any],
        unit_columns: Sequence[str],
        decimal: bool,
        now: str | None,
        wanted: Mapping[str, Any],
    ) -> None:
        """`wanted` asks for the source rows, unless it is empty."""
        self._files, self._wanted = files, wanted
        self.connection = connect(files, text, now, limits["memory_mb"], limits["disk_mb"])
        self._text, self._decimal = text, decimal
        self._timeout, self._unit_columns = limits["timeout"], unit_columns

    @contextmanager
    def counted(self, ledger: Ledger, *_: object) -> Iterator[None]:
        """The context to `run` in. On success, the query's steps are entered in the ledger."""
        wall, cpu = time.monotonic(), time.process_time()
        yield
        if self._wanted:
            return
        spent = max(time.monotonic() - wall, time.process_time() - cpu)
        seconds = (self._timeout - spent) * SHARE_OF_TIME_LEFT
        treat = partial(noiseless, self.connection) if self._decimal else str
        count_rows(ledger, self.connection, self._text, seconds, self._unit_columns, treat)

    def run(self) -> Value:
        """The result. A chart of it that the query asks for is left in the working folder."""
        if self._wanted:
            return self._with_rows()
        result = answer_to(self.connection, self._text, decimal=self._decimal)
        if kind := chart_in(self._text):
            from workings.languages.sql.charts import save_chart

            save_chart(result, kind)
        return result

    def _with_rows(self) -> Value:
        from workings.languages.sql.following import Follower, source_marks
        from workings.languages.trails import Lost

        connection, text, answer = self.connection, self._text, None
        if self._decimal:
            prepare(connection, text)
        treat = partial(noiseless, connection) if self._decimal else str
        paths = {name: str(Path(path).absolute()) for name, path in self._files.items()}
        follower = Follower(connection, paths, treat)
        try:
            relation = follower.follow(text)
            answer = run_query(connection, f"FROM {relation.sql}", connection.sql(text).columns)
            answer = without_noise(answer) if self._decimal else answer
            return answer, source_marks(follower, relation, answer, self._wanted)
        except Lost as lost:
            return answer, {"lost": str(lost)}
