from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dctn_ext.data import Example, Recording, make_folds


def rig(healthy=1, sizes=2, bearings=1, samples=100):
    """Every sample is its own serial number."""
    classes = [("normal", None, healthy), *product(("inner", "outer"), map(str, range(sizes)), [bearings])]
    rows = [(fault, size, rpm, f"{fault}{size}{i}") for fault, size, n in classes for i in range(n) for rpm in (6, 9)]
    return [Example(Recording(np.arange(samples) + 1e3 * i, 100), *row) for i, row in enumerate(rows)]


@pytest.mark.parametrize("by", ["time", "bearing", "severity", "condition"])
@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(st.builds(rig, st.integers(1, 4), st.integers(2, 4), st.integers(1, 3), st.integers(40, 200)))
def test_no_sample_is_on_both_sides(by, examples):
    field, held = {"condition": "rpm", "severity": "bearing"}.get(by, by), []
    for fold in make_folds(examples, by):
        sides = (fold.training, fold.held_out)
        training, held_out = ({x for each in side for x in each.recording.windows(8, hop=1).flat} for side in sides)
        assert not training & held_out
        assert len(training | held_out) == sum(len(each.recording.signal) for each in examples)
        assert {each.type for each in fold.training} == {"normal", "inner", "outer"}
        if by != "time":
            first, second = ({getattr(each, field) for each in side if each.type not in fold.by_time} for side in sides)
            assert not first & second
        held += [x for each in fold.held_out if each.type not in fold.by_time for x in each.recording.signal]
    assert sorted(held) == [x for each in examples if each.type not in fold.by_time for x in each.recording.signal]


def test_what_cannot_be_split_is_refused():
    first, *rest = examples = rig()
    for broken, by, message in [
        (rig(sizes=1), "severity", "two values of severity"),
        ([replace(each, bearing=None) for each in examples], "bearing", "bearing column"),
        ([replace(first, rpm=None), *rest], "condition", "condition is not named"),
        ([*examples, replace(first, rpm=9)], "condition", "the same signal"),
    ]:
        with pytest.raises(ValueError, match=message):
            make_folds(broken, by)


def test_a_type_with_one_bearing_is_split_by_time():
    assert {fold.by_time for fold in make_folds(rig(), "severity")} == {("normal",)}
