"""The ELCNN paper's protocol, on a grid that is far smaller than the quick one."""

import re
from dataclasses import replace

import numpy as np
import pytest

from dctn_ext.cli import main
from dctn_ext.data import SKF_6203, SKF_6205, Dataset, Example, Recording, load_dataset, simulate_bearing
from dctn_ext.experiments.jobs import Workers
from dctn_ext.experiments.papers import reproduce
from dctn_ext.experiments.papers.elcnn import PAPER
from dctn_ext.experiments.papers.elcnn.fits import Sweep, Training, fit_elcnn, fit_sweep, network_of
from dctn_ext.experiments.papers.elcnn.grids import GRIDS, Grid
from dctn_ext.experiments.papers.elcnn.samples import SIDES, WINDOW, Sampling, samples_of
from dctn_ext.experiments.papers.elcnn.tasks import by_speed, classes_of, shown_classes
from dctn_ext.experiments.papers.elcnn.trained import mean_accuracy
from tests.public_data import DATA, needs_data

TINY = Grid(2, 1, 1, peer_steps=10, epochs=400, sweep_epochs=200, windows=40, sizes=(4, 16), counts=(2, 10))


@pytest.fixture(autouse=True)
def tiny_grid(monkeypatch):
    monkeypatch.setitem(GRIDS, "quick", TINY)


def simulated(seconds=4.0, odd="<b>$x$"):
    classes = [("normal", None), ("inner", "014"), ("outer", odd)]
    return Dataset(
        [
            Example(simulate_bearing(fault, 1.2, seconds=seconds, seed=i), fault, severity, 1800, geometry=SKF_6205)
            for i, (fault, severity) in enumerate(classes)
        ]
    )


def run(dataset, out, **options):
    return reproduce("elcnn", dataset, out, grid="quick", workers=Workers(1), verbose=False, **options)


def records(done, name):
    return [dict(zip(done.tables[name].header, row, strict=True)) for row in done.tables[name].rows]


def starts(split, seed=0):
    """Where each side's windows begin in a recording whose samples are their own numbers."""
    ramp = Dataset([Example(Recording(np.arange(50_000.0), 12000), "ramp")])
    sampling = Sampling(split, seed, 100, "none")
    return [samples_of(ramp, sampling, side).windows[:, 0, 0].int().tolist() for side in SIDES]


def test_the_papers_split_deals_equally_spaced_windows():
    sides = starts("random")
    assert [len(side) for side in sides] == [70, 10, 20]
    assert sorted(np.concatenate(sides)) == np.linspace(0, 50_000 - WINDOW, 100).round().tolist()
    assert min(sides[2]) < max(sides[0])
    assert sides == starts("random") != starts("random", seed=1)


def test_the_time_split_shares_no_sample():
    found = [(len(side), side[0], side[-1] + WINDOW) for side in starts("time")]
    assert found == [(70, 0, 35_000), (10, 35_000, 40_000), (20, 40_000, 50_000)]


def test_windows_are_scaled_to_0_to_1_and_labelled_by_class():
    dataset = simulated()
    twice = replace(dataset, examples=dataset.examples + dataset.examples[:1])
    windows, labels = samples_of(twice, Sampling(windows=20), "test")
    assert labels.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    np.testing.assert_allclose(np.stack(windows.aminmax(dim=-1))[..., 0].T, [[0, 1]] * 12, atol=1e-6)
    assert samples_of(twice, Sampling(windows=20), "test", every=2).windows.equal(windows[::2])


def test_a_fit_keeps_its_history_and_is_the_sweeps_own_cell():
    dataset, training = simulated(), Training(Sampling("time", 5, 40), epochs=12)
    result = fit_elcnn(dataset, training)
    assert np.shape(result["kernels"]) == (13, 10, 16)
    assert (result["parameters"], len(result["losses"])) == (10 * 16 + 10 * 3, 12)
    np.testing.assert_array_equal(network_of(result).weight[:, 0], result["kernels"][-1])
    assert result["validation_curve"][-1] == result["validation"]
    assert fit_sweep(dataset, Sweep(training, 16, (2, 10)))["test"][1] == result["test"]


def test_every_study_on_simulated_bearings(tmp_path):
    done = run(simulated(), tmp_path)
    assert list(done.skipped) == ["spectra-quest"]
    assert {path.stem for path in tmp_path.glob("*.csv")} == set(done.tables)
    html = done.report.read_text()
    assert all(f'id="{study.name}"' in html for study in PAPER.studies)
    assert "<b>" not in html

    accuracy = records(done, "accuracy")
    assert [row["paper, on CWRU (%)"] for row in accuracy] == [100] + [None] * 7
    assert [row["test (%)"] for row in accuracy if row["network"] == "ELCNN"] == [100] * 4
    assert [len(row) for row in done.tables["sweep"].rows] == [4] * 4
    assert done.tables["sweep-best"].rows[-1][1:3] == [16, 10]

    found = {(row["layer"], row["kernels"]): row for row in records(done, "correlations") if "inner" in row["class"]}
    assert (found["convolution", "paper"]["spectrum"], found["S-GAP", "paper"]["envelope spectrum"]) == (0.9, 0.76)
    assert found["convolution", "trained"]["spectrum"] > 0.8 > found["S-GAP", "trained"]["spectrum"]
    assert found["S-GAP", "trained"]["envelope spectrum"] > 0.5 > found["convolution", "trained"]["envelope spectrum"]
    strongest = float(records(done, "sgap-lines")[1]["S-GAP (Hz)"].split(";")[0])
    assert strongest == pytest.approx(30 * SKF_6205.orders["outer"], abs=3)

    assert all(row["power kept (%)"] < 100 for row in records(done, "pooling"))
    assert [len(done.tables[name].rows) for name in ("variants", "envelopes")] == [10, 5]
    # The three tables of the last layers tell one story: softmax(contributions @ confidences).
    weights = np.array([row[1:] for row in done.tables["contributions"].rows[:-1]])
    confidences, probabilities = (
        [row[1] for row in done.tables[name].rows] for name in ("confidences", "probabilities")
    )
    assert sum(probabilities) == pytest.approx(1)
    assert np.argmax(weights @ confidences) == np.argmax(probabilities) == 2


def test_only_no_error_reads_100():
    assert [mean_accuracy(each) for each in ([100, 100], [100] * 9 + [100 * 2999 / 3000], [99.6])] == [100, 99.99, 99.6]


def test_short_recordings_lose_the_time_split_and_then_every_study(tmp_path):
    done = run(simulated(seconds=1), tmp_path / "a", only=["sweep"])
    assert {row[0] for row in done.tables["sweep"].rows} == {"random"}
    assert "There is no time split: a simulated normal bearing leaves the time split 0.1 s" in done.report.read_text()
    done = run(simulated(seconds=0.3), tmp_path / "b")
    assert (list(done.skipped), done.tables) == ([study.name for study in PAPER.studies], {})
    assert done.skipped["kernels"].endswith("less than a window of 0.341 s")


def test_the_figures_show_two_faults_of_any_set():
    recording = simulate_bearing(seconds=0.01)
    classes = [("ok", None), ("cage", "a"), *(("outer", size) for size in "abc"), ("ball", "a")]
    assert shown_classes(Dataset([Example(recording, *each) for each in classes])) == ["outer/b", "cage/a"]
    assert shown_classes(Dataset([Example(recording, *each) for each in classes[:2]])) == ["cage/a", "ok"]


def test_the_spectra_quest_task_from_its_files(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(GRIDS, "quick", TINY._replace(repeats=1, epochs=5, windows=10))
    firsts = {"normal": [3629], "inner": [3520, 3607, 3585], "outer": [3501, 3482, 3464]}
    for fault, numbers in firsts.items():
        for size, first in enumerate(numbers, 1):
            for step, hertz in enumerate((9, 19, 29, 39)):
                options = {"seconds": 0.25, "fs": 25600, "rpm": 60 * hertz, "geometry": SKF_6203, "seed": first + step}
                signal = simulate_bearing(fault, 0.5 * size, **options).signal
                header = "Sample Rate:\t25600\r\nX:Time (Seconds)\tY:(g)"
                table = np.c_[np.arange(len(signal)) / 25600, signal]
                np.savetxt(
                    tmp_path / f"REC{first + 3 * step}_ch2.txt", table, "%.8E", "\t", "\r\n", header, comments=""
                )
    dataset = load_dataset(tmp_path)
    classes = classes_of(by_speed(dataset))
    faults = {
        f"{fault}/{size} at {hertz} Hz" for fault in ("inner", "outer") for size in "123" for hertz in (19, 29, 39)
    }
    assert set(classes) == {"normal", *faults}
    assert [example.rpm for example in classes["normal"] + classes["outer/1 at 29 Hz"]] == [60 * 39, 60 * 29]
    assert by_speed(replace(dataset, examples=[each for each in dataset.examples if each.rpm != 60 * 29])) is None

    out, studies = tmp_path / "out", ["--only", "spectra-quest", "--only", "feature-maps"]
    assert main(["reproduce", "elcnn", str(tmp_path), "--out", str(out), "--quick", "--jobs", "1", *studies]) == 0
    assert "Skipped" not in capsys.readouterr().out
    assert re.search(r'"ELCNN","minmax","random",350,', (out / "spectra-quest.csv").read_text())
    assert '"outer/1 at 39 Hz","S-GAP","paper",0.04,0.17,0.52' in (out / "correlations.csv").read_text()


@needs_data
def test_cwru_meets_the_papers_accuracy_and_correlations(tmp_path, monkeypatch):
    dataset = load_dataset(DATA / "cwru")
    monkeypatch.setitem(GRIDS, "quick", GRIDS["reduced"]._replace(repeats=1))
    done = run(dataset, tmp_path, only=["feature-maps"])
    for sampling in (Sampling("random"), Sampling("time", scaling="standard")):
        assert fit_elcnn(dataset, Training(sampling))["test"] == 100
    found = {(row["class"], row["layer"]): row for row in records(done, "correlations") if row["kernels"] == "trained"}
    assert found["inner/014", "convolution"]["spectrum"] > 0.8
    assert found["inner/014", "S-GAP"]["envelope spectrum"] > 0.5
