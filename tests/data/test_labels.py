import pytest

from dctn_ext.data.labels import healthy_type, parts_named, severity_ranks


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("Inner race", ["inner"]),
        ("OR007", ["outer"]),
        ("outer_6", ["outer"]),
        ("roller", ["ball"]),
        ("Rolling element", ["ball"]),
        ("inner+outer", ["inner", "outer"]),
        ("IR+OR", ["inner", "outer"]),
        ("loss of grease", []),
        ("ball bearing inner race", ["inner"]),
        ("Roller_bearing roller", ["ball"]),
        ("unbalance", []),
        ("normal", []),
    ],
)
def test_the_parts_in_a_name(name, parts):
    assert parts_named(name) == parts


@pytest.mark.parametrize(
    "rising", [["007", "014", "021"], ["2", "10"], ["0,5 mm", "1.5mm"], ["IR7", "IR14"], ["Mild", "medium", "severe"]]
)
def test_severities_in_order(rising):
    ranks = severity_ranks(reversed(rising))
    assert sorted(ranks, key=ranks.get) == rising


@pytest.mark.parametrize("names", [["450um", "1mm"], ["mild", "3"], ["pit", "crack"], ["007@6", "014@3"]])
def test_severities_with_no_order(names):
    assert severity_ranks(names) is None


def test_a_fault_without_a_severity_is_not_taken_for_healthy():
    assert healthy_type({"ball": ["ball"], "inner": ["inner/1", "inner/2"]}) is None
    assert healthy_type({"heil": ["heil"], "ball": ["ball"]}) == "heil"


@pytest.mark.parametrize("name", ["cage", "unbalance", "misalignment", "gear wear", "faulty"])
def test_a_fault_of_no_part_is_not_taken_for_healthy(name):
    assert healthy_type({name: [name], "inner": ["inner/1"]}) is None


@pytest.mark.parametrize("name", ["No fault", "no_defects", "fault-free", "Healthy bearing", "undamaged"])
def test_other_names_for_healthy(name):
    assert healthy_type({"gear": ["gear"], name: [name]}) == name
