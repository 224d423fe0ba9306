"""From a file of any supported format to a checked `Recording`."""

from os import PathLike
from pathlib import Path

import numpy as np

from dctn_ext.data.blocks import MOST_IN_MEMORY, Spool
from dctn_ext.data.channels import Channel, choose_channel
from dctn_ext.data.errors import parsing
from dctn_ext.data.formats import format_of, open_channels
from dctn_ext.data.quality import extremes
from dctn_ext.data.rates import Rate, nearest_names, rates_in_metadata, settle_rate
from dctn_ext.data.recording import Recording, checked_rate
from dctn_ext.data.sets import cwru, dirg
from dctn_ext.data.times import rates_of_times


def read_recording(
    path: str | PathLike[str],
    channel: int | str | None = None,
    fs: float | None = None,
    *,
    preferred_channel: str | None = None,
) -> Recording:
    """Read one channel of a MATLAB, NumPy, WAV, FLAC, Excel, Parquet, TDMS or UFF file, or of a text table.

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
    given = [] if fs is None else [Rate("the given fs", (checked_rate(fs),))]
    try:
        with open_channels(Path(path)) as channels:
            channels = dirg.with_known_facts(cwru.with_known_facts(Path(path), channels))
            chosen = choose_channel(channels, channel, preferred_channel)
            return read_channel(chosen, channels, given, str(path), format_of(Path(path)).kind)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_channel(chosen: Channel, channels: list[Channel], given: list[Rate], source: str, kind: str) -> Recording:
    """The samples of `chosen`, at the rate that `given`, the file and the columns beside it agree on."""
    beside = [each for each in channels if each.source is chosen.source and each is not chosen]
    clocks = [each for each in beside if each.time_unit is not None]
    own = nearest_names((each.name or "" for each in clocks), chosen.name or "")
    clocks = [each for each in clocks if (each.name or "") in own]
    if not clocks and (axis := next((each for each in beside if each.is_frequency_axis), None)):
        raise ValueError(f"it holds a spectrum over {axis.name!r}, not a time record")
    clocks = clocks or [each for each in beside if each.looks_like_time]
    columns = {each.name or "": np.nanmax(each.head) for each in beside if each.is_rate}
    rates = [*given, *chosen.rates, *rates_in_metadata("column", columns)]

    signal, *times = _samples([chosen, *clocks], kind)
    low, high = extremes(signal)
    if low == high:
        raise ValueError(f"the signal is constant at {low:g}; check the sensor and the channel")
    for clock, values in zip(clocks, times, strict=True):
        rates += rates_of_times(clock, values)
    return Recording(signal, settle_rate(rates), chosen.name, source)


def _samples(channels: list[Channel], kind: str) -> list[np.ndarray]:
    """All values of channels of one source, in a single pass that checks them to be finite."""
    in_place = [_usable_map(channel) for channel in channels]
    spools, rows = [Spool() for _ in channels], 0
    stretches = channels[0].source.blocks([channel.column for channel in channels])
    while True:
        with parsing(kind):
            if (stretch := next(stretches, None)) is None:
                break
        for channel, block, spool, mapped in zip(channels, stretch, spools, in_place, strict=True):
            if not (finite := np.isfinite(block)).all():
                raise ValueError(f"{channel.locate(rows + int(finite.argmin()))} is not a finite number")
            if mapped is None:
                spool.append(block)
        rows += len(stretch[0])
    if not rows:
        raise ValueError("it holds no samples")
    return [spool.finish() if mapped is None else mapped for spool, mapped in zip(spools, in_place, strict=True)]


def _usable_map(channel: Channel) -> np.ndarray | None:
    """Long runs of plain floats need no copy. Short ones get one, which leaves their file free to change."""
    mapped = channel.mapped
    return mapped if mapped is not None and len(mapped) > MOST_IN_MEMORY and mapped.dtype in ("f4", "f8") else None
