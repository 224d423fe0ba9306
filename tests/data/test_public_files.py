import csv
from pathlib import Path

import pytest

from dctn_ext import read_recording
from dctn_ext.data import cwru
from tests.public_data import DATA, needs_data

pytestmark = needs_data


@pytest.mark.parametrize(
    ("name", "options", "samples", "fs"),
    [
        ("cwru/97.mat", {"channel": "DE"}, 243938, 48000),
        ("cwru/174.mat", {"channel": "FE"}, 63788, 48000),
        ("cwru/3001.mat", {}, 120801, 12000),
        ("hit_sm/Normal_600.mat", {"fs": 51200}, 262144, 51200),
        ("formats/femto-comma.csv", {"channel": 4, "fs": 25600}, 2560, 25600),
        ("formats/femto-semicolon.csv", {"channel": 4, "fs": 25600}, 2560, 25600),
        ("formats/2004.02.12.10.32.39", {"channel": 0, "fs": 20000}, 20480, 20000),
        ("formats/REC3603_ch2.txt", {}, 37888, 25600),
        ("formats/I_1000_1.mat", {}, 262144, 20000),
        ("formats/InnerRaceFault_vload_1.mat", {}, 146484, 48828),
    ],
)
def test_real_files(name, options, samples, fs):
    recording = read_recording(DATA / name, **options)
    assert (recording.signal.shape, recording.fs) == ((samples,), fs)


def test_cwru_facts_agree_with_the_catalogue_of_all_files(tmp_path):
    rows = {row["file"]: row for row in csv.DictReader((DATA / "cwru-catalogue.csv").read_text().splitlines())}
    assert {f"{number}.mat" for number in range(4000) if cwru.file_number(Path(f"{number}.mat"))} == set(rows)
    for name, row in rows.items():
        assert cwru.sampling_rate(cwru.file_number(Path(name))) == float(row["fs"])
        (tmp_path / name).touch()

    entries, left_out = cwru.list_folder(tmp_path)
    assert (len(entries), len(left_out)) == (40, 121)
    patterns = {"normal": "Normal", "inner": "IR{}", "ball": "B{}", "outer": "OR{}@6"}
    for entry in entries:
        row = rows[entry.file.name]
        assert row["native_label"] == f"{patterns[entry.type].format(entry.severity)}_{row['load_hp']}"
        assert (entry.rpm, entry.condition) == (float(row["rpm"]), f"{row['load_hp']} hp")
        assert entry.type == "normal" or (row["fs"], row["fault_end"]) == ("12000", "DE")
