"""What a model is told of the finance functions, in the turn of a question that needs one."""

import re

_LOANS = re.compile(
    r"(?is)\b(?:annuit\w+|amorti[sz]\w+|(?<!net )(?:present|future) value)\b"
    r"|\A(?=.*(?:%|percent\b))(?=.*\b(?:loan|mortgage|borrow\w*)\b)"
    r".*\b(?:monthly|annual|yearly|quarterly|each|level|equal) (?:re)?(?:payment|instal)"
)
_CASH_FLOWS = re.compile(
    r"(?i)\b(?:x?npv|[xm]?irr|net present value|internal rate|money.weighted|discounted cash)\b"
)
_FUNCTIONS = {
    _LOANS: "pmt(rate, periods, pv), pv(rate, periods, pmt) and fv(rate, periods, pmt, pv), "
    "with the rate for one period",
    _CASH_FLOWS: "npv(rate, flows), whose first flow is at time 0, irr(flows) and "
    "xirr(dates, flows)",
}


def finance_hint(question: str, *, in_python: bool) -> str:
    if not (offered := [text for cue, text in _FUNCTIONS.items() if cue.search(question)]):
        return ""
    source = "The module pyxirr has" if in_python else "You can use"
    return f"{source} {'; and '.join(offered)}. Money paid out is negative."
