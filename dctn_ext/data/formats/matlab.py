"""MATLAB files up to version 7."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dctn_ext.data.channels import Contents, channels_of

# A bare "rate" is left out: some sets store the shaft's speed under that name.
_RATE_NAME = re.compile(r"fs|sr|sampl(e|ing)_?(rate|freq|frequency)", re.IGNORECASE)


def read_matlab(path: Path) -> Contents:
    from scipy.io import loadmat  # slow to import

    with path.open("rb") as file:
        try:
            variables = loadmat(file, simplify_cells=True)
        except NotImplementedError as error:
            raise ValueError("MATLAB v7.3 files cannot be read; save it with -v7") from error
        except Exception as error:  # SciPy meets damage with whatever its parser or zlib happens to raise
            raise ValueError(f"not a complete MATLAB file ({error})") from error
    contents = Contents([])
    for name, value in _arrays(variables, ""):
        contents.channels += channels_of(value, name)
        if value.size == 1 and value.dtype.kind in "iuf" and _RATE_NAME.fullmatch(name.rpartition(".")[2]):
            contents.rates[f"variable {name}"] = float(value.item())
    return contents


def _arrays(struct: dict[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric variables, with the fields of structs as ``struct.field``."""
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and not name.startswith("__"):
            yield prefix + name, np.asarray(value)
