"""Writes six small tables, and plain questions about each, for `workings eval`.

    python examples/practice/tables.py FOLDER

The questions are model-written, and each answer is computed here. Prompts may be tuned on
`tables-tuning.jsonl`, and never on `tables-unseen.jsonl`, whose three tables are its own.
"""

import json
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pandas as pd

Questions = dict[str, object]
random = Random(7)


def table(rows: int, columns: dict[str, object]) -> pd.DataFrame:
    """Each column is a list to choose from, a range of numbers, or the first of a year's days."""

    def cell(kind: object) -> object:
        match kind:
            case list():
                return random.choice(kind)
            case (int(low), int(high)):
                return random.randint(low, high)
            case (low, high):
                return round(random.uniform(low, high), 2)
        return pd.Timestamp(kind + timedelta(random.randrange(365)))

    return pd.DataFrame({name: [cell(kind) for _ in range(rows)] for name, kind in columns.items()})


# fmt: off
def expenses() -> tuple[pd.DataFrame, Questions]:
    t = table(180, {"Date": date(2025, 1, 1), "Employee": ["Ana", "Bilal", "Chen", "Dara", "Eli"], "Category": ["Travel", "Meals", "Software", "Office"], "Amount": (8.0, 900.0), "Approved": ["Yes", "Yes", "No"]})
    return t, {
        "How much was spent on travel?": t.Amount[t.Category == "Travel"].sum(),
        "Who claimed the most in total?": t.groupby("Employee").Amount.sum().idxmax(),
        "How many claims were not approved?": (t.Approved == "No").sum(),
        "What did Chen spend in the second quarter?": t.Amount[(t.Employee == "Chen") & (t.Date.dt.quarter == 2)].sum(),
        "What is the average meal claim, to 2 decimal places?": round(t.Amount[t.Category == "Meals"].mean(), 2),
        "Which category has the fewest claims?": t.Category.value_counts().idxmin(),
        "On what date was the largest claim made?": t.Date[t.Amount.idxmax()].date(),
        "What percentage of claims were over 500, to 1 decimal place?": round((t.Amount > 500).mean() * 100, 1),
        "How much more was spent in March than in April?": t.Amount[t.Date.dt.month == 3].sum() - t.Amount[t.Date.dt.month == 4].sum(),
        "Which month had the highest spending? Give its name.": t.groupby(t.Date.dt.month_name()).Amount.sum().idxmax(),
    }


def stock() -> tuple[pd.DataFrame, Questions]:
    t = table(90, {"supplier": ["Norco", "Halden", "Pike & Sons"], "warehouse": ["Leeds", "Derby", "Bath"], "qty": (0, 240), "reorder_level": (20, 80), "unit_cost": (0.5, 60.0)})
    t.insert(0, "sku", [f"K-{1000 + row}" for row in t.index])
    value = t.qty * t.unit_cost
    return t, {
        "What is the total value of the stock?": value.sum(),
        "How many items are below their reorder level?": (t.qty < t.reorder_level).sum(),
        "How many units are held in Derby?": t.qty[t.warehouse == "Derby"].sum(),
        "Which SKU is the most expensive per unit?": t.sku[t.unit_cost.idxmax()],
        "Who supplies K-1042?": t.supplier[42],
        "Which warehouse holds the most stock by value?": value.groupby(t.warehouse).sum().idxmax(),
        "How many different suppliers are there?": t.supplier.nunique(),
        "What is the median quantity?": t.qty.median(),
        "How many SKUs from Norco are in Leeds or Bath?": ((t.supplier == "Norco") & (t.warehouse != "Derby")).sum(),
        "What is the second highest unit cost?": t.unit_cost.nlargest(2).iloc[1],
    }


def tickets() -> tuple[pd.DataFrame, Questions]:
    t = table(240, {"Opened": date(2024, 7, 1), "Priority": ["low", "normal", "urgent"], "Agent": ["Ivo", "Jun", "Kaya", "Luz"], "Hours to Close": (1, 96), "Rating": [1, 2, 3, 4, 5, 5, None]})
    hours = t["Hours to Close"]
    return t, {
        "How many tickets were opened in 2025?": (t.Opened.dt.year == 2025).sum(),
        "Which agent closes tickets fastest on average?": hours.groupby(t.Agent).mean().idxmin(),
        "How many tickets have no rating?": t.Rating.isna().sum(),
        "What is the longest that an urgent ticket took, in hours?": hours[t.Priority == "urgent"].max(),
        "How many tickets took more than two days to close?": (hours > 48).sum(),
        "Who handled the most urgent tickets?": t.Agent[t.Priority == "urgent"].value_counts().idxmax(),
        "How many tickets were opened at the weekend?": (t.Opened.dt.day_of_week >= 5).sum(),
        "What is Jun's average rating, to 2 decimal places?": round(t.Rating[t.Agent == "Jun"].mean(), 2),
        "How many tickets were opened between 10 and 25 October 2024, inclusive?": t.Opened.between("2024-10-10", "2024-10-25").sum(),
        "How many agents handled more than 60 tickets?": (t.Agent.value_counts() > 60).sum(),
    }


def staff() -> tuple[pd.DataFrame, Questions]:
    t = table(120, {"Department": ["Finance", "Legal", "Design", "Support"], "Office": ["Oslo", "Porto", "Lyon"], "Age": (21, 64), "Salary": (31000, 118000), "Bonus": (0, 9000), "Hired": date(2021, 6, 1)})
    t.insert(0, "Staff ID", [f"E{200 + row}" for row in t.index])
    return t, {
        "What is the total salary bill?": t.Salary.sum(),
        "How many people work in Legal?": (t.Department == "Legal").sum(),
        "Which department has the highest average salary?": t.groupby("Department").Salary.mean().idxmax(),
        "What is the staff ID of the best-paid person by salary?": t["Staff ID"][t.Salary.idxmax()],
        "How many staff in Porto are over 50?": ((t.Office == "Porto") & (t.Age > 50)).sum(),
        "What do salaries and bonuses together come to in Design?": (t.Salary + t.Bonus)[t.Department == "Design"].sum(),
        "What is the average age in Oslo, to 1 decimal place?": round(t.Age[t.Office == "Oslo"].mean(), 1),
        "How many people were hired before 2022?": (t.Hired.dt.year < 2022).sum(),
        "What is the gap between the highest and lowest salary?": t.Salary.max() - t.Salary.min(),
        "Which office has the most employees?": t.Office.value_counts().idxmax(),
        "How many people earn a salary above the average?": (t.Salary > t.Salary.mean()).sum(),
        "What would a 3% salary rise for everyone in Support cost?": t.Salary[t.Department == "Support"].sum() * 0.03,
        "In which office does E257 work?": t.Office[57],
        "When was the most recent hire?": t.Hired.max().date(),
    }


def bookings() -> tuple[pd.DataFrame, Questions]:
    t = table(300, {"check_in": date(2025, 1, 1), "room_type": ["Single", "Double", "Suite"], "channel": ["Direct", "Agency", "Website"], "nights": (1, 9), "nightly_rate": (60.0, 340.0), "status": ["stayed", "stayed", "stayed", "cancelled"]})
    value, cancelled = t.nights * t.nightly_rate, t.status == "cancelled"
    return t, {
        "How many bookings were cancelled?": cancelled.sum(),
        "How many nights were booked in suites, counting cancelled bookings too?": t.nights[t.room_type == "Suite"].sum(),
        "What is the revenue from bookings that were not cancelled?": value[~cancelled].sum(),
        "Which channel has the most cancellations?": t.channel[cancelled].value_counts().idxmax(),
        "What is the average nightly rate of a double room, to 2 decimal places?": round(t.nightly_rate[t.room_type == "Double"].mean(), 2),
        "How many bookings had a check-in in August?": (t.check_in.dt.month == 8).sum(),
        "What percentage of bookings came through the website, to 1 decimal place?": round((t.channel == "Website").mean() * 100, 1),
        "How many bookings were for a week or longer?": (t.nights >= 7).sum(),
        "What is the lowest nightly rate for a direct booking?": t.nightly_rate[t.channel == "Direct"].min(),
        "What is the largest total value of any one booking?": value.max(),
        "Which room type is booked least often?": t.room_type.value_counts().idxmin(),
        "How many agency bookings were there in the first half of the year?": ((t.channel == "Agency") & (t.check_in.dt.month <= 6)).sum(),
        "How many bookings had a Friday check-in?": (t.check_in.dt.day_of_week == 4).sum(),
    }


def harvest() -> tuple[pd.DataFrame, Questions]:
    t = table(150, {"Picked On": date(2023, 1, 1), "Farm": ["Ashby", "Brook End", "Colt Hill", "Dunmore"], "Crop": ["Leeks", "Kale", "Beets", "Peas"], "Weight (kg)": (40, 1200), "Rejected (kg)": (0, 39), "Grade": ["A", "B", "C"]})
    weight, rejected = t["Weight (kg)"], t["Rejected (kg)"]
    return t, {
        "How many kilograms of kale were picked?": weight[t.Crop == "Kale"].sum(),
        "Which farm picked the least by weight?": weight.groupby(t.Farm).sum().idxmin(),
        "How many grade A loads came from Dunmore?": ((t.Grade == "A") & (t.Farm == "Dunmore")).sum(),
        "What is the total weight in tonnes?": weight.sum() / 1000,
        "What percentage of the total weight was rejected, to 2 decimal places?": round(rejected.sum() / weight.sum() * 100, 2),
        "Which crop was in the heaviest load?": t.Crop[weight.idxmax()],
        "What is the median weight of a load of peas?": weight[t.Crop == "Peas"].median(),
        "How many kilograms were picked in Q3?": weight[t["Picked On"].dt.quarter == 3].sum(),
        "On how many different days was something picked?": t["Picked On"].nunique(),
        "What do the three heaviest loads weigh together?": weight.nlargest(3).sum(),
        "How many more kilograms did Ashby pick than Colt Hill?": weight[t.Farm == "Ashby"].sum() - weight[t.Farm == "Colt Hill"].sum(),
        "Which crop did Brook End pick most of, by weight?": weight[t.Farm == "Brook End"].groupby(t.Crop).sum().idxmax(),
        "How many loads weighed between 200 and 400 kg, inclusive?": weight.between(200, 400).sum(),
    }
# fmt: on


def write(file: Path, makers: list) -> None:
    with file.open("w", encoding="utf-8") as lines:
        for make in makers:
            rows, questions = make()
            data = f"{make.__name__}.csv"
            rows.to_csv(file.with_name(data), index=False)
            for question, answer in questions.items():
                target = round(answer.item(), 6) if hasattr(answer, "item") else str(answer)
                print(json.dumps({"input": question, "target": target, "data": [data]}), file=lines)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "tables-tuning.jsonl", [expenses, stock, tickets])
    write(folder / "tables-unseen.jsonl", [staff, bookings, harvest])
