"""The tree operators in plain PyTorch, in the forms that suit different trees. A tree is nested lists of None."""

import pytest
import torch
import torch.nn.functional as F


def count(node):
    return 1 if node is None else sum(map(count, node))


def fan_outs(node):
    """The children at each level, if all nodes of a level have equally many."""
    if node is None:
        return ()
    below = {fan_outs(child) for child in node}
    return (len(node), *next(iter(below))) if len(below) == 1 and None not in below else None


def by_reshaping(z, sizes):
    total, z = 0, z.view(-1, *sizes)
    for level in range(1, len(sizes) + 1):
        below = tuple(range(level + 1, z.ndim))
        total = total + (z.sum(below, keepdim=True) if below else z).log_softmax(level)
    return total.flatten(1)


def by_slicing(z, node):
    if all(child is None for child in node):
        return z.log_softmax(1)
    parts = z.split(list(map(count, node)), 1)
    steps = torch.stack([part.sum(1) for part in parts], 1).log_softmax(1).split(1, 1)
    paths = [s if p.shape[1] == 1 else s + by_slicing(p, c) for p, s, c in zip(parts, steps, node, strict=True)]
    return torch.cat(paths, 1)


class ByGathering:
    """Any tree: one product gives the inner nodes' logits, and each row gathers only the families on its path."""

    def __init__(self, tree, device, dtype):
        leaves, members, routes = count(tree), [], []

        def visit(node, first, route):
            """Returns the node's column; `route` holds the family and the place in it at each step above."""
            if node is None:
                routes.append(route)
                return first
            members.append((first, first + count(node)))
            column, family = leaves + len(members) - 1, []
            for place, child in enumerate(node):
                family.append(visit(child, first, [*route, (family, place)]))
                first += count(child)
            return column

        visit(tree, 0, [])
        depth, width = max(map(len, routes)), max(len(family) for route in routes for family, _ in route)
        steps = [route + [([0], 0)] * (depth - len(route)) for route in routes]
        columns = torch.tensor([[f + [-1] * (width - len(f)) for f, _ in route] for route in steps], device=device)
        self.columns, self.absent = columns.clamp(min=0), columns < 0
        self.places = torch.tensor([[[place] for _, place in route] for route in steps], device=device)
        bounds, numbers = torch.tensor(members, device=device), torch.arange(leaves, device=device)[:, None]
        self.members = ((bounds[:, 0] <= numbers) & (numbers < bounds[:, 1])).to(dtype)

    def __call__(self, z, target):
        columns = self.columns[target]
        families = torch.cat([z, z @ self.members], 1).gather(1, columns.flatten(1)).view(columns.shape)
        steps = families.masked_fill(self.absent[target], -torch.inf).log_softmax(-1).gather(2, self.places[target])
        return F.cross_entropy(z, target) - 10 * steps.sum() / len(z)


def log_softmax_forms(tree):
    if sizes := fan_outs(tree):
        return [lambda z: by_reshaping(z, sizes)]
    return [lambda z: by_slicing(z, tree)]


def loss_forms(tree, z):
    (whole,) = log_softmax_forms(tree)
    return [
        lambda z, target: F.nll_loss(z.log_softmax(1) + 10 * whole(z), target),
        ByGathering(tree, z.device, z.dtype),
    ]


def hierarchical_softmax(tree, z, target):
    """The library's loss, which has a logit of its own for each node, with its logits and node numbers."""
    library = pytest.importorskip("hierarchicalsoftmax")
    root, leaves = library.SoftmaxNode("root"), []

    def grow(node, parent):
        for child in node:
            made = library.SoftmaxNode(str(len(parent.children)), parent=parent)
            leaves.append(made) if child is None else grow(child, made)

    grow(tree, root)
    loss = library.HierarchicalSoftmaxLoss(root)
    numbers = torch.tensor(root.get_node_ids(leaves), device=z.device)[target]
    return lambda logits: loss(logits, numbers), torch.randn(len(z), root.layer_size, device=z.device)
