"""The guide to a month end runs as it is written, and its figures are the ledger's."""

import csv
import re
import shlex
from decimal import Decimal
from pathlib import Path

import openpyxl

from tests.cli.command import Command
from tests.manual.pages import MONTH_END, ROOT, blocks


def revenue(file, month):
    with (ROOT / "examples/month-end" / file).open(encoding="utf-8") as ledger:
        lines = [line for line in csv.DictReader(ledger) if line["Date"][3:5] == month]
    sales = (line["Credit"] for line in lines if line["Account"] == "Sales")
    refunds = (f"-{line['Debit']}" for line in lines if line["Account"] == "Refunds")
    return float(sum(Decimal(re.sub("[£,]", "", amount)) for amount in (*sales, *refunds)))


def test_the_guide_leads_from_first_questions_to_next_months_workbook(
    model, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("WORKINGS_SAMPLES", "1")
    workings, ids = Command(tmp_path, monkeypatch, capsys), []
    for line in filter(None, blocks(MONTH_END, "sh").replace("\\\n", " ").splitlines()):
        _, *arguments = shlex.split(re.sub(r"ID(\d)", lambda n: ids[int(n[1]) - 1], line))
        ended = workings(*arguments, *["--json"] * (arguments[0] == "ask"))
        assert ended.code == 0, (line, ended)
        if arguments[0] == "ask":
            ids.append(ended.json["id"])

    definitions = Path("examples/month-end/definitions.txt").read_text("utf-8").splitlines()
    printed = [" ".join(line.split()) for line in (*definitions, *ended.out.splitlines())]
    for line in filter(None, blocks(MONTH_END, "text").splitlines()):
        assert " ".join(line.split()) in printed, ended.out
    figures = list(openpyxl.load_workbook("july.xlsx")["Figures"].values)
    now, before = revenue("july.csv", "07"), revenue("june.csv", "06")
    assert figures[1][:4] == ("What was revenue in July?", None, now, before)
    for page in (Path(name).read_text("utf-8") for name in ("june.html", "july.html")):
        assert definitions[0] in page and "Agrees with the bank statement." in page
