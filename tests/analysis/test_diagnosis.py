import numpy as np
import pytest

from dctn_ext import FaultTree
from dctn_ext.analysis.cases import Case, picture_of_cases
from dctn_ext.analysis.diagnosis import summarise
from dctn_ext.data import simulate_bearing

DEEP = FaultTree(["normal", {"fault": {"inner": ["inner/007", "IR014"], "outer": ["outer"]}}])


def test_steps_are_conditional_and_multiply_to_the_confidence():
    diagnosis = summarise(DEEP, np.array([[0.3, 0.3, 0.2, 0.2], [0.1, 0.7, 0.0, 0.2]]))
    assert [step.node for step in diagnosis.steps] == ["fault", "inner", "inner/007"]
    assert [step.probability for step in diagnosis.steps] == pytest.approx([0.8, 0.6 / 0.8, 0.5 / 0.6])
    assert (diagnosis.confidence, diagnosis.windows) == (pytest.approx(0.5), 2)


@pytest.mark.parametrize(
    ("leaf", "expected"), list(enumerate([("normal", None), ("inner", "007"), ("inner", "IR014"), ("outer", None)]))
)
def test_type_and_severity_in_any_tree(leaf, expected):
    diagnosis = summarise(DEEP, np.eye(4)[[leaf]])
    assert (diagnosis.type, diagnosis.severity) == expected


def test_names_in_a_picture_are_not_typeset():
    name = r"$\unknown{$"
    diagnosis = summarise(FaultTree([name, "b"]), np.array([[0.9, 0.1]]))
    assert picture_of_cases([Case(name, simulate_bearing(), {name: diagnosis})], name).startswith(b"\x89PNG")
