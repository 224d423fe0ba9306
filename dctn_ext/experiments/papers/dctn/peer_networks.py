"""LBCNN and WDCNN, with their learning rate chosen on the training side."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.dctn.readings import Reading
from dctn_ext.experiments.papers.dctn.tree_network import BATCH_SIZE
from dctn_ext.experiments.papers.dctn.trials import Trial, sides_of
from dctn_ext.models.baselines import LBCNN, WDCNN
from dctn_ext.ops.scaling import scale_windows
from dctn_ext.training.networks import fit_network, predict_logits
from dctn_ext.training.schedule import Stage

_EXAMPLES = 2000  # that the training windows and their shifted copies come to
_VALIDATION = 0.2  # the last share of each class's training windows


class PeerNetwork(NamedTuple):
    """``"LBCNN"`` or ``"WDCNN"``, trained for `steps` steps at the one of `rates` that is best in half as many."""

    trial: Trial
    name: str
    steps: int
    rates: tuple[float, ...]


def answer_by_network(dataset: Dataset, peer: PeerNetwork) -> dict[str, Any]:
    """Each held-out window's label (``truth``) and ``answer``, and the settings that were ``chosen``."""
    sides = sides_of(dataset, peer.trial.split)
    kind, prepare = {"LBCNN": (LBCNN, Reading().images), "WDCNN": (WDCNN, _scaled)}[peer.name]
    inputs = prepare(sides.training)
    fit = partial(_fit, partial(kind, len(sides.tree), inputs.shape[-1]), peer.trial.seed)
    rate = _best_rate(partial(fit, peer.steps // 2), peer.rates, inputs, sides.targets)
    logits = predict_logits(fit(peer.steps, inputs, sides.targets, rate), prepare(sides.held_out))
    answers = [sides.tree.leaves[leaf] for leaf in logits.argmax(1)]
    return {"truth": sides.truth, "answer": answers, "chosen": f"learning rate {rate:g}"}


def _scaled(windows: Tensor) -> Tensor:
    return scale_windows(windows, "standard")[:, None]


def _best_rate(fit: Callable[..., nn.Module], rates: tuple[float, ...], inputs: Tensor, targets: Tensor) -> float:
    """The rate with the fewest errors on the validation windows, and among those with the lowest loss."""
    each = len(targets) // len(targets.unique())
    late = torch.arange(len(targets)) % each >= round(each * (1 - _VALIDATION))

    def badness(rate: float) -> tuple[int, float]:
        logits = predict_logits(fit(inputs[~late], targets[~late], rate), inputs[late])
        return int((logits.argmax(1) != targets[late]).sum()), float(cross_entropy(logits, targets[late]))

    return min(rates, key=badness) if rates[1:] else rates[0]


def _fit(
    build: Callable[[], nn.Module], seed: int, steps: int, inputs: Tensor, targets: Tensor, rate: float
) -> nn.Module:
    """Both networks end in a dense layer over time, where DCTN has a mean. Copies shifted in time make up for that."""
    copies = -(-_EXAMPLES // len(inputs))
    shifts = [0, *np.random.default_rng(seed).integers(inputs.shape[-1], size=copies - 1).tolist()]
    shifted = torch.cat([inputs.roll(shift, -1) for shift in shifts])
    stages = [Stage("training", cross_entropy, None, steps)]
    return fit_network(
        build, shifted, targets.repeat(copies), stages, batch_size=BATCH_SIZE, learning_rate=rate, seed=seed
    )
