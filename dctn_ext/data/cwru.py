"""What is known of the Case Western Reserve University Bearing Data Center's files, which go by number alone."""

import re
from dataclasses import replace
from pathlib import Path

from dctn_ext.data.channels import Channel
from dctn_ext.data.dataset import Entry
from dctn_ext.data.rates import Rate

DEFAULT_SELECTION = "the 12 kHz drive-end faults of 0.007 to 0.021 inch (outer race at 6:00) and the normal files"

# Each bearing was run at these speeds under 0, 1, 2 and 3 hp, into four files numbered in a row.
_RPM = (1797.0, 1772.0, 1750.0, 1730.0)
_FIRST_FILE = {
    ("normal", None): 97,
    ("inner", "007"): 105,
    ("inner", "014"): 169,
    ("inner", "021"): 209,
    ("outer", "007"): 130,
    ("outer", "014"): 197,
    ("outer", "021"): 234,
    ("ball", "007"): 118,
    ("ball", "014"): 185,
    ("ball", "021"): 222,
}
_SELECTED = {first + load: (*label, load) for label, first in _FIRST_FILE.items() for load in range(4)}


def _fours(*firsts: int) -> set[int]:
    return {first + load for first in firsts for load in range(4)}


_FAULTS_AT_48_KHZ = _fours(109, 122, 135, 148, 161, 174, 189, 201, 226, 238, 250, 262) | {213, 214, 215, 217}
_OTHERS = {
    "48 kHz fault": _FAULTS_AT_48_KHZ,
    "outer-race fault at 3:00 or 12:00": _fours(144, 246, 258) | {156, 158, 159, 160},
    "fan-end fault": set(range(270, 319)) - {303, 304, 308, 314},
    "0.028 inch fault": _fours(3001, 3005),
}
_WHY_LEFT_OUT = {number: reason for reason, numbers in _OTHERS.items() for number in numbers}
_VARIABLE = re.compile(r"X(\d{3})_(DE|FE|BA)_time")


def file_number(path: Path) -> int | None:
    """The official number in a name such as ``105.mat`` or ``105_0.mat``."""
    match = re.fullmatch(r"(\d+)(_\d)?\.mat", path.name, re.IGNORECASE)
    return int(match[1]) if match and (int(match[1]) in _SELECTED or int(match[1]) in _WHY_LEFT_OUT) else None


def sampling_rate(number: int) -> float:
    """No file stores its rate, and the normal ones are at 48 kHz."""
    return 48000.0 if number in _FAULTS_AT_48_KHZ | _fours(97) else 12000.0


def with_known_facts(path: Path, channels: list[Channel]) -> list[Channel]:
    """`contents` with its rate and without other files' stray variables, if both its name and variables are CWRU's."""
    number = file_number(path)
    variables = [(int(match[1]), each) for each in channels if (match := _VARIABLE.fullmatch(each.name or ""))]
    if number is None or not variables:
        return channels
    # Some files hold their signals under another number, so only a file that has its own drops the others.
    own = [channel for owner, channel in variables if owner == number] or [channel for _, channel in variables]
    rate = Rate(f"CWRU's file number {number}", (sampling_rate(number),))
    return [replace(each, rates=(*each.rates, rate)) for each in own]


def list_folder(folder: Path) -> tuple[list[Entry], dict[str, str]]:
    """The entries of the default selection, and why each other MATLAB file is left out."""
    found: dict[int, Path] = {}
    left_out = {}
    for path in sorted(path for path in folder.iterdir() if path.suffix.lower() == ".mat"):
        number = file_number(path)
        if number is None:
            left_out[path.name] = "not a CWRU file number"
        elif number in found:
            left_out[path.name] = f"same number as {found[number].name}"
        elif number in _SELECTED:
            found[number] = path
        else:
            left_out[path.name] = _WHY_LEFT_OUT[number]
    entries = [
        Entry(found[number], fault, size, None, "DE", _RPM[load], f"{fault}{size or ''}", f"{load} hp")
        for number, (fault, size, load) in _SELECTED.items()
        if number in found
    ]
    return entries, left_out
