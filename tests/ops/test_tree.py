import math
import pickle

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from dctn_ext import FaultTree, tree_log_softmax, tree_loss
from dctn_ext.ops import reference
from tests.ops.checks import compare, error, noise, strided
from tests.ops.trees import chain, tree_of

PAPER = FaultTree({"inner": ["I2", "I3", "I4"], "normal": ["N1"], "roller": ["R5", "R6", "R7"]})


def labels(count, tree):
    return torch.randint(len(tree), count, generator=torch.Generator().manual_seed(2))


def check(logits, tree, device, pool, reduction="mean", omega=10.0, layout=lambda x: x):
    compare(
        lambda z: tree_log_softmax(z, tree, pool=pool),
        lambda z: reference.tree_log_softmax(z, tree.shape, pool=pool),
        [logits],
        device,
        value=1e-5,
        layout=layout,
    )
    target, options = labels(logits.shape[:-1], tree), {"pool": pool, "reduction": reduction, "omega": omega}
    compare(
        lambda z: tree_loss(z, target.to(device), tree, **options),
        lambda z: reference.tree_loss(z, target, tree.shape, **options),
        [logits],
        device,
        value=1e-5,
        layout=layout,
    )


def test_the_papers_equations_by_hand(anywhere):
    z = [0.1, -0.4, 0.7, 1.5, -1.0, 0.3, 0.2]
    types = [math.exp(sum(z[:3])), math.exp(z[3]), math.exp(sum(z[4:]))]
    path = types[2] / sum(types) * math.exp(z[5]) / sum(map(math.exp, z[4:]))
    flat = math.exp(z[5]) / sum(map(math.exp, z))
    logits = torch.tensor(z, dtype=torch.float64, device=anywhere)
    assert tree_log_softmax(logits, PAPER)[5].exp().item() == pytest.approx(path, rel=1e-13)
    loss = tree_loss(logits, torch.tensor(5, device=anywhere), PAPER)
    assert loss.item() == pytest.approx(-math.log(flat) - 10 * math.log(path), rel=1e-13)


@given(
    nested=st.lists(st.recursive(st.none(), lambda c: st.lists(c, min_size=1, max_size=6), max_leaves=25), min_size=1),
    batch=st.sampled_from([(), (1,), (15,), (16,), (17,), (3, 11), (131,)]),
    pool=st.sampled_from(["sum", "mean"]),
    reduction=st.sampled_from(["mean", "sum", "none"]),
    omega=st.sampled_from([0.0, 0.5, 10.0]),
    is_strided=st.booleans(),
)
def test_any_tree(anywhere, nested, batch, pool, reduction, omega, is_strided):
    tree = tree_of(nested)
    check(2 * noise(*batch, len(tree)), tree, anywhere, pool, reduction, omega, strided if is_strided else torch.clone)


@pytest.mark.parametrize("pool", ["sum", "mean"])
@pytest.mark.parametrize(
    "nested",
    [
        [None] * 1000,
        [[None] * 500] * 2,
        [[None] * 10] * 100,
        [[[None] * 10] * 10] * 10,
        chain(150),
        [[None] * 3500] * 2,
    ],
    ids=["flat", "two", "hundred", "cubed", "chain", "beyond shared memory"],
)
def test_large_trees(anywhere, nested, pool):
    tree = tree_of(nested)
    check(noise(19, len(tree)), tree, anywhere, pool)


def test_large_batch(device):
    check(3 * noise(600_001, 7), PAPER, device, "sum")


def test_a_confident_rows_small_loss_keeps_its_digits(anywhere):
    target = labels((40,), PAPER)
    logits = noise(40, 7) + 20 * F.one_hot(target, 7)
    exact = logits.double().requires_grad_()
    expected = reference.tree_loss(exact, target, PAPER.shape)
    given = logits.to(anywhere).requires_grad_()
    found = tree_loss(given, target.to(anywhere), PAPER)
    assert expected < 1e-5
    assert error(found, expected) < 1e-5
    assert error(*(torch.autograd.grad(y, x)[0] for y, x in [(found, given), (expected, exact)])) < 1e-5


def test_huge_and_masked_logits(anywhere):
    check(1e4 * noise(33, 7), PAPER, anywhere, "sum")
    logits = noise(3, 7)
    logits[:, 1] = -math.inf
    target = torch.tensor([3, 4, 6])
    found = tree_loss(logits.to(anywhere).requires_grad_(), target.to(anywhere), PAPER)
    assert error(found, reference.tree_loss(logits.double(), target, PAPER.shape)) < 1e-5


@pytest.mark.parametrize("label", [-1, 7, -100, 2**40])
def test_label_out_of_range(anywhere, request, label):
    logits = noise(3, 7).to(anywhere).requires_grad_()
    target = torch.tensor([0, label, 6], device=anywhere)
    if request.node.callspec.params["anywhere"] in ("cuda", "emulated"):
        losses = tree_loss(logits, target, PAPER, reduction="none")
        assert losses.isnan().tolist() == [False, True, False]
        assert torch.autograd.grad(losses.sum(), logits)[0].isnan().any(1).tolist() == [False, True, False]
    else:
        with pytest.raises(ValueError, match=rf"target must lie in 0\.\.6, but holds {label}"):
            tree_loss(logits, target, PAPER)


def test_label_out_of_range_on_a_worker_thread():
    target = torch.zeros(100_000, dtype=torch.int64)
    target[-1] = 9
    with pytest.raises(ValueError, match="but holds 9"):
        tree_loss(noise(100_000, 7), target, PAPER)


def test_narrow_and_strided_labels(device):
    logits, target = noise(20, 7).to(device), labels((40,), PAPER).to(device)[::2]
    expected = tree_loss(logits, target.clone(), PAPER)
    assert tree_loss(logits, target, PAPER) == tree_loss(logits, target.to(torch.uint8), PAPER) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"logits": torch.zeros(2, 6)}, "logits must have a column for each of the tree's 7 leaves, not 6"),
        ({"logits": [[0.0] * 7]}, "logits must be a tensor"),
        ({"target": torch.zeros(3, dtype=torch.int64)}, r"target must be int64 of shape \(2,\)"),
        ({"logits": torch.zeros(1, 2, 7)}, r"target must have shape \(1, 2\)"),
        ({"target": torch.zeros(2)}, "target must hold integer"),
        ({"target": torch.zeros(2, dtype=torch.int64, device="meta")}, "target must be on the device of logits"),
        ({"tree": {"a": ["b"]}}, "tree must be a FaultTree"),
        ({"pool": "max"}, "pool must be one of"),
        ({"reduction": "max"}, "reduction must be one of"),
        ({"omega": -1}, "omega must be"),
        ({"omega": math.nan}, "omega must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    good = {"logits": torch.zeros(2, 7), "target": torch.zeros(2, dtype=torch.int64), "tree": PAPER}
    with pytest.raises((ValueError, TypeError), match=message):
        tree_loss(**{**good, **arguments})


def test_fault_tree():
    tree = FaultTree({"normal": ["normal"], "fault": {"outer": ("b", "a"), "inner": ["c", {"deep": ["d"]}]}})
    assert tree.leaves == ("normal", "b", "a", "c", "d")
    assert tree.path("d") == ("fault", "inner", "deep", "d")
    assert tree.index("a") == 2
    assert tree == FaultTree(tree.to_dict()) == pickle.loads(pickle.dumps(tree)) != PAPER
    assert hash(tree) == hash(FaultTree(tree))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "the tree is empty"),
        ({"a": []}, "node 'a' is empty"),
        ({"a": ["x"], "b": ["x"]}, r"\['x'\] appear more than once"),
        ({"a": "xy"}, "node 'a' must be a mapping of nodes or a list"),
        ({"a": [1]}, "must be strings"),
    ],
)
def test_bad_trees(spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        FaultTree(spec)
