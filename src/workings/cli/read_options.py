"""The flags that override how files are read: one for each field of `ReadOptions`."""

from workings.cli.flag import flag

READ_FLAGS = {
    "date_order": flag(str, "How to read a date such as 03/04/2025.", metavar="dmy|mdy"),
    "decimal": flag(str, "The decimal mark, for a number such as 1,234.", metavar=".|,"),
    "delimiter": flag(str, "The character between a text file's cells.", metavar="CHAR|tab"),
    "quote": flag(str, "The character around a text file's cells.", metavar="CHAR|none"),
    "encoding": flag(str, "A text file's encoding, such as cp1252.", metavar="NAME"),
    "sheet": flag(list[str], "Read only this sheet or table. Repeatable.", metavar="NAME"),
    "skip_rows": flag(int, "Rows above the header, empty ones included.", metavar="N"),
    "header_rows": flag(int, "Rows in the header; 0 if there is none.", metavar="N"),
    "footer_rows": flag(int, "Rows of notes under the table.", metavar="N"),
    "totals": flag(str, "Keep or drop all rows labelled as totals.", metavar="keep|drop"),
    "merged": flag(str, "Repeat a merged label in each of its rows.", metavar="fill|leave"),
    "column_type": flag(
        list[str], "Read a column as text, number or date. Repeatable.", metavar="NAME=TYPE"
    ),
    "missing": flag(list[str], "Text that means a missing value. Repeatable.", metavar="TEXT"),
}
