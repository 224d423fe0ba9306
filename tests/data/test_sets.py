"""Public sets, as files written in their layouts, and fetching them from a server on loopback."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from dctn_ext.cli import main
from dctn_ext.data import SKF_6205, load_dataset
from dctn_ext.data.sets import cwru

SIGNALS = np.random.default_rng(0).normal(size=(100, 6))


def test_all_of_cwru_under_any_name(tmp_path):
    inside = {174: 173} | dict(zip(range(3001, 3009), [56, 57, 58, 59, 48, 49, 50, 51], strict=True))
    for i, (number, row) in enumerate(cwru.catalogue().items()):
        variables = {
            f"X{stray:03}_DE_time": SIGNALS[:, 2] for stray in {99: [98], 175: [217], 217: [215]}.get(number, [])
        }
        variables |= {
            f"X{inside.get(number, number):03}_{end}_time": SIGNALS[:, j] for j, end in enumerate(["DE", "FE"])
        }
        (folder := tmp_path / row["fs"]).mkdir(exist_ok=True)
        savemat(folder / [f"{number}.mat", f"{number}_0.mat", f"renamed{i}.mat"][i % 3], variables)
    usual = load_dataset(tmp_path)
    assert (len(usual.examples), len(usual.left_out), usual.channel, usual.healthy) == (40, 121, "DE", "normal")
    whole = load_dataset(tmp_path, select=dict.fromkeys(cwru.DEFAULTS, "all")).examples
    assert (len(whole), sum(each.recording.fs == 48000 for each in whole)) == (161, 56)
    assert all((each.recording.signal == SIGNALS[:, 0]).all() for each in whole)
    fan = load_dataset(tmp_path, select={"end": "fe", "load": 0})
    assert (len(fan.examples), fan.channel, fan.examples[0].rpm) == (10, "FE", 1797)
    assert list(fan.examples[0].geometry.orders.values()) == pytest.approx([4.9469, 3.0530, 3.9874, 0.3817], abs=1e-3)
    with pytest.raises(ValueError, match="no recording has load=7"):
        load_dataset(tmp_path, select={"load": 7})


def test_dirg(tmp_path):
    for stem in ("C0A_100_000_1", "C1A_200_502_2", "C6A_200_909_1"):
        savemat(tmp_path / f"{stem}.mat", {stem: SIGNALS})
    assert [(each.label, each.rpm, each.condition, each.bearing) for each in load_dataset(tmp_path).examples] == [
        ("normal", 6000, "100 Hz 0 N", "C0A"),
        ("inner/450", 12000, "200 Hz 1000 N", "C1A"),
        ("roller/150", 12000, "200 Hz 1800 N", "C6A"),
    ]
    for channel, column in [(None, 1), ("a2z", 5)]:
        (example,) = load_dataset(tmp_path, channel=channel, select={"load": 1800}).examples
        assert (example.recording.fs, example.recording.signal.tolist()) == (51200, SIGNALS[:, column].tolist())


def test_spectra_quest(tmp_path):
    rows = "".join(f"{i / 25600:.8E}\t{x:.8E}\r\n" for i, x in enumerate(SIGNALS[:, 0]))
    for name in ("Outer_1/REC3510_ch2", "Outer_1/REC3510_ch3", "Normal Condition/REC3632_ch2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.txt").write_text(f"Sample Rate:\t25600\r\nX:Time (Seconds)\tY:(g)\r\n{rows}")
    dataset = load_dataset(tmp_path)
    assert [(each.label, each.condition) for each in dataset.examples] == [("normal", "19 Hz"), ("outer/1", "39 Hz")]
    assert (dataset.fs, list(dataset.left_out)) == (25600, ["REC3510_ch3.txt"])


def test_a_set_built_by_bearing_datasets(tmp_path):
    (tmp_path / "signals").mkdir()
    (tmp_path / "manifest.json").write_text(json.dumps({"dataset": "toy", "schema_version": 2}))
    pd.DataFrame({"signal_id": ["a", "b"], "signal": list(SIGNALS.T[:2])}).to_parquet(
        tmp_path / "signals/part-0.parquet"
    )
    orders = SKF_6205.orders
    columns = {"signal_id": ["a", "b"], "fault_type": ["normal", "rolling_element"], "fault_severity": ["none", "mild"]}
    columns |= {"signal_file": "part-0.parquet", "signal_row_group": 0, "signal_row": [0, 1], "channel": "x", "fs": 8e3}
    columns |= {"bpfi": orders["inner"], "bpfo": orders["outer"], "bsf": orders["ball"] / 2}
    pd.DataFrame(columns).to_parquet(tmp_path / "metadata.parquet")
    _, ball = load_dataset(tmp_path).examples
    assert (ball.label, ball.recording.fs, ball.recording.signal.tolist()) == (
        "ball/mild",
        8000,
        SIGNALS[:, 1].tolist(),
    )
    assert ball.geometry.orders == pytest.approx(orders)


def test_download(tmp_path, monkeypatch, capsys):
    for folder in ("host", "packed"):
        (tmp_path / folder).mkdir()
    savemat(tmp_path / "packed/C0A_100_000_1.mat", {"C0A_100_000_1": SIGNALS})
    shutil.make_archive(tmp_path / "host/set", "zip", tmp_path, "packed")
    archive, out = tmp_path / "host/set.zip", tmp_path / "out"
    content = archive.read_bytes()
    monkeypatch.setattr(
        "dctn_ext.data.sets.download.checksums", lambda _: {"set.zip": hashlib.sha256(content).hexdigest()}
    )
    monkeypatch.setattr("dctn_ext.data.sets.download._RETRIES", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        command = ["download", "dirg", "--out", str(out), "--mirror", f"http://127.0.0.1:{server.server_port}"]
        archive.write_bytes(content[:-9])
        assert (main(command), list(out.iterdir())) == (2, [])
        archive.write_bytes(content)
        assert main(command) == 0
        server.shutdown()
    assert "100%" in capsys.readouterr().err
    assert (main(command), load_dataset(out).description) == (0, "DIRG")  # nothing is fetched twice
    (out / "set.zip").write_bytes(b"mine")
    assert (main(command), (out / "set.zip").read_bytes()) == (2, b"mine")
