"""ISO 20022 statements, CAMT.053, and the reports and notices of CAMT.052 and 054."""

import re
from decimal import Decimal
from typing import Any

from lxml import etree

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.rules import Options
from workings.tables.readers.statements.statement import Entry, Statement, decimal


def read_camt(text: str, options: Options) -> list[Statement]:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True)
    root = etree.fromstring(text.strip().encode(), parser)
    return [_statement(one) for one in root.iter("{*}Stmt", "{*}Rpt", "{*}Ntfctn")]


def _all(element: Any, path: str) -> list[Any]:
    """Each version of the format has a namespace of its own."""
    return list(element.iterfind(re.sub(r"(\w+)", r"{*}\1", path)))


def _value(element: Any, *paths: str, between: str = "; ") -> str:
    """All the different texts at the first of these paths to have any."""
    for path in paths:
        texts = ((one.text or "").strip() for one in _all(element, path))
        if found := [text for text in texts if text not in ("", "NOTPROVIDED")]:
            return between.join(dict.fromkeys(found))
    return ""


def _signed(element: Any) -> Decimal | None:
    """A reversal's indicator is already the way that its money goes."""
    size = decimal(_value(element, "Amt"))
    return size and (-abs(size) if _value(element, "CdtDbtInd") == "DBIT" else size)


def _statement(element: Any) -> Statement:
    balances = [(_value(one, "Tp/CdOrPrtry/Cd"), _signed(one)) for one in _all(element, "Bal")]
    # A long statement comes in pages, with interim balances between them.
    interim = [amount for code, amount in balances if code == "ITBD"]
    opening = [amount for code, amount in balances if code in ("OPBD", "PRCD")] or interim[:1]
    closing = [a for code, a in balances if code == "CLBD"] or interim[opening == interim[:1] :]
    every = _all(element, "Ntry")
    booked = [one for one in every if _value(one, "Sts/Cd", "Sts") not in ("PDNG", "INFO", "FUTR")]
    notes = []
    if pending := len(every) - len(booked):
        notes.append(Note("pending", f"Left out {counted(pending, 'transaction')} not yet booked."))
    currencies = (one.get("Ccy", "") for one in _all(element, "*/Amt"))
    return Statement(
        _value(element, "Acct/Id/IBAN", "Acct/Id/Othr/Id"),
        _value(element, "Acct/Ccy") or next(currencies, ""),
        opening[0] if opening else None,
        closing[-1] if closing else None,
        {
            "Account holder": _value(element, "Acct/Ownr/Nm"),
            "Bank": _value(element, "Acct/Svcr//Nm", "Acct/Svcr//BIC", "Acct/Svcr//BICFI"),
        },
        list(map(_entry, booked)),
        notes,
    )


def _entry(element: Any) -> Entry:
    """A batch of payments is one entry, as the bank booked it."""
    is_reversal = _value(element, "RvslInd") in ("true", "1")
    other = "Cdtr" if (_value(element, "CdtDbtInd") == "DBIT") != is_reversal else "Dbtr"
    parties = "NtryDtls/TxDtls/RltdPties"
    said = (".//RmtInf/Ustrd", ".//AddtlTxInf", "AddtlNtryInf")
    description = _value(element, *said, between=" ")
    information = _value(element, "AddtlNtryInf")
    return {
        "date": _value(element, "BookgDt/*", "ValDt/*")[:10],
        "value_date": _value(element, "ValDt/*")[:10],
        "amount": _signed(element),
        "counterparty": _value(element, f"{parties}/{other}/Nm", f"{parties}/{other}/Pty/Nm"),
        "counterparty_account": _value(
            element, f"{parties}/{other}Acct/Id/IBAN", f"{parties}/{other}Acct/Id/Othr/Id"
        ),
        "description": description,
        "information": information * (information != description),
        "type": _value(element, "BkTxCd/Domn/Fmly/SubFmlyCd", "BkTxCd/Prtry/Cd"),
        "reversal": "reversal" * is_reversal,
        "reference": _value(element, ".//CdtrRefInf/Ref", ".//EndToEndId", "NtryRef"),
        "bank_reference": _value(element, "AcctSvcrRef"),
        "currency": next((one.get("Ccy") for one in _all(element, "Amt")), ""),
    }
