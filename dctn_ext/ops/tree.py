"""The tree-path softmax and its loss."""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops import reference
from dctn_ext.ops.arguments import check_batch, check_choice, one_batch, real_tensor
from dctn_ext.ops.dispatch import Operator, Place
from dctn_ext.ops.fault_tree import FaultTree
from dctn_ext.ops.tree_table import count_leaves, tree_table


def _check(logits: Tensor, shape: str, pool: str) -> None:
    check_batch(logits, "logits", ("batch", "columns"))
    check_choice(pool, "pool", ("sum", "mean"))
    if logits.shape[1] != count_leaves(shape):
        raise ValueError(
            f"logits must have a column for each of the tree's {count_leaves(shape)} leaves, not {logits.shape[1]}"
        )


class _LogSoftmax(Operator):
    name = "tree_log_softmax"
    arguments = "Tensor logits, str shape, str pool"
    tensors = 1

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        _check(*args)
        return args[0].new_empty(args[0].shape), None

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        logits, shape, pool = args
        library.path_softmax(place, tree_table(shape, logits), pool == "mean", logits, out, None)

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        logits, shape, pool = args
        library.path_softmax(place, tree_table(shape, logits), pool == "mean", logits, grads[0], grad)

    def reference(self, *args: Any) -> Tensor:
        logits, shape, pool = args
        return reference.tree_log_softmax(logits, shape, pool=pool)


class _Loss(Operator):
    """One pass gives the loss and its gradient, which is kept; the backward pass only scales it."""

    name = "tree_loss"
    arguments = "Tensor logits, Tensor target, str shape, str pool, float omega, str reduction"
    tensors = 2

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, Tensor | None]:
        logits, target, shape, pool, omega, reduction = args
        _check(logits, shape, pool)
        check_choice(reduction, "reduction", ("mean", "sum", "none"))
        size = logits.shape
        if target.shape != size[:1] or target.dtype != torch.int64:
            raise ValueError(f"target must be int64 of shape ({size[0]},), not {target.dtype} {tuple(target.shape)}")
        if target.device != logits.device:
            raise ValueError(f"target must be on the device of logits, {logits.device}, not on {target.device}")
        if not 0 <= omega < math.inf:
            raise ValueError(f"omega must be finite and at least 0, not {omega}")
        return logits.new_empty(size[:1] if reduction == "none" else ()), logits.new_empty(size) if keep else None

    def empty_result(self, *args: Any) -> float:
        return math.nan if args[-1] == "mean" else 0.0

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        logits, target, shape, pool, omega, reduction = args
        table, factor = tree_table(shape, logits), 1 / logits.shape[0] if reduction == "mean" else 1.0
        library.path_loss(place, table, pool == "mean", logits, kept, target, out, reduction != "none", omega, factor)

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        torch.mul(kept, grad.unsqueeze(1) if args[-1] == "none" else grad, out=grads[0])

    def spend(self, grad: Tensor, kept: Any) -> list[Tensor]:
        if grad.ndim == 0 and grad.is_cpu and grad.item() == 1:
            return [kept]
        return [kept.mul_(grad.unsqueeze(1) if grad.ndim else grad)]

    def reference(self, *args: Any) -> Tensor:
        logits, target, shape, pool, omega, reduction = args
        return reference.tree_loss(logits, target, shape, omega=omega, pool=pool, reduction=reduction)


LOG_SOFTMAX_OPERATOR = _LogSoftmax()
LOSS_OPERATOR = _Loss()


def _shape(tree: FaultTree) -> str:
    if not isinstance(tree, FaultTree):
        raise TypeError(f"tree must be a FaultTree, not {type(tree).__name__}; wrap its definition in FaultTree(...)")
    return tree.shape


def tree_log_softmax(logits: Tensor, tree: FaultTree, *, pool: str = "sum") -> Tensor:
    """Each leaf's log probability: the sum, along its path, of every node's log softmax over its children.

    Args:
        logits: (..., K), a column for each of the tree's leaves.
        tree: The hierarchy.
        pool: An inner node's logit is the "sum" or the "mean" of its leaves' logits.

    Returns:
        (..., K); the exponentials of a row sum to 1.
    """
    logits = real_tensor(logits, "logits", "(..., leaves)")
    result = LOG_SOFTMAX_OPERATOR(one_batch(logits, 1), _shape(tree), pool)
    return result if logits.ndim == 2 else result.view(logits.shape)


def tree_loss(
    logits: Tensor, target: Tensor, tree: FaultTree, *, omega: float = 10.0, pool: str = "sum", reduction: str = "mean"
) -> Tensor:
    """DCTN's decision loss: ``cross_entropy(logits, target) - omega * tree_log_softmax(logits)[target]``.

    Args:
        logits: (..., K), a column for each of the tree's leaves.
        target: Integer leaf numbers (...), from 0 to K - 1. Any other raises on the CPU; on a GPU, where a check would
            stall the stream, it makes its row's loss and gradient NaN.
        tree: The hierarchy.
        omega: The weight of the path's term.
        pool: As for `tree_log_softmax`.
        reduction: "mean" or "sum" over the rows, or "none" for a loss of target's shape.
    """
    logits = real_tensor(logits, "logits", "(..., leaves)")
    if not isinstance(target, Tensor):
        raise TypeError(f"target must be a tensor of leaf numbers, not {type(target).__name__}")
    if target.dtype != torch.int64:
        if target.is_floating_point() or target.is_complex() or target.dtype == torch.bool:
            raise TypeError(f"target must hold integer leaf numbers, not {target.dtype}")
        target = target.long()
    if logits.ndim == 2:
        return LOSS_OPERATOR(logits, target, _shape(tree), pool, float(omega), reduction)
    if target.shape != logits.shape[:-1]:
        raise ValueError(f"target must have shape {tuple(logits.shape[:-1])}, not {tuple(target.shape)}")
    loss = LOSS_OPERATOR(one_batch(logits, 1), target.reshape(-1), _shape(tree), pool, float(omega), reduction)
    return loss.view(target.shape) if reduction == "none" else loss
