from functools import partial

import numpy as np
import pytest

from dctn_ext import DCTNClassifier, ELCNNClassifier

SMALL = {
    "dctn": partial(DCTNClassifier, image_size=16, pretrain_epochs=4, finetune_epochs=4, verbose=False),
    "elcnn": partial(ELCNNClassifier, epochs=30, batch_size=16, verbose=False),
}


@pytest.fixture(params=SMALL)
def small(request):
    """Each estimator's class, with settings that fit in a moment."""
    return SMALL[request.param]


@pytest.fixture
def tree():
    """Written order differs from sorted order, which a mix-up of columns would not survive."""
    return {"normal": ["normal"], "outer": ["OR2", "OR1"], "inner": ["IR1"]}


@pytest.fixture
def tones():
    """64 windows of noise, each with the tone of its label."""
    rng = np.random.default_rng(0)
    cycles = {"normal": 0.05, "OR2": 0.15, "OR1": 0.28, "IR1": 0.42}
    labels = np.array(list(cycles) * 16)
    phases = np.outer([cycles[label] for label in labels], np.arange(256)) + rng.random((64, 1))
    return np.sin(2 * np.pi * phases) + 0.3 * rng.normal(size=phases.shape), labels
