"""One reader for each file format, imported with its library when a file needs it.

A reader's `open_file` is a context in which the file's channels can be read. `read_recording` chooses among them.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from dctn_ext.data.channels import Channel
from dctn_ext.data.errors import MOST_CHANNELS, Refusal, check_limit, parsing

_GIB = 2**30


class Format(NamedTuple):
    module: str
    kind: str
    suffixes: tuple[str, ...]
    most_bytes: int = 64 * _GIB  # less where the library takes the whole file into memory


EXCEL = Format("excel", "Excel workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _GIB // 4)
_TEXT = Format("text", "text table", ())
_UFF = Format("uff", "UFF file", (".uff", ".unv", ".uff58"), _GIB // 2)
_FORMATS = (
    Format("matlab", "MATLAB file", (".mat",)),
    Format("numpy_files", "NumPy file of plain numbers", (".npy", ".npz")),
    Format("audio", "WAV or FLAC file", (".wav", ".wave", ".rf64", ".w64", ".flac")),
    Format("parquet", "Parquet file", (".parquet", ".pq")),
    Format("tdms", "TDMS file", (".tdms",)),
    _UFF,
    EXCEL,
)


def format_of(path: Path) -> Format:
    """By the extension. Text tables go by any other, or none."""
    return next((each for each in _FORMATS if path.suffix.lower() in each.suffixes), _TEXT)


def check_file(path: Path, most_bytes: int) -> None:
    """Refuse what is not a readable file of a fit size, before a library misnames the cause or waits on a pipe."""
    size = path.stat().st_size
    if not path.is_file():
        raise OSError(errno.EINVAL, os.strerror(errno.EISDIR) if path.is_dir() else "Not a regular file", str(path))
    path.open("rb").close()
    if size == 0:
        raise ValueError("the file is empty")
    check_limit(size, most_bytes, "bytes")


@contextmanager
def open_channels(path: Path) -> Iterator[list[Channel]]:
    file_format = format_of(path)
    check_file(path, file_format.most_bytes)
    reader = import_module(f"{__name__}.{file_format.module}")
    with ExitStack() as stack:
        try:
            with parsing(file_format.kind):
                channels = stack.enter_context(reader.open_file(path))
        except Refusal as error:
            if file_format not in (_TEXT, _UFF) and _holds_text(path):  # as from LabVIEW, or MATLAB's save -ascii
                raise Refusal(f"it holds text and is no {file_format.kind}; if it is a table, name it .txt") from error
            raise
        check_limit(len(channels), MOST_CHANNELS, "channels")
        yield channels


def _holds_text(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    return b"\n" in head and b"\0" not in head
