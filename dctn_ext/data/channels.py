"""The columns that a file holds, and which of them is the signal."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

_MOST_CHANNELS = 1024
_TIME_NAME = re.compile(
    r"(x\W*)?(?P<word>t|(elapsed[ _]?)?time([ _]?stamps?)?|zeit)"
    r"([\W_]+(?P<unit>[mnuµμ]?s|secs?|(milli|micro)?seconds))?\W*",
    re.IGNORECASE,
)
_INDEX_NAME = re.compile(r"index|idx|sample[ _](no\.?|number|index)|date[ _]?(time)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Channel:
    """A column of a file. `values` is NaN where the file holds no number, and `locate` says where sample i stands."""

    name: str | None
    values: np.ndarray
    locate: Callable[[int], str] = "sample {}".format

    @property
    def time_unit(self) -> str | None:
        """For a column named as a time, the unit in its name, in lower case, or ``""``. None for any other column."""
        match = _TIME_NAME.fullmatch((self.name or "").rpartition(".")[2].lower())
        if not match or (match["word"] == "t" and not match["unit"] and not self._runs_one_way()):
            return None  # a bare T may be a tangential axis or a temperature
        return match["unit"] or ""

    @property
    def is_text(self) -> bool:
        """Whether it holds no number at all, as labels and dates do."""
        return bool(np.isnan(self.values).all())

    @property
    def is_axis(self) -> bool:
        """Whether it counts time or samples: it is named so, or it runs one way, where vibration turns back."""
        return self.time_unit is not None or bool(_INDEX_NAME.fullmatch(self.name or "")) or self._runs_one_way()

    def numbers(self) -> np.ndarray:
        """A float64 copy of the values, all of which must be finite."""
        values = np.array(self.values, dtype=np.float64)
        if not (finite := np.isfinite(values)).all():
            raise ValueError(f"{self.locate(int(finite.argmin()))} is not a finite number")
        return values

    def _runs_one_way(self) -> bool:
        values = self.values[np.isfinite(self.values)]
        rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
        return bool(max(rises, falls) > 100 * min(rises, falls))  # a clock may wrap around now and then


@dataclass
class Contents:
    """What a reader found: every column, and each sampling rate that the file states, by where it stands."""

    channels: list[Channel]
    rates: dict[str, float] = field(default_factory=dict)


def channels_of(array: np.ndarray, name: str | None = None) -> list[Channel]:
    """The channels of a real vector or matrix, whose longer side is time; none for any other array."""
    array = array.squeeze()
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or not array.size:
        return []
    if array.ndim == 1:
        return [Channel(name, array)]
    columns = array.T if array.shape[0] >= array.shape[1] else array
    return [Channel(name and f"{name}[{i}]", column) for i, column in enumerate(columns[:_MOST_CHANNELS])]


def choose_channel(channels: list[Channel], wanted: int | str | None, preferred: str | None = None) -> Channel:
    """The channel that `wanted` names; without it the only signal, or the one that `preferred` names among several."""
    if wanted is not None:
        found = _matches(channels, wanted)
        if len(found) > 1:
            found = [channel for channel in found if not channel.is_axis] or found
        if len(found) != 1:
            problem = "matches several channels" if found else "is not in the file"
            raise ValueError(f"channel {wanted!r} {problem}; choose from {_listing(channels, found or channels)}")
        if found[0].is_axis:
            raise ValueError(f"channel {wanted!r} counts time or samples and is not a vibration signal")
        return found[0]

    signals = [channel for channel in channels if not channel.is_axis and not channel.is_text]
    if not signals:
        raise ValueError("no signal was found: no column of numbers other than a time or an index")
    if len(signals) == 1:
        return signals[0]
    if preferred is not None and len(found := _named(signals, preferred, whole_words=True)) == 1:
        return found[0]
    raise ValueError(
        f"several channels could be the signal: {_listing(channels, signals)}; "
        "choose one with --channel, channel= or the manifest's channel column"
    )


def _matches(channels: list[Channel], wanted: int | str) -> list[Channel]:
    if isinstance(wanted, str):
        if not wanted.strip().isdecimal():
            return _named(channels, wanted)
        if named := [channel for channel in channels if channel.name == wanted.strip()]:
            return named
    return [channels[int(wanted)]] if 0 <= int(wanted) < len(channels) else []


def _named(channels: list[Channel], wanted: str, *, whole_words: bool = False) -> list[Channel]:
    """The closest matches in any letter case: the whole name, else words of it, else any part."""
    text = re.escape(wanted.strip())
    patterns = [rf"^{text}$", rf"(?<![^\W_]){text}(?![^\W_])"] + ([] if whole_words else [text])
    for pattern in patterns:
        if found := [each for each in channels if each.name and re.search(pattern, each.name, re.IGNORECASE)]:
            return found
    return []


def _listing(channels: list[Channel], shown: list[Channel]) -> str:
    labels = [f"{i} ({each.name})" if each.name else str(i) for i, each in enumerate(channels) if each in shown]
    return ", ".join(labels[:16]) + (f" and {len(labels) - 16} more" if len(labels) > 16 else "")
