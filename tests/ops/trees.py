"""Trees written as nested lists."""

import itertools

from dctn_ext import FaultTree


def tree_of(nested):
    """A tree from nested lists whose leaves are None."""
    names = map(str, itertools.count())

    def named(children):
        return [next(names) if child is None else {next(names): named(child)} for child in children]

    return FaultTree(named(nested))


def chain(depth):
    nested = [None, None]
    for _ in range(depth):
        nested = [None, nested]
    return nested
