"""DCTN's two stages as two jobs, so that fine-tunings which start from the same network share its pre-training."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.dctn.readings import Reading
from dctn_ext.experiments.papers.dctn.trials import Sides, Trial, sides_of
from dctn_ext.experiments.papers.study import Result
from dctn_ext.models import DCTN
from dctn_ext.training.networks import fit_network, predict_logits
from dctn_ext.training.schedule import Stage

BATCH_SIZE, LEARNING_RATE = 16, 0.01  # the paper's


@dataclass(frozen=True)
class Training:
    """A stage of `steps` steps, from new weights or from `pretrained`, which the other fields decide."""

    trial: Trial
    reading: Reading
    steps: int
    pretrained: Result | None = field(default=None, repr=False)


def pretrain(dataset: Dataset, training: Training) -> Result:
    """The network's state after training as a flat CNN."""
    network = _fit(sides_of(dataset, training.trial.split), training)
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def finetune(dataset: Dataset, training: Training) -> dict[str, Any]:
    """Each held-out window's label (``truth``), its most probable leaf (``answer``) and all leaves' probabilities."""
    sides, reading = sides_of(dataset, training.trial.split), training.reading
    logits = predict_logits(_fit(sides, training), reading.images(sides.held_out))
    probabilities = reading.decide(logits, sides.tree).exp()
    answers = [sides.tree.leaves[leaf] for leaf in probabilities.argmax(1)]
    return {
        "truth": sides.truth,
        "answer": answers,
        "leaves": sides.tree.leaves,
        "probabilities": probabilities.numpy(),
    }


def _fit(sides: Sides, training: Training) -> DCTN:
    def build() -> DCTN:
        network = DCTN(sides.tree).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if training.pretrained:
            network.load_state_dict({name: torch.tensor(value) for name, value in training.pretrained.items()})
        return network

    stage = Stage("DCTN", partial(training.reading.loss, tree=sides.tree), None, training.steps)
    return fit_network(
        build,
        training.reading.images(sides.training),
        sides.targets,
        [stage],
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=training.trial.seed,
    )
