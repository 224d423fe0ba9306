"""From Arrow's arrays to NumPy's."""

import numpy as np
import pyarrow as pa


def to_floats(values: pa.Array) -> np.ndarray:
    """Numbers as floats, with NaN for nulls. Arrow's own `to_numpy` imports pandas, which is slow."""
    if values.type not in (pa.float32(), pa.float64()):
        values = values.cast(pa.float64(), safe=False)
    return np.from_dlpack(values.fill_null(np.nan) if values.null_count else values)
