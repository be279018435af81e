"""A program against its tables as a whole: whether it reads them, and what the reader doubted."""

from collections.abc import Iterator

from workings.review.checks.table import Fault, check
from workings.review.work import Work


@check(
    "data-not-read",
    meaning="The program never reads the tables.",
    remedy="Compute from the table.",
    weight=-3.0,
    repair=True,
    observed=True,
    fails="grounded",
)
def data_not_read(work: Work) -> Iterator[Fault]:
    tables = work.question.tables
    # A follow-up may rightly use only what an earlier turn read.
    if not tables or work.question.is_follow_up or not (work.account.query or work.flow):
        return
    if not work.account.reads_tables:
        yield Fault(f"The program never reads the data: `df` holds all {tables[0].rows} rows.")


@check(
    "doubtful-reading",
    meaning="The file left something open about a column that the program uses.",
    weight=-1.5,
)
def doubtful_reading(work: Work) -> Iterator[Fault]:
    account = work.account
    for table in account.tables_used if account.reads_tables else ():
        for doubt in table.doubts:
            if (
                not doubt.columns
                or account.may_use_any_column
                or any(map(account.uses, doubt.columns))
            ):
                yield Fault(doubt.message)
