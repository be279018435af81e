"""How a delimited file parts and quotes its cells."""

import re
from dataclasses import dataclass, replace

import clevercsv

from .numerals import is_numeral
from .rules import DELIMITERS, Options, ReadError


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    quote: str | None
    escape: str | None
    padded: bool
    """A space follows each delimiter, even before a quote."""
    guarded: bool = False
    """Some cell such as ="1,200.50" holds the delimiter."""


def detect_dialect(sample: str, encoding: str, options: Options) -> Dialect:
    named = re.match(r"sep=(.)[\r\n]", sample)
    given = options.delimiter or (named[1] if named else None)
    found = None
    # Detection is slow, and has nothing to decide where there are only commas and double quotes.
    if given or set(sample) & set(DELIMITERS + "'\\") - {","}:
        text, delimiters = sample.replace("\0", ""), list(given or DELIMITERS)
        if not (found := clevercsv.Detector().detect(text, delimiters=delimiters)) and not given:
            raise ReadError("its separator is unclear; name it with --delimiter")
    delimiter = given or (found and found.delimiter) or ","
    is_single = found and found.quotechar == "'" and _closes_single_quotes(sample, delimiter)
    quote = options.quote or ("'" if is_single else '"')
    escape = "\\" if found and found.escapechar == "\\" else None
    dialect = Dialect(encoding, delimiter, quote, escape, f"{delimiter} {quote}" in sample)
    dialect = replace(dialect, guarded=without_equals(sample, delimiter) != sample)
    if not given and _is_one_column_of_numbers(sample):
        return replace(dialect, delimiter=";")
    return replace(dialect, quote=None, escape=None) if quote == "none" else dialect


def _closes_single_quotes(sample: str, delimiter: str) -> bool:
    """The apostrophe of '-20.50 opens no quote, since none ever closes."""
    edge = re.escape(delimiter)
    closing = re.findall(rf"[^{edge}\r\n]'(?=[{edge}\r\n]|$)", sample)
    return 2 * len(closing) > len(re.findall(rf"(?:^|[{edge}\r\n]) ?'(?!')", sample))


def _is_one_column_of_numbers(sample: str) -> bool:
    """A lone heading over 1,5 and 2,25, whose commas are not separators."""
    heading, *lines = sample.strip().splitlines() or [""]
    has_commas = "," not in heading and any("," in line for line in lines)
    return has_commas and all(is_numeral(line) for line in lines if line)


def without_equals(text: str, delimiter: str) -> str:
    """After an equals sign, quotes would not keep a cell together."""
    edge = re.escape(delimiter)
    return re.sub(rf'(?m)(^|{edge})=(?="[^"\n{edge}]*{edge}[^"\n]*"({edge}|\r?$))', r"\1", text)


def keeping_backslashes(line: str, dialect: Dialect) -> str:
    r"""`\"` is an escape, but the backslashes of `C:\new` are text."""
    escapable = ("\\", dialect.quote, dialect.delimiter, "\r")
    return re.sub(r"\\(.)", lambda pair: pair[0] if pair[1] in escapable else f"\\{pair[0]}", line)
