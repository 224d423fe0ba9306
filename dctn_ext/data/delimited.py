"""Cells and numbers of delimited text, for signal tables and manifests alike."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# 12,000 or 12.000: twelve in one country and twelve thousand in another.
GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# How people and spreadsheets say that a value is missing, in lower case.
MISSING = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "null"})


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]


def split_rows(lines: list[str], delimiter: str | None) -> list[Row]:
    """The rows that are not blank, without spaces around cells or empty cells at the end. None splits at spaces."""
    rows = []
    for line, raw in _cells(lines, delimiter):
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells or raw == [""]:  # a lone "" is how a single column records a missing value
            rows.append(Row(line, cells or [""]))
    return rows


def to_number(cell: str) -> float:
    """The value of `cell`, with a decimal point or comma, or NaN if it is no number."""
    try:
        return float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _cells(lines: list[str], delimiter: str | None) -> Iterator[tuple[int, list[str]]]:
    if delimiter is None:
        yield from enumerate((line.split() for line in lines), 1)
        return
    # The empty line at the end is a row of its own, unless an open quote has swallowed it with the rows before it.
    ended = (f"{line}\n" if line.strip() else "\n" for line in [*lines, ""])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if cells and reader.line_num > len(lines):
                raise csv.Error("the file ends inside a cell")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {start}: a quote is left open, or a cell is too long ({error})") from error
