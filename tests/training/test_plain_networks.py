"""The trainer of plain networks."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from dctn_ext.training.networks import fit_network, predict_logits
from dctn_ext.training.schedule import Stage

LABELS = torch.arange(90) % 3
INPUTS = 5 + 4 * torch.eye(3)[LABELS] + torch.randn(90, 3, generator=torch.Generator().manual_seed(0)) / 2


def normalised():
    return nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 3))


def fitted(build=normalised, inputs=INPUTS, seed=0):
    stages = [Stage("skipped", cross_entropy, 0, 0), Stage("training", cross_entropy, None, 40)]
    return fit_network(build, inputs, LABELS, stages, batch_size=16, learning_rate=0.1, seed=seed, device="cpu")


def test_it_learns_and_measures_batch_norm_on_all_examples():
    network = fitted()
    assert not network.training
    assert torch.equal(predict_logits(network, INPUTS).argmax(1), LABELS)
    torch.testing.assert_close(network[0].running_mean, INPUTS.mean(0))


def test_the_seed_alone_decides_the_result():
    before = torch.get_rng_state()
    first, again, other = (predict_logits(fitted(seed=seed), INPUTS) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_frozen_weights_stay():
    frozen = nn.Linear(3, 3).requires_grad_(False)
    before = frozen.weight.clone()
    assert torch.equal(fitted(lambda: nn.Sequential(frozen, nn.Linear(3, 3)))[0].weight, before)


def test_divergence_and_missing_labels_are_refused():
    with pytest.raises(FloatingPointError, match="diverged"):
        fitted(inputs=INPUTS * torch.inf)
    with pytest.raises(ValueError, match="89 with 90 labels"):
        fitted(inputs=INPUTS[1:])
