"""MATLAB files: up to version 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from dctn_ext.data.channels import Channel
from dctn_ext.data.errors import MOST_CHANNELS, check_limit
from dctn_ext.data.formats.arrays import MOST_UNPACKED, channels_of

_NUMERIC_CLASSES = ("double", "single", "int", "uint")


@contextmanager
def open_file(path: Path) -> Iterator[list[Channel]]:
    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            import h5py

            with h5py.File(path, "r") as root:
                yield channels_of(dict(_datasets(root, "")))
            return
        check_limit(path.stat().st_size, MOST_UNPACKED, "bytes")
        declared = matlab.whosmat(file)
        check_limit(8 * sum(math.prod(map(int, shape)) for _, shape, _ in declared), MOST_UNPACKED, "unpacked bytes")
        wanted = [name for name, _, kind in declared if kind.startswith((*_NUMERIC_CLASSES, "struct", "cell"))]
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Unreadable variable")  # SciPy would go on without it
            variables = matlab.loadmat(file, simplify_cells=True, variable_names=wanted)
    yield channels_of(dict(_arrays({name: variables[name] for name in wanted}, "")))


def _arrays(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric variables, with the fields of structs as ``struct.field`` and elements as ``cell[0]``."""
    if isinstance(value, matlab.mat_struct):  # inside a cell array of several dimensions
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _arrays(inner, f"{name}.{field}".lstrip("."))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for i, inner in enumerate(value if isinstance(value, list) else value.ravel("F")):
            yield from _arrays(inner, f"{name}[{i}]")
    elif isinstance(value, np.ndarray | np.number | int | float):
        yield name, np.asarray(value)


def _datasets(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The same for version 7.3, where cells and arrays of structs hold references. Nothing large is read yet."""
    import h5py

    if "MATLAB_empty" in node.attrs or "MATLAB_sparse" in node.attrs or "MATLAB_object_decode" in node.attrs:
        return
    if isinstance(node, h5py.Group):
        for field in node:
            if not field.startswith("#") and isinstance(node.get(field, getlink=True), h5py.HardLink):
                yield from _datasets(node[field], f"{name}.{field}".lstrip("."))
    elif h5py.check_ref_dtype(node.dtype):
        check_limit(node.size, 16 * MOST_CHANNELS, f"elements of {name}")
        # An array of structs is stored field by field, so its index belongs before the field's name.
        stem, field = (name, "") if "MATLAB_class" in node.attrs else name.rsplit(".", 1)
        for i, reference in enumerate(node[()].ravel()):
            index = f"[{i}]" if node.size > 1 else ""
            yield from _datasets(node.file[reference], f"{stem}{index}.{field}".rstrip("."))
    elif np.bytes_(node.attrs.get("MATLAB_class", "")).decode().startswith(_NUMERIC_CLASSES):
        yield name, node
