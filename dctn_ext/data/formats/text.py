"""Text tables with a row for each sample, as spreadsheets and instruments save them.

The first lines show the layout. Then the file is read in chunks, by Arrow's parser where a chunk is regular, and cell
by cell where it is not, which also finds the line of a fault.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from dctn_ext.data.channels import CLOCK_PERIOD, HEAD, Channel
from dctn_ext.data.delimited import Row, open_text, split_rows, to_number
from dctn_ext.data.errors import Refusal
from dctn_ext.data.formats.arrays import channels_of
from dctn_ext.data.formats.arrow import to_floats
from dctn_ext.data.formats.layout import CLOCK, Layout, find_layout

_CHUNK = 2**21  # characters
_LONGEST_LINE = 2**24  # characters: room for a million samples in one row


@contextmanager
def open_file(path: Path) -> Iterator[list[Channel]]:
    with open_text(path) as file:
        lines = _next_chunk(file).split("\n", HEAD)[:HEAD]
        delimiter = _delimiter(lines)
        rows = split_rows(lines, delimiter)
        if len(rows) == 1 and len(rows[0].cells) > 2 and not _next_chunk(file).strip():
            yield channels_of({"": np.array([to_number(cell) for cell in rows[0].cells])})
            return
        layout = find_layout(rows, spaced=delimiter is None)
        if delimiter == "," and _commas_are_decimal(layout):
            delimiter = ";"
            layout = find_layout(split_rows(lines, delimiter))
        yield layout.channels(_Body(file, layout, delimiter))


class _Body:
    """The rows of numbers."""

    def __init__(self, file: TextIO, layout: Layout, delimiter: str | None) -> None:
        self._file, self._layout, self._delimiter = file, layout, delimiter
        self._ends: list[int] = []  # for each chunk that was read, the rows up to its end

    def blocks(self, columns: Sequence[int]) -> Iterator[list[np.ndarray]]:
        layout = self._layout
        for column in columns:
            layout.refuse_grouping(layout.head, column)
        types = {f"f{column}": self._type(column) for column in columns}
        numbers = (cell for i in columns if i not in layout.clocks for cell in layout.cells(layout.head, i))
        mark = "," if any("," in cell for cell in numbers) else "."
        options = csv.ConvertOptions(column_types=types, include_columns=list(types), decimal_point=mark)
        self._ends = [0]
        for line, chunk in self._chunks():
            values = self._regular(line, chunk, options) or layout.numbers(self._rows(line, chunk), columns)
            if not chunk.endswith("\n"):
                self._refuse_cut_number(line + chunk.count("\n"), chunk.rpartition("\n")[2])
            self._ends.append(self._ends[-1] + len(values[0]))
            yield values

    def locate(self, column: int, row: int) -> str:
        index = int(np.searchsorted(self._ends, row, side="right")) - 1
        rows = self._rows(*next(islice(self._chunks(), index, None)))
        return self._layout.locate(rows[row - self._ends[index]], column)

    def _chunks(self) -> Iterator[tuple[int, str]]:
        """Whole lines from the first row of numbers on, with the number of each chunk's first line."""
        self._file.seek(0)
        line = self._layout.head[0].line
        for _ in range(line - 1):
            self._file.readline()
        while chunk := _next_chunk(self._file):
            yield line, chunk
            line += chunk.count("\n")

    def _rows(self, line: int, chunk: str) -> list[Row]:
        return split_rows(chunk.rstrip("\x1a").split("\n"), self._delimiter, line)  # DOS ends a file with that

    def _type(self, column: int) -> pa.DataType:
        if column in self._layout.clocks:
            return pa.string()
        # Among whole numbers, a later 1.280 must not pass as a fraction.
        cells = set(self._layout.cells(self._layout.head, column))
        return pa.int64() if len(cells) > 16 and all(cell.lstrip("-").isdecimal() for cell in cells) else pa.float64()

    def _regular(self, line: int, chunk: str, options: csv.ConvertOptions) -> list[np.ndarray] | None:
        """The values, if all rows are as wide as the first and have them."""
        data = chunk.encode() if self._delimiter else _single_spaced(chunk)
        try:
            table = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(autogenerate_column_names=True, block_size=_CHUNK // 4),
                csv.ParseOptions(delimiter=self._delimiter or " "),
                options,
            )
            columns = [column.combine_chunks() for column in table.columns]
            values = [_seconds(each) if each.type == pa.string() else to_floats(each) for each in columns]
        except pa.ArrowException:
            return None
        # An open quote swallows rows without complaint.
        if any(np.isnan(each).any() for each in values) or ('"' in chunk and len(table) < chunk.count("\n")):
            return None
        self._layout.numbers(self._rows(line, chunk[: chunk.find("\n") + 1] or chunk), [])
        return values

    def _refuse_cut_number(self, line: int, text: str) -> None:
        """Where all numbers have as many decimals, a shorter one at an unended last line is cut: 2.4E-0 for 2.4E-03."""
        ends = [re.sub(r"^[-+]?\d*", "", row.cells[-1]) for row in [*self._layout.head, *self._rows(line, text)]]
        usual = {len(end) for end in ends[:-2]}
        if len(ends) > 100 and len(usual) == 1 and len(ends[-1]) < min(usual) and ends[0][:1] in (".", ","):
            raise Refusal(f"the file is truncated: line {line} ends in the middle of a number")


def _next_chunk(file: TextIO) -> str:
    chunk, rest = file.read(_CHUNK), file.readline(_LONGEST_LINE)
    if len(rest) == _LONGEST_LINE:
        raise Refusal(f"a line is past the limit of {_LONGEST_LINE:,} characters; save a row for each sample")
    return chunk + rest


def _single_spaced(chunk: str) -> np.ndarray:
    """The bytes without the spaces that only align columns."""
    data = np.frombuffer(chunk.encode(), np.uint8)
    return data[(data != ord(" ")) | np.concatenate([[False], data[:-1] > ord(" ")])]


def _seconds(timestamps: pa.Array) -> np.ndarray:
    parts = compute.extract_regex(timestamps, CLOCK).flatten()
    hours, minutes, seconds = (to_floats(compute.replace_substring(part, ",", ".")) for part in parts)
    return (3600 * hours + 60 * minutes) % CLOCK_PERIOD + seconds


def _delimiter(lines: list[str]) -> str | None:
    """The separator of most lines of numbers, or None for spaces."""
    numeric = [line.strip() for line in lines if re.search(r"\d", line)] or [""]
    votes = [_delimiter_of(line) for line in numeric[len(numeric) // 2 :][:25]]
    return max(dict.fromkeys(votes), key=votes.count)


def _delimiter_of(line: str) -> str | None:
    """Commas come last since they may be decimal marks."""
    bare = re.sub(r'"[^"]*"', "0", line)
    for delimiter in ";\t|":
        if delimiter in bare and not re.search(f",[{delimiter}]", bare):
            return delimiter
    words = [word for word in bare.split(" ") if word]
    with_commas = [word for word in words if "," in word and not re.search(CLOCK + "$", word)]
    if len(words) > 1 and not any(math.isnan(to_number(word)) or "," in (word[0], word[-1]) for word in with_commas):
        return None
    return ","


def _commas_are_decimal(layout: Layout) -> bool:
    """Whether lines like ``-0,25`` are one number rather than two."""
    lines = [",".join(row.cells) for row in layout.head]
    is_split = all(re.fullmatch(r"[-+\d,]+", line) for line in lines) and any("-0," in line for line in lines)
    if is_split and len(layout.names) > 2:
        raise Refusal("commas both separate the columns and mark the decimals; save it with semicolons or tabs")
    fitting = [line for line in lines if re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line)]
    if len(fitting) < 0.9 * len(lines) or not (example := next((line for line in fitting if "," in line), None)):
        return False
    if any(re.match(r"-0,|.*,0\d", line) for line in fitting):  # no one writes a whole number as -0 or 05
        return True
    if len(layout.names) == 2 and any(layout.names):
        return False
    if len(layout.names) == 1:
        return True
    raise Refusal(f"{example!r} may be one number or two columns; name the two in a first line, or use decimal points")
