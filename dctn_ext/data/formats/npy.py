"""NumPy's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from dctn_ext.data.channels import Contents, channels_of


def read_npy(path: Path) -> Contents:
    try:
        # A map cannot hold pickled objects, and it checks the header's shape against the file before allocating.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError) as error:
        raise ValueError(f"not a complete .npy file of plain numbers ({error})") from error
    if not (channels := channels_of(array)):
        raise ValueError(f"needs real numbers in one or two dimensions, but holds {array.dtype} of shape {array.shape}")
    return Contents(channels)
