"""Xi'an Jiaotong University's Spectra Quest set, whose labels and speeds follow from the record number."""

import re
from pathlib import Path

from dctn_ext.data.dataset import Entry
from dctn_ext.data.geometry import SKF_6203

NAME = "XJTU Spectra Quest"
_HERTZ = (9, 19, 29, 39)  # three records at each
_RECORDS = {
    ("normal", None): [*range(3629, 3641)],
    ("inner", "1"): [*range(3520, 3532)],
    ("inner", "2"): [*range(3607, 3619)],
    ("inner", "3"): [*range(3585, 3597)],
    ("outer", "1"): [*range(3500, 3509), *range(3510, 3513)],
    ("outer", "2"): [*range(3482, 3494)],
    ("outer", "3"): [*range(3464, 3476)],
}


def entry_of(path: Path) -> Entry | None:
    match = re.fullmatch(r"REC(\d+)_ch2\.txt", path.name, re.IGNORECASE)  # ch3 holds speed pulses
    for (fault, size), numbers in _RECORDS.items():
        if match and int(match[1]) in numbers:
            hertz, bearing = _HERTZ[numbers.index(int(match[1])) // 3], f"{fault}{size or ''}"
            facts = {"number": match[1]}
            return Entry(path, fault, size, 25600.0, None, 60.0 * hertz, bearing, f"{hertz} Hz", SKF_6203, facts)
    return None
