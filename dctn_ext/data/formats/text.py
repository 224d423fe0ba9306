"""Text tables with a row for each sample, as spreadsheets and instruments save them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dctn_ext.data.channels import Channel, Contents, channels_of
from dctn_ext.data.delimited import GROUPED_NUMBER, MISSING, Row, split_rows, to_number

_HEAD = 500  # the layout is judged on this many lines, so a preamble may be half as long
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_UNIT = re.compile(r"[\[(].*[\])]|[mnuµ]?s|sec|m?[gV]|m?m/s.*|", re.IGNORECASE)


def read_text(path: Path) -> Contents:
    # Only names can hold other than ASCII, so a stray byte, as in a unit's superscript, costs no sample.
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    if "\0" in "".join(lines[:_HEAD]):
        raise ValueError("not UTF-8 text; the formats read are .mat, .npy and text tables such as CSV")
    delimiter = _delimiter(lines[:_HEAD])
    rows = split_rows(lines, delimiter)
    first = _first_data_row(rows[:_HEAD])
    above, data = rows[:first], rows[first:]
    if delimiter == "," and _commas_are_decimal(above, data[:_HEAD]):
        above, data = above[-1:], [Row(row.line, [",".join(row.cells)]) for row in data]
    if len(data) == 1 and not above:
        return Contents(channels_of(_numbers(data[0].cells)))

    width = len(_typical(data[:_HEAD]).cells)
    names = _names(above, width)
    for row in data:
        if len(row.cells) != width:
            raise ValueError(f"line {row.line} has {len(row.cells)} values where the other lines have {width}")
    columns = list(zip(*(row.cells for row in data), strict=True))
    return Contents([_channel(name, cells, data) for name, cells in zip(names, columns, strict=True)])


def _delimiter(lines: list[str]) -> str | None:
    """The separator of the numbers, or None for spaces. Commas come last since they may be decimal marks."""
    numeric = [line for line in lines if re.search(r"\d", line)] or [""]
    line = numeric[len(numeric) // 2].strip()
    for delimiter in ";\t|":
        if delimiter in line:
            return delimiter
    if len(words := line.split()) > 1 and not any(math.isnan(to_number(word)) or word[-1] == "," for word in words):
        return None
    return ","


def _typical(rows: Sequence[Row]) -> Row:
    """A row with the commonest pattern of numbers and text."""
    patterns = [_pattern(row) for row in rows]
    return rows[patterns.index(max(dict.fromkeys(patterns), key=patterns.count))]


def _pattern(row: Row) -> tuple[bool, ...]:
    """Which cells hold a number."""
    return tuple(not math.isnan(to_number(cell)) for cell in row.cells)


def _first_data_row(rows: list[Row]) -> int:
    numeric = [row for row in rows if any(_pattern(row))]
    if not numeric:
        raise ValueError("no rows of numbers were found")
    typical = _pattern(_typical(numeric))
    first = next(i for i, row in enumerate(rows) if _pattern(row) == typical)
    while first and _is_damaged_data(rows[first - 1]):
        first -= 1
    return first + _is_pandas_header(rows[first], rows[first + 1 :])


def _is_pandas_header(row: Row, below: list[Row]) -> bool:
    """pandas numbers unnamed columns from 0, after an empty cell for its index."""
    indexed = row.cells[0] == "" and len(row.cells) > 1
    if row.cells[indexed:] != list(map(str, range(len(row.cells) - indexed))):
        return False
    return indexed or (bool(below) and all("." in cell for cell in below[0].cells))


def _is_damaged_data(row: Row) -> bool:
    """Whether a row just above the numbers belongs to them, so that it is reported rather than taken for a header."""
    numbers = _pattern(row)
    return numbers[0] or all(
        number or cell.lower() in MISSING or _SPREADSHEET_ERROR.fullmatch(cell)
        for number, cell in zip(numbers, row.cells, strict=True)
    )


def _commas_are_decimal(above: list[Row], data: list[Row]) -> bool:
    """Whether lines like ``-0,25`` are one number rather than two."""
    lines = [",".join(row.cells) for row in data]
    if not all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in lines):
        return False
    if not (example := next((line for line in lines if "," in line), None)):
        return False
    if above:
        return len(above[-1].cells) == 1
    if any(re.match(r"-0,|.*,0\d", line) for line in lines):  # no one writes a whole number as -0 or 05
        return True
    raise ValueError(f"{example!r} may be one number or two columns; add a first line that names the columns")


def _names(above: list[Row], width: int) -> list[str | None]:
    """The column names: the row above the numbers, or the one above that where a row of units is between."""
    header = [row.cells for row in above[-2:]]
    if len(header) == 2 and len(header[0]) == width and all(_UNIT.fullmatch(cell) for cell in header[1]):
        units = header[1] + [""] * width
        return [f"{name} {unit}".strip() or None for name, unit in zip(header[0], units, strict=False)]
    cells = header[-1] if header else []
    if cells[:1] == ["#"] and len(cells) > width:
        cells = cells[1:]
    if len(cells) != width:
        return [None] * width
    return [cell.removeprefix("# ") or None for cell in cells]


def _channel(name: str | None, cells: Sequence[str], rows: list[Row]) -> Channel:
    grouped = next((i for i, cell in enumerate(cells[:_HEAD]) if GROUPED_NUMBER.fullmatch(cell)), None)
    if grouped is not None:
        # Whole numbers beside 1.234 and nothing else: the mark may group thousands, which changes the waveform.
        others = [cell for cell in cells if not GROUPED_NUMBER.fullmatch(cell)]
        if others and all(re.fullmatch(r"[-+]?\d{1,3}", cell) for cell in others):
            raise ValueError(
                f"line {rows[grouped].line}: the mark in {cells[grouped]!r} may be a decimal or a thousands "
                "separator; save the numbers without grouping"
            )
    return Channel(name, _numbers(cells), lambda i: f"line {rows[i].line}: {cells[i]!r}")


def _numbers(cells: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(to_number, cells), np.float64, len(cells))
