"""Manifests: tables with a row for each recording."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from dctn_ext.data.dataset import Entry
from dctn_ext.data.delimited import GROUPED_NUMBER, MISSING, Row, open_text, split_rows, to_number
from dctn_ext.data.errors import parsing
from dctn_ext.data.formats import EXCEL, check_file, format_of
from dctn_ext.data.geometry import Geometry

_REQUIRED = ("file", "type", "severity")
_READ = (*_REQUIRED, "fs", "rpm", "channel", "bearing", "condition")
_COLUMNS = (*_READ, "geometry")  # a geometry is selected by its text, as other columns are
_MOST_BYTES = 2**26


def read_manifest(path: Path) -> list[Entry]:
    """The entries of the manifest at `path`, whose files are relative to it."""
    try:
        header, rows = _table(path)
        entries = {row.line: _entry(row, header, path.parent) for row in rows}
        if not entries:
            raise ValueError("it lists no recordings")
        _refuse_contradictions(entries)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return list(entries.values())


def _readings(path: Path) -> Iterator[list[Row]]:
    """Each sheet of a workbook, or a text split at each delimiter."""
    check_file(path, _MOST_BYTES)
    if format_of(path) is EXCEL:
        from dctn_ext.data.formats.excel import read_sheets

        with parsing(EXCEL.kind):
            sheets = read_sheets(path)
        yield from sheets.values()
    else:
        if format_of(path).suffixes:
            raise ValueError("this is a recording; give a manifest that lists and labels the recordings")
        with open_text(path) as file:
            lines = file.read().split("\n")
        yield from (split_rows(lines, delimiter) for delimiter in (",", ";", "\t", "|", None))


def _table(path: Path) -> tuple[list[str], list[Row]]:
    """The column names and the rows below them. The header shows the delimiter, and any title above is passed over."""
    for rows in _readings(path):
        for position, row in enumerate(rows):
            names = [re.sub(r"[\s_]*[(\[]?(hz|1/min)[)\]]?$", "", cell.lower()) for cell in row.cells]
            if set(_REQUIRED) <= set(names):
                if repeated := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise ValueError(f"line {row.line}: there are two columns named {repeated[0]}")
                return names, [below for below in rows[position + 1 :] if not below.cells[0].startswith("# ")]
    raise ValueError("a manifest needs a header row with the columns file, type and severity")


def _entry(row: Row, header: list[str], folder: Path) -> Entry:
    if len(row.cells) > len(header):
        advice = '; put a geometry in quotes, as "9,7.94,39.04,0"' * ("geometry" in header)
        raise ValueError(
            f"line {row.line} has {len(row.cells)} values, but the header has {len(header)} columns{advice}"
        )
    cells = {name: cell for name, cell in zip(header, row.cells, strict=False) if cell.lower() not in MISSING}
    for name in ("file", "type"):
        if name not in cells:
            raise ValueError(f"line {row.line}: the {name} is missing")
    for name in ("type", "severity"):
        if re.search(r"[\x00-\x1f]", cells.get(name, "")):
            raise ValueError(f"line {row.line}: the {name} {cells[name]!r} holds a control character")
    file = folder / cells["file"].replace("\\", "/")
    if not file.is_file():
        raise ValueError(f"line {row.line}: there is no file {file}")
    return Entry(
        file,
        " ".join(cells["type"].lower().split()),
        cells.get("severity"),
        fs=_quantity(cells, "fs", "hz", row.line),
        channel=re.sub(r"^(\d+)\.0$", r"\1", cells.get("channel", "")) or None,  # pandas writes 4 as 4.0
        rpm=_quantity(cells, "rpm", "rpm", row.line),
        bearing=cells.get("bearing"),
        condition=cells.get("condition"),
        geometry=_geometry(cells, row.line),
        facts={name: cells.get(name, "") for name in header if name and name not in _READ},
    )


def _geometry(cells: dict[str, str], line: int) -> Geometry | None:
    try:
        return Geometry.parse(cells["geometry"]) if "geometry" in cells else None
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from error


def _quantity(cells: dict[str, str], name: str, unit: str, line: int) -> float | None:
    if name not in cells:
        return None
    text = "".join(cells[name].lower().removesuffix(unit).split())
    if GROUPED_NUMBER.fullmatch(text):
        raise ValueError(f"line {line}: the mark in {name} {cells[name]!r} is ambiguous; write it without grouping")
    if not 0 < (value := to_number(text)) < math.inf:
        raise ValueError(f"line {line}: {name} must be a positive number, not {cells[name]!r}")
    return value


def _refuse_contradictions(entries: dict[int, Entry]) -> None:
    """Refuse rows that would silently count a recording twice, or split one class into two."""
    signals: dict[tuple[Path, str | None], int] = {}
    types: dict[str, int] = {}
    classes: dict[tuple[str, str | float], int] = {}
    for line, entry in entries.items():
        if (first := signals.setdefault((entry.file.resolve(), entry.channel), line)) != line:
            raise ValueError(f"lines {first} and {line} both list {entry.file.name}")
        first = types.setdefault(re.sub(r"[\s_.,;:-]", "", unicodedata.normalize("NFKC", entry.type)), line)
        if (other := entries[first].type) != entry.type:
            raise ValueError(f"lines {first} and {line} spell one type as {other!r} and {entry.type!r}")
        if (entries[first].severity is None) != (entry.severity is None):
            raise ValueError(f"lines {first} and {line} are both {entry.type!r}, but only one has a severity")
        if entry.severity is not None:
            number = to_number(entry.severity)
            first = classes.setdefault((entry.type, entry.severity.lower() if math.isnan(number) else number), line)
            if (written := entries[first].severity) != entry.severity:
                raise ValueError(f"lines {first} and {line} spell one severity as {written!r} and {entry.severity!r}")
