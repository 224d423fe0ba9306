"""One reader for each file format. A reader returns all that the file holds; `read_recording` chooses from it."""

from collections.abc import Callable
from pathlib import Path

from dctn_ext.data.channels import Contents
from dctn_ext.data.formats.matlab import read_matlab
from dctn_ext.data.formats.npy import read_npy
from dctn_ext.data.formats.text import read_text

_READERS: dict[str, Callable[[Path], Contents]] = {".mat": read_matlab, ".npy": read_npy}


def read_contents(path: Path) -> Contents:
    """Read `path` by its extension. Text tables go by any extension, or none."""
    if path.stat().st_size == 0:
        raise ValueError("the file is empty")
    return _READERS.get(path.suffix.lower(), read_text)(path)
