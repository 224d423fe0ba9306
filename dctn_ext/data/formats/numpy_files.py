"""NumPy's .npy and .npz files. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from dctn_ext.data.channels import Channel
from dctn_ext.data.errors import Refusal, check_limit
from dctn_ext.data.formats.arrays import MOST_UNPACKED, channels_of


@contextmanager
def open_file(path: Path) -> Iterator[list[Channel]]:
    # A map cannot hold pickled objects, and it checks the header's shape against the file before allocating.
    arrays = _unpack(path) if path.suffix.lower() == ".npz" else {"": np.asarray(npy.open_memmap(path, mode="r"))}
    variables: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        fields = {f"{name}.{field}".lstrip("."): array[field] for field in array.dtype.names or ()}
        variables |= fields or {name: array}
    if not (channels := channels_of(variables)):
        held = ", ".join(f"{array.dtype} of shape {array.shape}" for array in list(arrays.values())[:4]) or "nothing"
        raise Refusal(f"needs real numbers in one or two dimensions, but holds {held}")
    yield channels


def _unpack(path: Path) -> dict[str, np.ndarray]:
    """The archive's arrays other than those of objects, once their headers have shown that they fit."""
    with zipfile.ZipFile(path) as archive:
        sizes = {}
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
                shape, _, dtype = read_header(file)
            if not dtype.hasobject:
                sizes[name] = math.prod(shape) * dtype.itemsize
        check_limit(sum(sizes.values()), MOST_UNPACKED, "unpacked bytes")
        return {name.removesuffix(".npy"): npy.read_array(archive.open(name), allow_pickle=False) for name in sizes}
