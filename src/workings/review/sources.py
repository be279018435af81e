"""Where each number stands in a question's documents: its page, and its sentence or cell."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workings.core.bulk import cached_property
from workings.core.numerals import CURRENCY_SIGNS, SHORT_SCALES, stated_scales
from workings.review.mentions import Mention, find_mentions, rounded

QUOTE_REACH = 80
MAX_HEADER_ROWS = 6
# A table's scale stands in its header, or in the lines that lead up to it.
SCALE_REACH = 600

_CELL = re.compile(r"[^|\t]*[|\t]?")
_SPACED_CELL = re.compile(r"\S.*?(?: {2,}|$)")
_SENTENCE_BREAK = re.compile(r"[.?!]\s+(?=[A-Z])|[\n\f]")
YEAR = re.compile(rf"(?<![\d.,{CURRENCY_SIGNS}])(?:19|20)\d\d(?![\d%]|[.,]\d)")
_AMOUNT = re.compile(r"\W*(?:[A-Z]{1,3}\W*)?\d[\d,. ]*\W*[a-z]{0,7}\W*")
_OWN_SCALE = re.compile(r"(?i)[\d.,]*\d(?: \d{3})*\)? ?(thousand|million|billion|k|m|mn|bn)\b")
_CURRENCY_BEFORE = re.compile(rf"(?:[{CURRENCY_SIGNS}]|\b[A-Z]{{3}}) ?[-(]?$")
# A table in thousands gives these as they are.
_NOT_SCALED = re.compile(r"(?i)%|\b(?:per|percent\w*|rates?|ratios?|margin|price|number|years)\b")


@dataclass(frozen=True)
class Cell:
    row: str
    section: str
    """The nearest row above it that has a label and no figure."""
    column: str
    by_year: Mapping[int, str]
    """The figures in its row, by the years that head their columns."""
    heading: str
    """What leads up to its table, with the table's header."""


@dataclass(frozen=True, eq=False)
class Place:
    """One number in one document."""

    document: "Document"
    mention: Mention

    @property
    def page(self) -> int | None:
        """Each page of a document that has any ends in a form feed."""
        text = self.document.text
        return text.count("\f", 0, self.mention.start) + 1 if "\f" in text else None

    @property
    def digits(self) -> float:
        """Without any scale word: 3.2 for 3.2 million."""
        scaled = re.fullmatch(r"(\d[\d,]*(?:\.\d+)?) ?[a-zA-Z]+", self.mention.text)
        return rounded(float(scaled[1].replace(",", "")) if scaled else self.mention.value)

    @cached_property
    def cell(self) -> Cell | None:
        return self.document.cell_at(self.mention.start)

    @cached_property
    def quote(self) -> str:
        """Its sentence or its row, as far as `QUOTE_REACH` to either side."""
        text, start, end = self.document.text, self.mention.start, self.mention.end
        before, after = text[max(start - QUOTE_REACH, 0) : start], text[end : end + QUOTE_REACH]
        *earlier, before = _SENTENCE_BREAK.split(before)
        after, *later = _SENTENCE_BREAK.split(after)
        if not earlier and start > QUOTE_REACH:
            before = f"…{before.partition(' ')[2]}"
        if not later and end + QUOTE_REACH < len(text):
            after = f"{after.rpartition(' ')[0]}…"
        return f"{before}{text[start:end]}{after}".strip()

    @property
    def year(self) -> int | None:
        """The one that heads its column."""
        return year_in(self.cell.column) if self.cell else None

    @property
    def scale(self) -> str | None:
        """`million`, for a figure that says so itself or stands in a table of millions."""
        text, start = self.document.text, self.mention.start
        own = _OWN_SCALE.match(text, start)
        # 120 m may be a length.
        if own and (own[1] != "m" or _CURRENCY_BEFORE.search(text[max(start - 6, 0) : start])):
            return SHORT_SCALES.get(own[1].lower(), own[1].lower())
        if not (cell := self.cell) or self.mention.is_percent:
            return None
        if _NOT_SCALED.search(f"{cell.section} {cell.row} {cell.column}"):
            return None
        for label in (cell.row, cell.column, cell.heading):
            if scales := stated_scales(label):
                return scales.pop() if len(scales) == 1 else None
        return None


class Document:
    """A table in it is a run of lines whose cells are parted by bars, tabs or wide spaces."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self._starts = [0, *(found.end() for found in re.finditer(r"[\n\f]", text))]
        self._rows: dict[int, list[tuple[int, str]]] = {}

    def cell_at(self, offset: int) -> Cell | None:
        line = bisect(self._starts, offset) - 1
        if not (cells := self._cells(line)):
            return None
        top = line
        while top and self._cells(top - 1):
            top -= 1
        if top == line and not self._cells(line + 1):
            return None
        at, texts = bisect([start for start, _ in cells], offset) - 1, [text for _, text in cells]
        header = self._header(top, line)
        columns = _column_labels(header, len(cells))
        years = {year_in(label): text for label, text in zip(columns, texts, strict=True)}
        opening = self.text[max(self._starts[top] - SCALE_REACH, 0) : self._starts[top]]
        return Cell(
            row=next((text for text in texts[:at] if _is_label(text)), ""),
            section=self._section(top, line),
            column=columns[at],
            by_year={year: text for year, text in years.items() if year},
            heading=" ".join([opening, *(text for row in header for text in row)]),
        )

    def _section(self, top: int, line: int) -> str:
        rows = ([text for _, text in self._cells(above)] for above in reversed(range(top, line)))
        return next((row[0] for row in rows if not any(map(str.isalnum, "".join(row[1:])))), "")

    def _header(self, top: int, line: int) -> list[list[str]]:
        """The nearest rows above a line that head columns. A long table may have several sets."""
        header: list[list[str]] = []
        for above in reversed(range(top, line)):
            texts = [text for _, text in self._cells(above)]
            if any(map(_is_amount, texts[1:])):
                if any(_is_label(text) for row in header for text in row[1:]):
                    break
                header.clear()
            else:
                header.insert(0, texts)
        return header[:MAX_HEADER_ROWS]

    def _cells(self, line: int) -> list[tuple[int, str]]:
        """Each with where it starts. Empty for a line that is no row."""
        if line not in self._rows and line < len(self._starts):
            start = self._starts[line]
            end = self._starts[line + 1] - 1 if line + 1 < len(self._starts) else len(self.text)
            cell = _CELL if re.search(r"[|\t]", self.text[start:end]) else _SPACED_CELL
            found = [one for one in cell.finditer(self.text, start, end) if one[0]]
            cells = [(one.start(), one[0].strip(" |\t\r")) for one in found]
            self._rows[line] = cells if len(cells) > 1 else []
        return self._rows.get(line, [])


class Sources:
    """A question's documents, read once however many programs are held against them."""

    def __init__(self, documents: Mapping[str, str]) -> None:
        self._written: dict[float, list[Place]] = defaultdict(list)
        self._implied: dict[float, list[Place]] = defaultdict(list)
        for name, text in documents.items():
            document = Document(name, text)
            for mention in find_mentions(text):
                place = Place(document, mention)
                written = rounded(mention.value), place.digits
                for form in mention.forms if mention.kind != "label" else ():
                    (self._written if form in written else self._implied)[form].append(place)

    def places_of(self, number: float) -> Sequence[Place]:
        """Where it is written, or else where it is implied, as 0.9 is by 10%."""
        return self._written.get(number) or self._implied.get(number, ())

    def written_as(self, number: float) -> Place | None:
        return next(iter(self._written.get(rounded(number), ())), None)


def year_in(label: str) -> int | None:
    """The year that a label or a variable names, if it names just one."""
    years = set(YEAR.findall(label))
    return int(years.pop()) if len(years) == 1 else None


def _column_labels(header: Sequence[Sequence[str]], width: int) -> list[str]:
    # A header often has no cell over the labels. Any other width leaves its columns unknown.
    rows = [[""] * (width - len(row)) + list(row) for row in header if 0 <= width - len(row) <= 1]
    return [" ".join(filter(_is_label, (row[at] for row in rows))) for at in range(width)]


def _is_amount(text: str) -> bool:
    is_label = YEAR.search(text) or stated_scales(text) or text[:1] in ("Q", "H", "F")
    return bool(_AMOUNT.fullmatch(text)) and not is_label


def _is_label(text: str) -> bool:
    return bool(re.search(rf"[\w%{CURRENCY_SIGNS}]", text)) and not _is_amount(text)
