"""Lays a tree's shape out as the table that csrc/tree/tree.h reads."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops.constants import constant

MOST_LEAVES = 1 << 24  # the kernels compare leaf numbers in float32
_SLACK = 16  # Tree::kSlack


@dataclass
class Node:
    first_leaf: int
    end_leaf: int
    children: list["Node"] = field(default_factory=list)


@lru_cache(maxsize=64)
def count_leaves(shape: str) -> int:
    if shape.count(".") > MOST_LEAVES:
        raise ValueError(f"tree may have at most {MOST_LEAVES} leaves, not {shape.count('.')}")
    return shape.count(".")


def tree_table(shape: str, logits: Tensor) -> tuple[Any, ...]:
    """The counts of levels, families, runs, nodes and leaves, and the table for tensors like `logits`."""
    table = constant(_lay_out, logits.device, shape, logits.dtype)
    return *table.facts, table.on_device


def parse_shape(shape: str) -> Node:
    """An only child takes its parent's place: it has the same leaves, and probability 1."""
    open_nodes: list[list[Node]] = [[]]
    leaves = 0
    for mark in shape:
        if mark == "(":
            open_nodes.append([])
        elif mark == ".":
            open_nodes[-1].append(Node(leaves, leaves + 1))
            leaves += 1
        else:
            children = open_nodes.pop()
            open_nodes[-1].append(Node(children[0].first_leaf, leaves, children) if children[1:] else children[0])
    ((root,),) = open_nodes
    # A lone leaf still gets a parent, so that its logit passes through a softmax.
    return root if root.children else Node(0, 1, [root])


def _lay_out(shape: str, dtype: torch.dtype) -> tuple[Tensor, tuple[int, ...]]:
    nodes = [parse_shape(shape)]
    level_starts: list[int] = [0]
    families: list[int] = []
    node_of_leaf = [0] * nodes[0].end_leaf
    level = range(1)
    while level:
        for number in level:
            node = nodes[number]
            if node.children:
                families += [number, len(nodes), len(nodes) + len(node.children)]
                nodes += node.children
            else:
                node_of_leaf[node.first_leaf] = number
        level = range(level.stop, len(nodes))
        if level:
            level_starts.append(len(families) // 3)
    runs: list[int] = []
    for shift, leaves in groupby(range(len(node_of_leaf)), lambda leaf: node_of_leaf[leaf] - leaf):
        run = list(leaves)
        runs += [run[0], run[-1] + 1, shift]

    reals = [
        *(node.first_leaf for node in nodes),
        *(node.end_leaf for node in nodes),
        *(1 / (node.end_leaf - node.first_leaf) for node in nodes),
        *range(len(node_of_leaf) + _SLACK),
    ]
    arrays = [(reals, dtype), (level_starts + families + runs, torch.int32)]
    table = torch.cat([torch.tensor(values, dtype=kind, device="cpu").view(torch.uint8) for values, kind in arrays])
    return table, (len(level_starts) - 1, len(families) // 3, len(runs) // 3, len(nodes), len(node_of_leaf))
