"""Excel and OpenDocument workbooks, as a grid for each sheet."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from .cells import Grid, cell_text, counted
from .rules import MAX_UNPACKED_MB, Options, ReadError, check_width

# The reader gives both of these as empty cells, so they are counted in the sheets' own text.
_VALUELESS = {
    "error cell": re.compile(rb' t="e"'),
    "never-calculated formula": re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),
}


def read_workbook(path: Path, options: Options) -> list[Grid]:
    notes = _check_archive(path) if zipfile.is_zipfile(path) else []
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
    except PasswordError as error:
        raise ReadError("it has a password; save a copy without one") from error
    grids = []
    for about in workbook.sheets_metadata:
        is_hidden = about.visible != SheetVisibleEnum.Visible
        is_wanted = about.name in options.sheet if options.sheet else not is_hidden
        if is_hidden and not options.sheet:
            notes.append(f'Left out the hidden sheet "{about.name}" (--sheet).')
        if is_wanted and about.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(about.name)
            check_width(sheet.width)
            rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            grids.append(Grid(about.name, rows, merged=sheet.merged_cell_ranges or ()))
    if options.sheet and not grids:
        raise ReadError(f"--sheet names none of its sheets: {', '.join(workbook.sheet_names)}")
    grids = [grid for grid in grids if grid.rows]
    for grid in grids[:1]:
        grid.notes += notes
    return grids


def _check_archive(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        unpacked_mb = sum(member.file_size for member in archive.infolist()) // 10**6
        if unpacked_mb > MAX_UNPACKED_MB:
            raise ReadError(
                f"it unpacks to {unpacked_mb:,} MB and the limit is {MAX_UNPACKED_MB} MB; "
                "save the sheet as CSV"
            )
        counts = dict.fromkeys(_VALUELESS, 0)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                text = archive.read(name)
                for kind, pattern in _VALUELESS.items():
                    counts[kind] += len(pattern.findall(text))
    return [
        f"The workbook has {counted(count, kind)}, read as missing; "
        "recalculate and save it to get their values."
        for kind, count in counts.items()
        if count
    ]
