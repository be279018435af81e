"""A table's profile, gathered as its rows go by: ranges, categories and first rows."""

import re
import unicodedata
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .cells import quoted

SAMPLE_ROWS = 3
# A table this short is reported whole.
WHOLE_ROWS = 20
MAX_CATEGORIES = 5_000
# The characters of category text that one table may report.
CATEGORY_BUDGET = 400_000
MAX_SHOWN = 200
# Enough rows to tell a key from a column whose values repeat.
KEY_ROWS = 20_000


def type_name(kind: pa.DataType) -> str:
    names = {
        "integer": pa.types.is_integer(kind),
        "number": pa.types.is_floating(kind) or pa.types.is_decimal(kind),
        "text": pa.types.is_string(kind) or pa.types.is_large_string(kind),
        "date": pa.types.is_date(kind),
        "datetime": pa.types.is_timestamp(kind),
        "time": pa.types.is_time(kind),
        "duration": pa.types.is_duration(kind),
        "boolean": pa.types.is_boolean(kind),
    }
    return next((name for name, matches in names.items() if matches), "object")


class ColumnProfile:
    def __init__(self, name: str, kind: pa.DataType) -> None:
        self.name, self.type = name, type_name(kind)
        self._missing = 0
        self._is_unique = False
        self._extremes: list[Any] = []
        self._first: list[Any] = []
        self._categories: Counter[str] | None = Counter() if self.type == "text" else None

    def add(self, values: pa.Array) -> None:
        if not self._first and self.type in ("text", "integer"):
            opening = values[:KEY_ROWS]
            self._is_unique = pc.count_distinct(opening).as_py() == len(opening) > 1
        self._missing += values.null_count
        self._first += values[: WHOLE_ROWS + 1 - len(self._first)].to_pylist()
        if self.type in ("integer", "number", "date", "datetime"):
            ends = [end for end in pc.min_max(values).as_py().values() if end is not None]
            self._extremes = sorted([*self._extremes, *ends])
            del self._extremes[1:-1]
        elif self._categories is not None:
            tally = values.drop_null().value_counts()
            if len(tally) <= MAX_CATEGORIES:
                words, counts = (part.to_pylist() for part in tally.flatten())
                self._categories.update(dict(zip(words, counts, strict=True)))
            if max(len(tally), len(self._categories)) > MAX_CATEGORIES:
                self._categories = None

    def report(self, budget: int) -> dict[str, Any]:
        words = [word for word, _ in (self._categories or Counter()).most_common()]
        is_complete = self._categories is not None and sum(map(len, words)) <= max(budget, 200)
        first = self._first if len(self._first) <= WHOLE_ROWS else self._first[:SAMPLE_ROWS]
        return {
            "name": self.name,
            "type": self.type,
            "missing": self._missing,
            "extremes": [str(end) for end in self._extremes],
            "first": [None if cell is None else str(cell)[:MAX_SHOWN] for cell in first],
            "values": words if is_complete else None,
            "is_unique": self._is_unique,
        }

    def spelling_notes(self) -> list[str]:
        """A warning where one category seems to be spelled in two ways."""
        spellings: dict[str, str] = {}
        for word in self._categories or ():
            key = re.sub(r"\s+|\.$", "", unicodedata.normalize("NFKC", word)).casefold()
            if len(key) > 1 and (other := spellings.setdefault(key, word)) != word:
                return [
                    f"{quoted(self.name)} has both {quoted(other)} and {quoted(word)}, "
                    "which were left as different values."
                ]
        return []
