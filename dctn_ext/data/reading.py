"""From a file of any supported format to a checked `Recording`."""

from os import PathLike
from pathlib import Path

import numpy as np

from dctn_ext.data import cwru
from dctn_ext.data.channels import Channel, choose_channel
from dctn_ext.data.formats import read_contents
from dctn_ext.data.rates import settle_rate
from dctn_ext.data.recording import Recording, checked_rate


def read_recording(
    path: str | PathLike[str],
    channel: int | str | None = None,
    fs: float | None = None,
    *,
    preferred_channel: str | None = None,
) -> Recording:
    """Read one channel of a MATLAB file, a .npy file or a text table.

    Args:
        path: The file.
        channel: An index from 0 among all the file's columns, a name, or an unambiguous part of a name. It is needed
            where the file holds several signals.
        fs: The sampling rate in Hz. It is needed where the file does not state one, and must agree where it does.
        preferred_channel: A name to look for if `channel` is None and the file holds several signals.

    Raises:
        OSError: The file cannot be opened.
        ValueError: Its content is unfit or ambiguous. The message begins with the path.
    """
    if fs is not None:
        fs = checked_rate(fs)
    try:
        contents = cwru.with_known_facts(Path(path), read_contents(Path(path)))
        chosen = choose_channel(contents.channels, channel, preferred_channel)
        return Recording(_samples(chosen), settle_rate(contents, chosen, fs), chosen.name, str(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _samples(channel: Channel) -> np.ndarray:
    signal = channel.numbers()
    if signal.min() == signal.max():
        raise ValueError(f"the signal is constant at {signal[0]:g}; check the sensor and the channel")
    return signal
