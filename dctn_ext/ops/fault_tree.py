"""The hierarchy of classes that the tree operators and DCTN decide along."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

TreeSpec = Mapping[str, Any] | Sequence[Any]


class FaultTree:
    """An immutable tree of any depth whose leaves are the classes, in written order.

    A mapping's keys name inner nodes. A list holds leaf names, and mappings for further inner nodes::

        FaultTree({"normal": ["normal"], "fault": {"inner": ["IR007", "IR014"], "outer": ["OR007"]}})

    Attributes:
        leaves: The class names; column k of a logit tensor belongs to ``leaves[k]``.
        shape: The tree without its names, as in ``"((.)((..)(.)))"``: all that an operator needs of it.
    """

    def __init__(self, spec: "TreeSpec | FaultTree") -> None:
        if isinstance(spec, FaultTree):
            spec = spec.to_dict()
        plain = _plain(spec, "the tree")
        paths = list(_paths(plain, ()))
        self.leaves: tuple[str, ...] = tuple(path[-1] for path in paths)
        if repeated := [name for name, count in Counter(self.leaves).items() if count > 1]:
            raise ValueError(f"tree: leaf names must be unique, but {repeated} appear more than once")
        self.shape: str = f"({_shape(plain)})"
        self._json = json.dumps(plain)
        self._paths = dict(zip(self.leaves, paths, strict=True))
        self._columns = {leaf: column for column, leaf in enumerate(self.leaves)}

    def index(self, leaf: str) -> int:
        """The column of `leaf` in a logit tensor."""
        if leaf not in self._columns:
            raise ValueError(f"{leaf!r} is not a leaf of the tree; its leaves are {list(self.leaves)}")
        return self._columns[leaf]

    def path(self, leaf: str) -> tuple[str, ...]:
        """The names on the way from the root to `leaf`, itself included: ``("inner", "IR007")``."""
        return self._paths[self.leaves[self.index(leaf)]]

    def to_dict(self) -> TreeSpec:
        """A fresh copy of the definition in plain dicts and lists, fit for JSON and for `FaultTree(...)`."""
        return json.loads(self._json)

    def __len__(self) -> int:
        return len(self.leaves)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FaultTree) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __repr__(self) -> str:
        return f"FaultTree({self.to_dict()!r})"


def _plain(spec: Any, where: str) -> TreeSpec:
    """Check `spec` and copy it into plain dicts, lists and strings."""
    if isinstance(spec, str) or not isinstance(spec, Mapping | Sequence):
        raise TypeError(f"tree: {where} must be a mapping of nodes or a list of leaf names, not {spec!r}")
    if not spec:
        raise ValueError(f"tree: {where} is empty; every node needs at least one leaf")
    if isinstance(spec, Mapping):
        return {_name(name): _plain(below, f"node {name!r}") for name, below in spec.items()}
    return [_plain(item, f"a mapping in {where}") if isinstance(item, Mapping) else _name(item) for item in spec]


def _name(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"tree: node and leaf names must be strings, not {name!r}")
    return str(name)


def _children(spec: TreeSpec) -> Iterator[tuple[str, TreeSpec | None]]:
    """Each child's name with its own definition, or with None for a leaf."""
    for item in [spec] if isinstance(spec, Mapping) else spec:
        yield from item.items() if isinstance(item, Mapping) else [(item, None)]


def _paths(spec: TreeSpec, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, below in _children(spec):
        yield from [(*above, name)] if below is None else _paths(below, (*above, name))


def _shape(spec: TreeSpec) -> str:
    return "".join(["." if below is None else f"({_shape(below)})" for _, below in _children(spec)])
