"""What a file is by its first bytes, whatever it is called."""

import re
import zipfile
from pathlib import Path

from .rules import ReadError

_EXPORT = "export its table as CSV or Excel"
# Each with the format that it is read as, its name, and the remedy.
_SIGNATURES = {
    rb"\s*%PDF-": (None, "a PDF document", _EXPORT),
    rb"\x89PNG\r?\n": (None, "a PNG image", _EXPORT),
    rb"\xff\xd8\xff": (None, "a JPEG image", _EXPORT),
    rb"GIF8[79]a": (None, "a GIF image", _EXPORT),
    rb"II\*\0|MM\0\*": (None, "a TIFF image", _EXPORT),
    rb"BM.{4}\0{4}": (None, "a BMP image", _EXPORT),
    rb"RIFF.{4}WEBP": (None, "a WebP image", _EXPORT),
    rb"\0{3}.ftyp(hei[cx]|mif1|avif)": (None, "a HEIC or AVIF image", _EXPORT),
    rb"\{\\rtf": (None, "an RTF document", _EXPORT),
    rb"\x1f\x8b\x08": (None, "a gzip archive", "unpack it"),
    rb"\s*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg\b": (None, "an SVG image", _EXPORT),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table|meta|head)\b": (
        None, "a web page (HTML)", "open it in a spreadsheet, and save it as .xlsx",
    ),
    rb"(\xef\xbb\xbf)?\s*<\?xml ": (None, "an XML document", _EXPORT),
    rb"\xd0\xcf\x11\xe0": ("workbook", "an Excel workbook or Office file", "rename it to .xls"),
    rb"PAR1[\x00-\x1f]": ("parquet", "a Parquet file", "rename it to .parquet"),
    rb"SQLite format 3\0": ("database", "a SQLite database", "rename it to .sqlite"),
}  # fmt: skip
_ARCHIVES = {
    "xl/workbook.xml": ("workbook", "an Excel workbook", "rename it to .xlsx"),
    "xl/workbook.bin": ("workbook", "an Excel workbook", "rename it to .xlsb"),
    "content.xml": ("workbook", "an OpenDocument workbook or document", "rename it to .ods"),
    "word/document.xml": (None, "a Word document", _EXPORT),
    "Index/Document.iwa": (None, "an Apple Numbers or Pages document", _EXPORT),
}


def check_signature(path: Path, form: str) -> None:
    """Refuse a file that is something other than its name says, and say what."""
    if path.is_fifo() or path.is_char_device():
        return
    with path.open("rb") as file:
        start = file.read(512)
    found = next((kind for p, kind in _SIGNATURES.items() if re.match(p, start, re.DOTALL)), None)
    if start.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            kinds = (_ARCHIVES.get(name) for name in archive.namelist())
            other = None if form == "workbook" else (None, "a ZIP archive", "unpack it")
            found = next(filter(None, kinds), other)
    elif form == "workbook" and not found and start and not re.search(rb"[\0-\x08]", start):
        found = ("delimited", "plain text", "rename it to .csv")
    if found and found[0] != form:
        raise ReadError(f"it is {found[1]}, not what its name says; {found[2]}")
