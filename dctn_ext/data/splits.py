"""Dividing examples into a side to train on and a side to measure on, before any window is cut."""

from dataclasses import dataclass, replace

from dctn_ext.data.dataset import Example


@dataclass(frozen=True)
class Split:
    """Two sides that share no sample. `meaning` says what a result on `held_out` does and does not show."""

    name: str
    meaning: str
    training: list[Example]
    held_out: list[Example]


def split_by_time(examples: list[Example], held_out: float = 0.25) -> Split:
    """Hold out the last part of each recording. The cut precedes resampling, so no filter reaches across it."""
    if not 0 < held_out < 1:
        raise ValueError(f"held_out must be a share between 0 and 1, not {held_out!r}")
    meaning = (
        f"The last {held_out:.0%} of each recording was held out. "
        "That shows how well these same bearings are recognised, and says nothing about another bearing."
    )
    split = Split("time", meaning, [], [])
    for example in examples:
        before, after = example.recording.cut(round(len(example.recording.signal) * (1 - held_out)))
        split.training.append(replace(example, recording=before))
        split.held_out.append(replace(example, recording=after))
    return split
