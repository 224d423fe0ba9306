"""ELCNN's training an epoch at a time, for those who watch its kernels form."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dctn_ext.models import ELCNN
from dctn_ext.training.schedule import Shuffler, cosine_rates
from dctn_ext.training.trainers import ELCNNTrainer


def elcnn_epochs(
    network: ELCNN, lags: Tensor, labels: Tensor, *, epochs: int, batch_size: int, learning_rate: float, seed: int = 0
) -> Iterator[float]:
    """Train `network` in place by the steps that `fit_network` would take, and yield each epoch's mean loss.

    Args:
        lags: The `packed_lags` of N scaled windows, on the network's device. All networks of a kernel size share them.
        labels: The (N,) class numbers.
    """
    on_device = partial(torch.as_tensor, device=lags.device)
    shuffler, trainer = Shuffler(len(lags), batch_size, seed), ELCNNTrainer([network], lags, on_device(labels))
    trainer.start(cross_entropy)
    length = epochs * shuffler.per_epoch
    for done in range(0, length, shuffler.per_epoch):
        steps = range(done, done + shuffler.per_epoch)
        batches, rates = shuffler.batches(0, steps)[:, None], cosine_rates(learning_rate, steps, length)
        losses = trainer.run(on_device(batches), on_device(rates), done)
        trainer.finish([])
        yield losses.mean().item()
