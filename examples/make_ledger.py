"""Make month-end/june.csv and july.csv: a made-up shop's ledger, from April to each month."""

import csv
import random
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

FOLDER = Path(__file__).parent / "month-end"
# The account that is debited, the one that is credited, and the most pounds that move.
SALE, REFUND = ("Bank", "Sales", 4000), ("Refunds", "Bank", 400)
USUAL = [*[SALE] * 7, REFUND, REFUND, ("Wages", "Bank", 3000), ("Rent", "Bank", 1500)]
NEW_IN_JULY = ("Software", "Bank", 200)


def lines(last_month: int) -> Iterator[tuple[str, ...]]:
    pick = random.Random(2025)
    for month in range(4, last_month + 1):
        entries = USUAL + [NEW_IN_JULY] * (month == 7)
        pick.shuffle(entries)
        days = sorted(pick.choices(range(1, 31), k=len(entries)))
        for day, (debited, credited, most) in zip(days, entries, strict=True):
            when = f"{date(2025, month, day):%d/%m/%Y}"
            region = pick.choice(("North", "South", "West"))
            amount = f"£{Decimal(pick.randrange(most * 20, most * 100)) / 100:,.2f}"
            yield when, debited, region, amount, ""
            yield when, credited, region, "", amount


if __name__ == "__main__":
    for name, month in {"june": 6, "july": 7}.items():
        with (FOLDER / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("Line No", "Date", "Account", "Region", "Debit", "Credit"))
            writer.writerows((f"L{n:04}", *line) for n, line in enumerate(lines(month), 1))
