"""Finding the numbers, the column names and the stated rate in rows of cells, from text or from a worksheet."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dctn_ext.data.channels import CLOCK_PERIOD, HEAD, Channel, Source
from dctn_ext.data.delimited import GROUPED_NUMBER, MISSING, Row, to_number
from dctn_ext.data.errors import MOST_CHANNELS, Refusal, check_limit
from dctn_ext.data.rates import TIME_UNIT, Rate, rates_in_text

# The time of day in a timestamp. Arrow's regular expressions take it too.
CLOCK = r"(?:^|[ T])(?P<hours>\d{1,2}):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d+)?)(?:$|[^\d:.,])"
# What spreadsheets, C libraries and instruments write in place of a value.
_FAILED_VALUE = re.compile(
    r"#[A-Z/0]+[!?]|(?i:err:\d+|[-+]?1\.#[a-z]+\d*|-?nan\(\w*\)|none|missing|invalid|(over|under) ?(range|load|flow))"
)
_SIGNAL_NAME = re.compile(
    r"(acc|vib|sig|amp|val|sample|sensor|ch|hori|vert|axi|radi)\w*|[axyz]|\w+ ?[\[(].*[\])]", re.IGNORECASE
)
_UNIT = re.compile(
    r"[\[(].*[\])]|[mnuµμ]?s|sec(ond)?s?|m?[gV]|volts?|m?m/s.*|pa|rpm|hz|ips|mils?|counts?|lsb|-|", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """A table as its first rows show it.

    Attributes:
        head: The first rows of numbers.
        names: One for each column.
        widest: How many cells a row may fill: more than there are names where a column of notes is mostly empty.
        clocks: The columns of timestamps.
        place: What a row is called in a message.
    """

    head: list[Row]
    names: list[str | None]
    widest: int
    clocks: frozenset[int]
    rates: tuple[Rate, ...]
    place: str

    def channels(self, source: Source) -> list[Channel]:
        return [
            Channel(name, self._values(self.cells(self.head, i), i), source, i, self.rates, i in self.clocks)
            for i, name in enumerate(self.names)
        ]

    def numbers(self, rows: list[Row], columns: Sequence[int]) -> list[np.ndarray]:
        """The values in `columns`, with NaN for a cell that is no number."""
        for row in rows:
            if row.fields < len(self.names) or len(row.cells) > self.widest:
                raise Refusal(
                    f"{self.place} {row.line} has {len(row.cells)} values where the others have {len(self.names)}: "
                    f"{' '.join(row.cells)[:40]!r}"
                )
        for column in columns:
            self.refuse_grouping(rows, column)
        return [self._values(self.cells(rows, column), column) for column in columns]

    def refuse_grouping(self, rows: list[Row], column: int) -> None:
        """1.280 beside small whole numbers alone, or beside 0,5, may be 1280, which changes the waveform."""
        cells = self.cells(rows, column)
        grouped = [GROUPED_NUMBER.fullmatch(cell) is not None for cell in cells]
        others = [cell for cell, is_grouped in zip(cells, grouped, strict=True) if not is_grouped]
        whole = bool(others) and all(re.fullmatch(r"[-+]?\d{1,3}", cell) for cell in others)
        marks = {mark for mark in ".," if any(mark in cell and not math.isnan(to_number(cell)) for cell in others)}
        for row, cell, is_grouped in zip(rows, cells, grouped, strict=True):
            if is_grouped and (whole or (marks and cell[-4] not in marks)):
                raise Refusal(
                    f"{self.locate(row, column)} has a mark that may be a decimal or a thousands separator; "
                    "save the numbers without grouping"
                )

    def locate(self, row: Row, column: int) -> str:
        return f"{self.place} {row.line}: {self.cells([row], column)[0][:40]!r}"

    @staticmethod
    def cells(rows: list[Row], column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in rows]

    def _values(self, cells: list[str], column: int) -> np.ndarray:
        return np.fromiter(map(_seconds if column in self.clocks else to_number, cells), np.float64, len(cells))


def find_layout(rows: list[Row], place: str = "line", *, spaced: bool = False) -> Layout:
    """The layout of the table that begins with `rows`. `spaced` says that spaces split them, and maybe a name."""
    rows = rows[:HEAD]
    patterns = [_pattern(row) for row in rows]
    counts = Counter(pattern for pattern in reversed(patterns) if "n" in pattern)
    if not counts:
        raise Refusal("no rows of numbers were found")
    typical = counts.most_common(1)[0][0]
    check_limit(len(typical), MOST_CHANNELS, "columns")
    first = patterns.index(typical)
    sample = rows[first]
    while first and _is_damaged_data(rows[:first], sample, typical):
        first -= 1
    first += _is_pandas_header(rows[first], rows[first + 1 :])
    above = rows[:first]
    names = _names([_rejoined(row.cells) if spaced else row.cells for row in above[-3:]], len(typical), sample.fields)
    clocks = frozenset(i for i, kind in enumerate(typical) if kind == "c")
    return Layout(rows[first:], names[: len(typical)], len(names), clocks, stated_rates(above, place), place)


def stated_rates(rows: list[Row], place: str) -> tuple[Rate, ...]:
    """The rates in an instrument's header: after their names, or in a row below a row of names."""
    rates = [rate for row in rows for rate in rates_in_text(f"{place} {row.line}", "\t".join(row.cells))]
    for names, values in pairwise(rows):
        if "n" not in _pattern(names) and len(names.cells) == len(values.cells) > 1:
            for name, value in zip(names.cells, values.cells, strict=True):
                if not math.isnan(to_number(value)) and not re.search(r"\d", name):
                    rates += rates_in_text(f"{place} {values.line}", f"{name} {value}")
    return tuple(rates)


def _seconds(cell: str) -> float:
    if not (match := re.search(CLOCK, cell)):
        return math.nan
    return (3600 * int(match["hours"]) + 60 * int(match["minutes"])) % CLOCK_PERIOD + to_number(match["seconds"])


def _pattern(row: Row) -> str:
    """A letter for each cell: n for a number, c for a timestamp and t for text."""
    return "".join(
        "n" if not math.isnan(to_number(cell)) else "c" if re.search(CLOCK, cell) else "t" for cell in row.cells
    )


def _is_pandas_header(row: Row, below: list[Row]) -> bool:
    """pandas numbers unnamed columns from 0, after an empty cell for its index."""
    indexed = row.cells[0] == "" and len(row.cells) > 1
    if row.cells[indexed:] != list(map(str, range(len(row.cells) - indexed))):
        return False
    return indexed or (bool(below) and all(re.search("[.,]", cell) for cell in below[0].cells))


def _is_damaged_data(above: list[Row], sample: Row, typical: str) -> bool:
    """Whether the last row above the numbers belongs to them, so that it is reported rather than taken for a header."""
    row, pattern = above[-1], _pattern(above[-1])
    words = [cell for cell, kind in zip(row.cells, pattern, strict=True) if kind == "t"]
    if len(words) == len(pattern) > 1 and any(words) and _are_units(words):
        return False
    if len(words) == len(pattern) - 1 >= len(typical) and row.cells[0].isdecimal():  # 2024 spring run
        return False
    if pattern[0] == typical[0] != "t" or all(w.lower() in MISSING or _FAILED_VALUE.fullmatch(w) for w in words):
        return "n" in pattern or "c" not in pattern or len(pattern) == len(typical)  # a lone date is a title
    if typical == "n" and len(above) > 1 and not stated_rates(above[-2:], ""):
        return _is_lone_bad_sample(" ".join(above[-2].cells), " ".join(row.cells))
    if len(pattern) != len(typical) or re.search(r"^#|[:=]$", row.cells[0]) or stated_rates([row], ""):
        return False
    # A word and then numbers: under a header or with a fraction it is data, while "time, 1, 2" names channels.
    numbers = [i for i, kind in enumerate(pattern) if kind == typical[i] == "n"]
    under_header = len(above) > 1 and _pattern(above[-2]) == "t" * len(typical)
    numbered = [row.cells[i] for i in numbers] in ([str(n + start) for n in range(len(numbers))] for start in (0, 1))
    alike = any(row.cells[i].isdecimal() <= sample.cells[i].lstrip("-+").isdecimal() for i in numbers)
    return bool(numbers) and (under_header or (alike and not numbered))


def _is_lone_bad_sample(name: str, text: str) -> bool:
    """Whether a single column has `name` and then a bad sample, rather than a title and then a name or a setting."""
    if not _SIGNAL_NAME.fullmatch(name) or _SIGNAL_NAME.fullmatch(text) or _UNIT.fullmatch(text):
        return False
    # A word, or one beside a fraction. Two letters are a sensor's place or unit, as DE and EU are.
    return bool(re.fullmatch(r"[A-Za-z]{3,}|\?+|[^\s\d#:=]* ?-?\d+[.,]\d[^\s:=]*", text))


def _are_units(cells: list[str]) -> bool:
    """Beside a unit of time, any word passes for a sensor's unit."""
    return all(map(_UNIT.fullmatch, cells)) or bool(re.fullmatch(rf"[(\[]?({TIME_UNIT})[)\]]?", cells[0]))


def _rejoined(words: list[str]) -> list[str]:
    """``Time (s) Accel (g)`` is two names."""
    return re.findall(r"\S+(?: [\[(][^\])]*[\])])?", " ".join(words))


def _names(above: list[list[str]], width: int, fields: int) -> list[str | None]:
    """The column names: the row above the numbers, or the one above that where a row of units or a rule is between."""
    rows = [cells for cells in above if not re.fullmatch(r"[-=_+]{3,}", "".join(cells))]
    rows = [cells[1:] if cells[0] in ("#", "%") and len(cells) > width else cells for cells in rows]
    if len(rows) > 1 and width <= len(rows[-2]) <= fields and _are_units(rows[-1]):
        units = [f"({unit.strip('()[]')})" if unit.strip("-") else "" for unit in rows[-1]] + [""] * fields
        rows[-1] = [f"{name} {unit}".strip() for name, unit in zip(rows[-2], units, strict=False)]
    if not rows or not width <= len(rows[-1]) <= fields or rates_in_text("", "\t".join(rows[-1][:2])):
        return [None] * width
    return [re.sub(r"^[#%]\s*(?=\w)", "", cell) or None for cell in rows[-1]]
