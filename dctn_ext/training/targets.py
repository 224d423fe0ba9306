"""From a user's labels and tree to the leaves that a network learns."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from dctn_ext.ops.fault_tree import FaultTree, TreeSpec


def encode_labels(
    y: ArrayLike, tree: FaultTree | TreeSpec | None, windows: int
) -> tuple[FaultTree, list[Any], np.ndarray]:
    """The tree of the labels that occur, the label of each of its leaves, and each window's leaf index."""
    labels = column_or_1d(y, warn=True)
    if len(labels) != windows:
        raise ValueError(f"there are {windows} windows but {len(labels)} labels")
    check_classification_targets(labels)
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"training needs at least two classes, but the labels hold one class at most: {classes.tolist()}"
        )
    label_of = {str(label): label for label in classes.tolist()}
    whole = FaultTree(list(label_of) if tree is None else tree)
    if unknown := [label for name, label in label_of.items() if name not in whole.leaves]:
        raise ValueError(
            f"the labels {unknown} are not leaves of the tree, whose leaves are {list(whole.leaves)}; "
            "a label must be a leaf's name, and the number 3 stands for the leaf '3'"
        )
    # A leaf without examples would keep an untrained logit, which would still count in its parent's sum.
    seen = FaultTree(_pruned(whole.to_dict(), label_of))
    return seen, [label_of[leaf] for leaf in seen.leaves], np.array([seen.index(name) for name in label_of])[positions]


def _pruned(spec: TreeSpec, kept: Container[str]) -> TreeSpec:
    if isinstance(spec, Mapping):
        return {name: below for name in spec if (below := _pruned(spec[name], kept))}
    items = [_pruned(item, kept) if isinstance(item, Mapping) else item for item in spec]
    return [item for item in items if (item in kept if isinstance(item, str) else item)]
