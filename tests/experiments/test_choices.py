from dataclasses import replace

import pytest

from dctn_ext.data import Dataset, split_by_time
from dctn_ext.experiments.choices import choose_model, choose_window, window_shortfall
from tests.orders.machines import FS, rig


def choices(dataset, window=None):
    splits = [split_by_time(dataset.examples)]
    return *choose_model(dataset, splits, window), choose_window(dataset, splits, "orders") / FS


@pytest.mark.parametrize(("rpm", "seconds", "window"), [(1800, 8, 1), (600, 8, 1.6), (600, 4, 1), (1800, 1, 0.25)])
def test_the_window_holds_a_second_and_16_turns_where_the_split_allows(rpm, seconds, window):
    assert choices(rig(sizes=(1,), speeds=(rpm,), seconds=seconds)) == ("orders", None, window)


def test_dctn_is_chosen_with_the_reason_where_the_orders_cannot_be_read():
    dataset = rig(sizes=(1,), seconds=1)
    unknown = Dataset([*dataset.examples, replace(dataset.examples[0], rpm=None)])
    for (model, why, _), reason in [
        (choices(unknown), "has no rpm; give --rpm"),
        (choices(dataset, 1200), "need 0.2 s"),
        (choices(rig(sizes=(1,), speeds=(300,), seconds=1)), "need 1.2 s"),
    ]:
        assert model == "dctn"
        assert reason in why


def test_the_recording_that_shortens_all_windows_is_named():
    examples = rig(sizes=(1,), seconds=4).examples
    for more, start in [([], None), (rig(sizes=(1,), seconds=1).examples[2:], "a simulated outer bearing is so short")]:
        shortfall = window_shortfall(Dataset(examples + more), [split_by_time(examples + more)], "orders")
        assert (shortfall and shortfall.partition(" that all windows last 0.25 s rather than 1 s")[0]) == start
