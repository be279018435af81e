"""The opening lines of an exported script, which read the original files by the same rules."""

from collections.abc import Sequence

from workings.core.dataset import Source
from workings.core.errors import InputError
from workings.core.settings import ReadOptions


def standalone_loader(sources: Sequence[Source], options: ReadOptions, *, sql: bool = False) -> str:
    """Python that defines `tables` and `df`, or with `sql` a DuckDB `connection` over them."""
    if frames := [source.name for source in sources if source.path is None]:
        raise InputError(
            f"The data {frames[0]!r} was a frame in memory, so a script has no file to read. "
            "Save it as a file and ask again."
        )
    given = options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    lines = [
        f"from workings.guest.tables.access import {'connect' if sql else 'load_frames'}",
        "from workings.guest.tables.standalone import read_files",
        "",
        "files = read_files(",
        "    [",
        *(f"        {(source.name, source.path)!r}," for source in sources),
        "    ],",
        *(f"    {name}={value!r}," for name, value in given.items()),
        ")",
    ]
    if sql:
        lines.append("connection = connect(files)")
    else:
        lines += ["tables = load_frames(files)", "df = next(iter(tables.values()))"]
    return "\n".join(lines) + "\n"
