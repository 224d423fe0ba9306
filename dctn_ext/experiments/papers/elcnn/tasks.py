"""The classes that the paper's studies tell apart, and the two that its figures show."""

from dataclasses import replace

from dctn_ext.data import Dataset, Example
from dctn_ext.experiments.papers.elcnn.published import CORRELATIONS

_SHAFT_HERTZ = (19, 29, 39)
_OFF_SPEED = 1.0  # Hz


def classes_of(dataset: Dataset) -> dict[str, list[Example]]:
    """The recordings of each class, in the order of the networks' logits."""
    labels = [label for leaves in dataset.tree.values() for label in leaves]
    return {label: [example for example in dataset.examples if example.label == label] for label in labels}


def by_speed(dataset: Dataset) -> Dataset | None:
    """The Spectra Quest task (Table 4): a class for each fault at 19, 29 and 39 Hz, and the healthy one at 39 Hz.

    None unless the data has faults at all three speeds.
    """
    at_speed = [
        (example, hertz)
        for hertz in _SHAFT_HERTZ
        for example in dataset.examples
        if example.rpm and abs(example.rpm / 60 - hertz) <= _OFF_SPEED
    ]
    healthy = dataset.healthy
    faults = [(example, hertz) for example, hertz in at_speed if example.type != healthy]
    if len({hertz for _, hertz in faults}) < len(_SHAFT_HERTZ):
        return None
    examples = [example for example, hertz in at_speed if example.type == healthy and hertz == _SHAFT_HERTZ[-1]]
    examples += [replace(each, severity=f"{each.severity or ''} at {hertz} Hz".lstrip()) for each, hertz in faults]
    return replace(dataset, examples=examples)


def task_of(dataset: Dataset) -> Dataset:
    """What the sweep and the analyses run on: the Spectra Quest task if the data has it, or else its own classes."""
    return by_speed(dataset) or dataset


def shown_classes(dataset: Dataset) -> list[str]:
    """The paper's two, or else the middle severity of two fault types, by preference the inner and outer race."""
    if len(papers := [label for label in classes_of(dataset) if label in CORRELATIONS]) == 2:
        return papers
    tree, healthy = dataset.tree, dataset.healthy
    types = sorted(tree, key=lambda name: (name == healthy, name not in ("inner", "outer")))
    return [tree[name][len(tree[name]) // 2] for name in types[:2]]
