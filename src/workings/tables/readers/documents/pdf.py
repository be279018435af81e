"""A PDF's pages as lines of phrases, each with its place, and the rules drawn between them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double, c_float
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from workings.tables.readers.documents.blocks import RAISED, is_date, one_line
from workings.tables.readers.rules import ReadError

MAX_PAGES = 2_000
# A scanner's stamp or a page number is no text to speak of.
FEWEST_WORDS = 8
# A line's reach from its baseline, in its font's size. What fonts state is not to be relied on.
ASCENT, DESCENT = 0.9, 0.25

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


@dataclass
class Word:
    """Its edges are in points, rightwards and downwards as the page is read."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    order: int = 0
    space: float = 0
    """The width of the space that was typed after it, if one was."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class Phrase:
    """Words with no more than a space between them."""

    def __init__(self, words: list[Word]) -> None:
        self.words, self.left, self.right = words, words[0].left, words[-1].right
        self.text = one_line(" ".join(word.text for word in words).translate(_LIGATURES))


@dataclass(eq=False)
class Line:
    phrases: list[Phrase]
    page: int
    middle: float
    height: float
    rules: list[tuple[float, float]] = field(default_factory=list)
    """The ends of those drawn between it and the line above."""

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)


@dataclass
class Page:
    lines: list[Line]
    aside: str
    """What is written at an angle to the rest, such as a watermark."""
    is_picture: bool


def read_pages(path: Path) -> list[Page]:
    try:
        document = pypdfium2.PdfDocument(path.read_bytes())
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise ReadError("it needs a password; open it, and save a copy without one") from None
        raise ReadError("it is damaged, or is not a PDF; download or save it again") from None
    with closing(document):
        if len(document) > MAX_PAGES:
            raise ReadError(f"it has over the limit of {MAX_PAGES:,} pages; split it")
        return [_page(document[number], number) for number in range(len(document))]


def _page(page: Any, number: int) -> Page:
    with closing(page):
        found = list(_words(page.get_textpage()))
        turn = Counter(angle for angle, _ in found).most_common(1)[0][0] if found else 0
        words = [word for angle, word in found if angle == turn]
        drawn = list(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE]))
        pictures = [one.get_bounds() for one in drawn if one.type == pdfium.FPDF_PAGEOBJ_IMAGE]
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
        is_covered = covered > math.prod(page.get_size()) / 4
        is_picture = (is_covered and len(found) < FEWEST_WORDS) or (bool(drawn) and not found)
        paths = (one for one in drawn if one.type == pdfium.FPDF_PAGEOBJ_PATH and not one.level)
        strokes = [stroke for path in paths for stroke in _strokes(path, turn)]
    aside = one_line(" ".join(word.text for angle, word in found if angle != turn))
    return Page(_lines(words, strokes, number), aside, is_picture)


def _words(text: Any) -> Iterator[tuple[int, Word]]:
    """Each as it is read, with the angle that it is written at, in degrees."""
    raw, box, x, y = text.raw, pdfium.FS_RECTF(), c_double(), c_double()
    word, angle, size = None, 0, 0.0
    for at in range(text.count_chars()):
        code = pdfium.FPDFText_GetUnicode(raw, at)
        # PDFium gives 2 for a hyphen at the end of a line.
        letter = "-" if code == 2 else "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)
        pdfium.FPDFText_GetLooseCharBox(raw, at, box)
        pdfium.FPDFText_GetCharOrigin(raw, at, x, y)
        if word:
            left, right, base = _extent(box, x.value, y.value, angle)
            is_level = abs(base + DESCENT * size - word.bottom) < size / 8
            is_next = is_level and word.left - size / 5 < left < word.right + size / 5
            if not letter.isspace() and (is_next or angle % 90):
                word.text, word.right = word.text + letter, max(word.right, right)
                continue
            if letter.isspace() and not pdfium.FPDFText_IsGenerated(raw, at):
                word.space = min(max(right - left, size / 4), size)
            yield angle, word
            word = None
        if not letter.isspace():
            angle, size = _style(raw, at)
            size = max(size, min(box.top - box.bottom, box.right - box.left), 1)
            left, right, base = _extent(box, x.value, y.value, angle)
            word = Word(letter, left, base - ASCENT * size, right, base + DESCENT * size, at)
    if word:
        yield angle, word


def _style(text: Any, at: int) -> tuple[int, float]:
    """A letter's angle and size."""
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(text, at, matrix)
    angle = math.degrees(math.atan2(matrix.b, matrix.a))
    size = abs(pdfium.FPDFText_GetFontSize(text, at)) * math.hypot(matrix.c, matrix.d)
    # The text behind a scan is as askew as the paper was.
    return round(angle / 10) * 10 % 360, size


def _turned(x: float, y: float, angle: int) -> tuple[float, float]:
    """A point of the page, rightwards and downwards for text at that angle."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[angle // 90]


def _extent(box: Any, x: float, y: float, angle: int) -> tuple[float, float, float]:
    """A letter's left edge, right edge and baseline."""
    one, other = _turned(box.left, box.bottom, angle)[0], _turned(box.right, box.top, angle)[0]
    return min(one, other), max(one, other), _turned(x, y, angle)[1]


def _strokes(path: Any, angle: int) -> Iterator[Word]:
    """The box around each straight piece of a path."""
    matrix, x, y, points = path.get_matrix(), c_float(), c_float(), []
    for at in range(min(pdfium.FPDFPath_CountSegments(path.raw), 5_000)):
        segment = pdfium.FPDFPath_GetPathSegment(path.raw, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        is_line = pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO
        across, up = matrix.on_point(x.value, y.value)
        points.append((*_turned(across, up, angle), is_line))
    for (x0, y0, _), (x1, y1, is_line) in pairwise(points):
        if is_line:
            yield Word("", min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def _lines(words: list[Word], strokes: list[Word], page: int) -> list[Line]:
    levels: list[list[Word]] = []
    # Dots that lead the eye along a row are blank space, and so are typed rules.
    for word in sorted(words, key=lambda word: word.middle):
        if leader := re.search(r"[._…]{4,}$|^[-=]{4,}$", word.text):
            word.right -= (word.right - word.left) * len(leader[0]) / len(word.text)
            word.text, word.space = word.text[: leader.start()], 0
        if not word.text:
            continue
        first = levels[-1][0] if levels else None
        if first and word.middle - first.middle < 0.4 * max(word.height, first.height):
            levels[-1].append(word)
        else:
            levels.append([word])
    has_spaces = sum(word.space > 0 for word in words) > sum(
        not word.space and 0 < after.left - word.right < word.height / 3
        for word, after in pairwise(words)
    )
    across = [one for one in strokes if one.height < 1 < one.right - one.left]
    down = [one for one in strokes if one.right - one.left < 1 < one.height]
    lines: list[Line] = []
    for level in levels:
        middle, height = level[len(level) // 2].middle, max(word.height for word in level)
        walls = [one.left for one in down if one.top < middle < one.bottom]
        above = lines[-1].middle if lines else -math.inf
        rules = [(one.left, one.right) for one in across if above < one.top < middle]
        phrases = _phrases(sorted(level, key=lambda word: word.left), walls, has_spaces)
        lines.append(Line(phrases, page, middle, height, rules))
    starts = {round(phrase.left) for line in lines for phrase in line.phrases}
    for line in lines:
        line.phrases = [part for phrase in line.phrases for part in _dates_apart(phrase, starts)]
    return lines


def _dates_apart(phrase: Phrase, starts: set[int]) -> list[Phrase]:
    """In fixed-width print, one space may be all that parts a date from the next column."""
    for at, word in enumerate(phrase.words[1:4], 1):
        is_year = word.text.isdigit()
        if round(word.left) in starts and not is_year and is_date(Phrase(phrase.words[:at]).text):
            return [Phrase(phrase.words[:at]), *_dates_apart(Phrase(phrase.words[at:]), starts)]
    return [phrase]


def _phrases(words: list[Word], walls: list[float], has_spaces: bool) -> list[Phrase]:
    """Where a file types its spaces, even a small gap without one is the edge of a cell."""
    groups = [[words[0]]]
    for word in words[1:]:
        last = groups[-1][-1]
        gap, size = word.left - last.right, max(word.height, last.height)
        if word.text == last.text and abs(word.left - last.left) < 1:
            continue  # Printed twice, to look bold.
        widest = last.space + 0.4 * size if last.space else (0.2 if has_spaces else 0.65) * size
        is_apart = gap > widest or any(last.right - 1 < wall < word.left + 1 for wall in walls)
        if is_apart and not (last.text in "$£€¥" and len(groups[-1]) == 1):
            groups.append([word])
        elif gap < 0.1 * size:
            # Otherwise 120 with footnote 1 would be 1201.
            is_raised = word.height < 0.8 * last.height and word.bottom < last.bottom - size / 5
            last.text += word.text.translate(RAISED) if is_raised else word.text
            last.right, last.space = word.right, word.space
        else:
            groups[-1].append(word)
    return list(map(Phrase, groups))
