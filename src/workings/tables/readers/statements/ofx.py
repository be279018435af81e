"""OFX, QFX and QBO: version 1 in SGML, whose values have no closing tags, and version 2 in XML."""

import html
import re
from collections import Counter
from decimal import Decimal
from xml.etree.ElementTree import Element, SubElement

from workings.core.notes import Note
from workings.core.quoting import counted
from workings.tables.readers.notes import Doubt, quoted
from workings.tables.readers.rules import Options
from workings.tables.readers.statements.statement import Entry, Statement, cut_short, decimal

_TAG = re.compile(r"<(/?)([A-Za-z][\w.]*)\s*(/?)>")
_OUTWARD = {"DEBIT", "CHECK", "PAYMENT", "FEE", "SRVCHG", "DIRECTDEBIT", "POS", "ATM", "CASH"}


def read_ofx(text: str, options: Options) -> list[Statement]:
    if "</OFX>" not in text.upper():
        raise cut_short()
    return [_statement(one) for one in _tree(text).iter() if one.tag.endswith("STMTRS")]


def _tree(text: str) -> Element:
    text = re.sub(r"(?s)<!\[CDATA\[(.*?)]]>", lambda found: html.escape(found[1]), text)
    parts = _TAG.split(re.sub(r"(?s)<!--.*?-->", "", text))
    tags = list(zip(*(parts[at::4] for at in range(1, 5)), strict=True))
    closed = {name.upper() for slash, name, _, _ in tags if slash} | {"STMTTRN"}
    opened = [Element("")]
    for slash, name, is_empty, value in tags:
        name, value = name.upper(), value.strip()
        # Some banks do not close a transaction before the next.
        if slash or name == opened[-1].tag:
            names = [one.tag for one in opened]
            del opened[names.index(name) if name in names else len(names) :]
        if not slash:
            element = SubElement(opened[-1], name)
            # "AT&T" is often written as it is, so only whole references are replaced.
            element.text = re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), value)
            opened += [element] * (not value and not is_empty and name in closed)
    return opened[0]


def _value(element: Element, *paths: str) -> str:
    return next(filter(None, (element.findtext(f".//{path}") for path in paths)), "")


def _day(moment: str) -> str:
    """The day as the bank wrote it, whatever time and zone follow."""
    return re.sub(r"^(\d{4})-?(\d\d)-?(\d\d).*", r"\1-\2-\3", moment)


def _statement(element: Element) -> Statement:
    listed = [one for kind in ("BANK", "INV") for one in element.iterfind(f".//{kind}TRANLIST/*")]
    entries = [_entry(one) for one in listed if len(one)]
    details = {
        "Bank": _value(element, "BANKACCTFROM/BANKID", "BROKERID"),
        "Account type": _value(element, "BANKACCTFROM/ACCTTYPE"),
        "From": _day(_value(element, "DTSTART")),
        "To": _day(_value(element, "DTEND")),
        "Balance date": _day(_value(element, "LEDGERBAL/DTASOF")),
        "Available balance": str(decimal(_value(element, "AVAILBAL/BALAMT", "AVAILCASH")) or ""),
    }
    notes = _signed(entries) + _repeats(entries)
    if pending := element.findall(".//STMTTRNP"):
        notes.append(Note("pending", f"Left out {counted(len(pending), 'pending transaction')}."))
    closing = decimal(_value(element, "LEDGERBAL/BALAMT"))
    account, currency = _value(element, "ACCTID"), _value(element, "CURDEF")
    return Statement(account, currency, None, closing, details, entries, notes)


def _entry(element: Element) -> Entry:
    return {
        "date": _day(_value(element, "DTPOSTED", "DTTRADE")),
        "transaction_date": _day(_value(element, "DTUSER")),
        "amount": decimal(_value(element, "TRNAMT", "TOTAL")),
        "payee": _value(element, "NAME", "EXTDNAME"),
        "memo": _value(element, "MEMO"),
        "type": _value(element, "TRNTYPE", "INCOMETYPE") or element.tag,
        "cheque_number": _value(element, "CHECKNUM"),
        "reference": _value(element, "REFNUM"),
        "id": _value(element, "FITID"),
        "security_id": _value(element, "UNIQUEID"),
        "units": decimal(_value(element, "UNITS")),
        "unit_price": decimal(_value(element, "UNITPRICE")),
        "commission": decimal(_value(element, "COMMISSION")),
        "fees": decimal(_value(element, "FEES")),
        # Under ORIGCURRENCY, the amount has been converted already.
        "currency": _value(element, "CURRENCY/CURSYM"),
    }


def _signed(entries: list[Entry]) -> list[Note]:
    """Against the standard, some banks write every amount without its sign."""
    amounts = [(one, size) for one in entries if isinstance(size := one["amount"], Decimal)]
    outward = [(one, size) for one, size in amounts if size and one["type"] in _OUTWARD]
    if not any(one["type"] == "DEBIT" for one, _ in outward) or any(s < 0 for _, s in amounts):
        return []
    for one, size in outward:
        one["amount"] = -size
    text = f"No amount has a sign, so {counted(len(outward), 'debit')} became negative."
    return [Note("signs", text)]


def _repeats(entries: list[Entry]) -> list[Note]:
    counts = Counter(tuple(one.items()) for one in entries if str(one["id"]).strip("0"))
    repeated = [str(dict(cells)["id"]) for cells, count in counts.items() if count > 1]
    text = "The transaction {} is there more than once, and each was kept."
    return [Doubt("repeated-transaction", text.format(quoted(one))) for one in repeated[:1]]
