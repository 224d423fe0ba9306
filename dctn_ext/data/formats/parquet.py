"""Parquet tables, read a batch of rows at a time."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from dctn_ext.data.blocks import BLOCK
from dctn_ext.data.channels import HEAD, Channel
from dctn_ext.data.errors import MOST_CHANNELS, MOST_SAMPLES, Refusal, check_limit
from dctn_ext.data.formats.arrays import as_numbers
from dctn_ext.data.formats.arrow import to_floats
from dctn_ext.data.rates import rates_in_metadata


class _Columns:
    def __init__(self, file: parquet.ParquetFile) -> None:
        self._file = file
        self._names = file.schema_arrow.names

    def blocks(self, columns: Sequence[int]) -> Iterator[list[np.ndarray]]:
        names = [self._names[column] for column in columns]
        for batch in self._file.iter_batches(BLOCK, columns=names):
            yield [_numbers(batch[name]) for name in names]

    def locate(self, column: int, row: int) -> str:
        return f"row {row + 1} of {self._names[column]}"


@contextmanager
def open_file(path: Path) -> Iterator[list[Channel]]:
    with (
        pa.OSFile(os.fsencode(path)) as stream,  # as text, only UTF-8 would pass
        parquet.ParquetFile(stream, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True) as file,
    ):
        check_limit(file.metadata.num_rows, MOST_SAMPLES, "rows")
        check_limit(file.metadata.num_columns, MOST_CHANNELS, "columns")
        if not file.metadata.num_rows:
            raise Refusal("it holds no samples")
        stored = (file.metadata.metadata or {}).items()
        metadata = {key.decode(errors="replace"): value.decode(errors="replace") for key, value in stored}
        metadata |= json.loads(metadata.get("PANDAS_ATTRS", "{}"))
        rates, source, head = (
            (*rates_in_metadata("the metadata's", metadata),),
            _Columns(file),
            next(file.iter_batches(HEAD)),
        )
        yield [
            Channel(name, _numbers(values), source, column, rates, _is_clock(values.type))
            for column, (name, values) in enumerate(zip(head.schema.names, head.columns, strict=True))
        ]


def _is_clock(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_time(kind)


def _numbers(values: pa.Array) -> np.ndarray:
    kind = values.type
    if _is_clock(kind):
        whole = values.view(pa.int32() if pa.types.is_time32(kind) else pa.int64())
        ticks = whole.cast(pa.int64()).fill_null(np.iinfo(np.int64).min)  # NumPy's "not a time"
        return as_numbers(np.from_dlpack(ticks).view(f"m8[{kind.unit}]"))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return to_floats(values)
    return np.full(len(values), np.nan)
