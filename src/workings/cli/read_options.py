"""The flags that override how files are read: one for each field of `ReadOptions`."""

from workings.cli.flag import flag

READ_FLAGS = {
    "date_order": flag(str, "How to read a date such as 03/04/2025.", metavar="dmy|mdy"),
}
