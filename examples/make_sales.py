"""Make sales.xlsx, a made-up half year of orders, and twenty questions about it.

The answers are worked out here in plain Python from the orders themselves, not from the workbook.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import xlsxwriter

FOLDER = Path(__file__).parent
PRICES = {
    "Desk": Decimal("349.00"),
    "Chair": Decimal("129.50"),
    "Bookshelf": Decimal("89.90"),
    "Lamp": Decimal("34.75"),
    "Monitor Stand": Decimal("42.00"),
    "Whiteboard": Decimal("64.25"),
}
REGIONS = ("North", "South", "East", "West")
CUSTOMERS = [
    f"{place} {trade}"
    for place in ("Alder", "Birch", "Cedar", "Harbour", "Juniper", "Maple")
    for trade in ("Clinic", "Studio", "School", "Legal")
]


@dataclass
class Order:
    number: str
    day: date
    region: str
    customer: str
    product: str
    channel: str
    units: int

    @property
    def revenue(self) -> Decimal:
        return self.units * PRICES[self.product]

    @property
    def quarter(self) -> int:
        return (self.day.month + 2) // 3


def make_orders() -> list[Order]:
    pick = random.Random(2025)
    days = sorted(date(2025, 1, 1) + timedelta(pick.randrange(181)) for _ in range(360))
    return [
        Order(
            f"{number:05}",
            day,
            pick.choices(REGIONS, (5, 4, 4, 2 if day.month < 4 else 5))[0],
            pick.choice(CUSTOMERS),
            pick.choice(list(PRICES)),
            pick.choices(("Online", "Store", "Phone"), (5, 3, 1))[0],
            pick.randint(1, 12),
        )
        for number, day in enumerate(days, 701)
    ]


def write_workbook(orders: list[Order]) -> None:
    """With a title, amounts typed as text, stray spaces, a total and a footnote."""
    with xlsxwriter.Workbook(FOLDER / "sales.xlsx") as workbook:
        workbook.set_properties({"created": datetime(2025, 7, 1)})
        sheet = workbook.add_worksheet("Orders")
        bold = workbook.add_format({"bold": True})
        iso = workbook.add_format({"num_format": "yyyy-mm-dd"})
        money = workbook.add_format({"num_format": "$#,##0.00"})
        sheet.set_column(0, 8, 15)
        sheet.merge_range(0, 0, 0, 8, "Office furniture orders, January to June 2025", bold)
        names = "Order ID,Date,Region,Customer,Product,Channel,Units,Unit Price,Revenue"
        sheet.write_row(2, 0, names.split(","), bold)
        for row, order in enumerate(orders, 3):
            region = order.region + " " * (row % 41 == 0)
            revenue = f"${order.revenue:,}" if row % 29 == 0 else order.revenue
            sheet.write_string(row, 0, order.number)
            sheet.write_datetime(row, 1, order.day, iso)
            sheet.write_row(row, 2, (region, order.customer, order.product, order.channel))
            sheet.write_number(row, 6, order.units)
            sheet.write_row(row, 7, (PRICES[order.product], revenue), money)
        end = len(orders) + 3
        sheet.write(end, 0, "Total", bold)
        sheet.write(end, 6, sum(order.units for order in orders), bold)
        sheet.write(end, 8, sum(order.revenue for order in orders), money)
        sheet.write(end + 2, 0, "Note: amounts are in US dollars, before tax.")


def questions(orders: list[Order]) -> dict[str, object]:
    def where(**wanted: object) -> list[Order]:
        return [o for o in orders if all(getattr(o, key) == value for key, value in wanted.items())]

    def total(field: str, chosen: list[Order]) -> Decimal:
        return sum(getattr(order, field) for order in chosen)

    def ranked(group: str, field: str) -> list[str]:
        totals = Counter({getattr(o, group): 0 for o in orders})
        for order in orders:
            totals[getattr(order, group)] += getattr(order, field)
        return [name for name, _ in totals.most_common()]

    def growth(region: str) -> Decimal:
        first, second = (total("revenue", where(region=region, quarter=q)) for q in (1, 2))
        return second / first

    return {
        "What is the total revenue?": total("revenue", orders),
        "How many orders are there?": len(orders),
        "How many units were sold in total?": total("units", orders),
        "What is the average revenue per order, to 2 decimal places?": round(
            total("revenue", orders) / len(orders), 2
        ),
        "What is the revenue of the largest order?": max(order.revenue for order in orders),
        "How many different customers placed an order?": len({o.customer for o in orders}),
        "What was the total revenue in the West region?": total("revenue", where(region="West")),
        "How many chairs were sold?": total("units", where(product="Chair")),
        "How many orders were placed in March?": sum(o.day.month == 3 for o in orders),
        "What was the revenue in Q2?": total("revenue", where(quarter=2)),
        "How many online orders came from the North?": len(where(channel="Online", region="North")),
        "How many orders were worth more than $1,000?": sum(o.revenue > 1000 for o in orders),
        "How much did Maple Studio spend?": total("revenue", where(customer="Maple Studio")),
        "Which region had the highest revenue?": ranked("region", "revenue")[0],
        "Which product sold the fewest units?": ranked("product", "units")[-1],
        "What percentage of revenue came from desks, to 1 decimal place?": round(
            100 * total("revenue", where(product="Desk")) / total("revenue", orders), 1
        ),
        "Which region's revenue grew fastest from Q1 to Q2?": max(REGIONS, key=growth),
        "List the names of the top 3 customers by revenue.": ranked("customer", "revenue")[:3],
        "List the names of the two products with the most revenue.": ranked("product", "revenue")[
            :2
        ],
        "Draw a bar chart of revenue by channel. Which channel is highest?": ranked(
            "channel", "revenue"
        )[0],
    }


if __name__ == "__main__":
    orders = make_orders()
    write_workbook(orders)
    with (FOLDER / "sales-questions.jsonl").open("w") as file:
        for question, answer in questions(orders).items():
            line = {"input": question, "target": answer, "data": ["sales.xlsx"]}
            print(json.dumps(line, default=float), file=file)
