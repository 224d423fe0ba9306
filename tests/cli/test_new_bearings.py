"""The order model and inspect, with default settings, on real recordings."""

import pytest

from tests.public_data import DATA, needs_data

pytestmark = needs_data


@pytest.mark.parametrize(
    ("data", "split", "least"),
    [("cwru", "severity", 0.75), ("hit_sm", "severity", 0.95), ("hit_sm", "condition", 0.95)],
)
def test_type_accuracy(dctn, data, split, least):
    (report,) = dctn("evaluate", DATA / data, "--split", split, "--geometry", "6205", "--json").objects
    assert report["model"] == "orders"
    assert report["type_accuracy"] >= least
    assert report["false_alarms"] < 0.05
    assert report["confident_accuracy"] >= 0.95
    assert report["answered"] > 0.5


def test_a_default_model_knows_its_bearings_and_no_more_than_the_orders_show_of_others(dctn, tmp_path):
    (report,) = dctn("train", DATA / "cwru", "--out", tmp_path / "model", "--json").objects
    assert report["model"] == "orders"
    assert report["accuracy"] >= 0.99
    known = dctn(
        "diagnose", tmp_path / "model", *(DATA / "cwru" / f"{n}.mat" for n in (97, 118, 197)), "--json"
    ).objects
    assert [answer["verdict"] for answer in known] == ["normal", "ball, severity 007", "outer, severity 014"]

    other = DATA / "formats" / "InnerRaceFault_vload_1.mat"
    (blind,) = dctn("diagnose", tmp_path / "model", other, "--json").objects
    assert (blind["verdict"], blind["type"], blind["confidence"]) == ("unlike the training data", None, 0)
    facts = "--rpm", 1500, "--geometry", "8,0.235,1.245,0"
    assert "inner race, severity uncertain" in dctn("diagnose", tmp_path / "model", other, *facts).out


@pytest.mark.parametrize("channel", ["DE", "FE"])
@pytest.mark.parametrize("geometry", ["6205", "6203"])
@pytest.mark.parametrize("rpm", [1761, 1797, 1833])
def test_the_healthy_file_with_lines_at_whole_orders_has_no_fault(dctn, channel, geometry, rpm):
    options = "--channel", channel, "--geometry", geometry, "--rpm", rpm, "--json"
    (answer,) = dctn("inspect", DATA / "cwru" / "97.mat", *options).objects
    assert answer["verdict"] == "no fault found"
    assert answer["orders"]["rpm"] == pytest.approx(1796, abs=2)
