"""The two models as scikit-learn classifiers of raw windows."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch.nn.functional import cross_entropy

from dctn_ext.data.recording import checked_rate
from dctn_ext.models import PIPELINES
from dctn_ext.ops import FaultTree, tree_loss
from dctn_ext.ops.fault_tree import TreeSpec
from dctn_ext.training.fitting import Stage, fit_pipeline
from dctn_ext.training.model_file import load_predictor, save_predictor
from dctn_ext.training.predictor import Predictor
from dctn_ext.training.runtime import pick_device, seeded
from dctn_ext.training.targets import encode_labels
from dctn_ext.training.windows import checked_windows

RandomState = int | np.random.RandomState | None

# The type and the least value of each numeric parameter.
_RANGES: dict[str, tuple[type, float]] = {
    "batch_size": (Integral, 1),
    "epochs": (Integral, 1),
    "finetune_epochs": (Integral, 0),
    "image_size": (Integral, 8),
    "kernel_size": (Integral, 1),
    "kernels": (Integral, 1),
    "learning_rate": (Real, 1e-12),
    "num_scales": (Integral, 1),
    "omega": (Real, 0),
    "pretrain_epochs": (Integral, 0),
}


class WindowClassifier(ClassifierMixin, BaseEstimator):
    """What both classifiers share.

    Parameters:
        tree: A `FaultTree` or its definition, whose leaves are ``str(label)``. None puts every label under the root.
        fs: The windows' sampling rate in Hz. `dctn diagnose` needs it, to resample recordings.
        scaling: Of each window. ``"standard"`` (mean 0, variance 1) and ``"minmax"`` (0 to 1) take out a sensor's
            gain and offset; ``"none"`` keeps them.
        batch_size: The most windows in a step of Adam.
        learning_rate: At the start of each stage; it falls along a cosine to zero.
        random_state: A fit repeats exactly for an integer, on the same device and number of threads.
        device: None picks the GPU if there is one.
        verbose: Show progress on standard error.

    Attributes:
        classes_: The labels seen by `fit`, sorted: the columns of `predict_proba`.
        tree_: The tree without the leaves that `fit` did not see.
        network_: The trained `DCTN` or `ELCNN`, whose logits are in the order of ``tree_.leaves``.
        predictor_: The fitted state, as a model file holds it.
        loss_curve_: The mean training loss of each epoch. It is not saved.
    """

    kind: ClassVar[str]
    _settings: ClassVar[tuple[str, ...]]  # the parameters that the pipeline takes

    tree: FaultTree | TreeSpec | None
    fs: float | None
    batch_size: int
    learning_rate: float
    random_state: RandomState
    device: str | torch.device | None
    verbose: bool

    def _stages(self, tree: FaultTree) -> list[Stage]:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from (N, T) raw windows `X` and their (N,) labels `y`."""
        parameters = self._checked_parameters()
        fs = None if self.fs is None else checked_rate(self.fs)
        windows = checked_windows(X)
        tree, labels, targets = encode_labels(y, self.tree, len(windows))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        with seeded(seed):
            pipeline = PIPELINES[self.kind](tree, **{name: parameters.pop(name) for name in self._settings}).float()
        self.loss_curve_ = fit_pipeline(
            pipeline,
            windows,
            targets,
            self._stages(tree),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=seed,
            device=pick_device(self.device),
            verbose=self.verbose,
        )
        self.predictor_ = Predictor(pipeline, labels, windows.shape[1], fs, recipe=parameters)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The (N, K) probabilities of `classes_` for (N, T) raw windows."""
        check_is_fitted(self, "predictor_")
        return self.predictor_.probabilities(X)[:, np.argsort(self.predictor_.labels)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable label of each window."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, with the current `fs`: a rate can be added after the fit through `set_params`."""
        check_is_fitted(self, "predictor_")
        save_predictor(replace(self.predictor_, fs=None if self.fs is None else checked_rate(self.fs)), path)

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.predictor_.labels)

    @property
    def n_features_in_(self) -> int:
        return self.predictor_.window

    @property
    def tree_(self) -> FaultTree:
        return self.predictor_.tree

    @property
    def network_(self) -> torch.nn.Module:
        return self.predictor_.pipeline.network

    def _checked_parameters(self) -> dict[str, Any]:
        """The settings and the recipe, as plain values that JSON can hold."""
        parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if name not in ("tree", "fs", "device", "verbose")
        }
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        for name, (kind, least) in _RANGES.items():
            if name not in parameters or (parameters[name] is None and name.endswith("epochs")):
                continue
            value: Any = parameters[name]
            if not (issubclass(type(value), kind) and least <= value < math.inf):
                noun = "an integer" if kind is Integral else "a number"
                raise ValueError(f"{name} must be {noun} of at least {least:g}, not {value!r}")
        return parameters


class DCTNClassifier(WindowClassifier):
    """DCTN on scalograms: pre-trained with cross-entropy, then fine-tuned with the tree loss.

    Parameters, besides those of `WindowClassifier`:
        wavelet, num_scales, image_size: The scalogram, from `num_scales` evenly spaced frequencies up to Nyquist.
        power: The exponent on its magnitudes. The square root lifts weak bands; the paper has 1.
        pool: How an inner node's logit follows from its leaves', as in `tree_log_softmax`.
        omega: The weight of the tree's term in the fine-tuning loss.
        pretrain_epochs, finetune_epochs: None takes 500 steps, and two epochs at least.
    """

    kind = "dctn"
    _settings = ("scaling", "wavelet", "num_scales", "image_size", "power", "pool")

    def __init__(
        self,
        tree: FaultTree | TreeSpec | None = None,
        fs: float | None = None,
        *,
        scaling: str = "standard",
        wavelet: str = "cmor3-3",
        num_scales: int = 256,
        image_size: int = 100,
        power: float = 0.5,
        pool: str = "sum",
        omega: float = 10.0,
        pretrain_epochs: int | None = None,
        finetune_epochs: int | None = None,
        batch_size: int = 16,
        learning_rate: float = 0.01,
        random_state: RandomState = 0,
        device: str | torch.device | None = None,
        verbose: bool = True,
    ) -> None:
        self.tree = tree
        self.fs = fs
        self.scaling = scaling
        self.wavelet = wavelet
        self.num_scales = num_scales
        self.image_size = image_size
        self.power = power
        self.pool = pool
        self.omega = omega
        self.pretrain_epochs = pretrain_epochs
        self.finetune_epochs = finetune_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    def _stages(self, tree: FaultTree) -> list[Stage]:
        if self.pretrain_epochs == self.finetune_epochs == 0:
            raise ValueError("pretrain_epochs and finetune_epochs cannot both be 0")
        along_tree = partial(tree_loss, tree=tree, omega=self.omega, pool=self.pool)
        return [
            Stage("DCTN pre-training", cross_entropy, self.pretrain_epochs, steps=500),
            Stage("DCTN fine-tuning", along_tree, self.finetune_epochs, steps=500),
        ]


class ELCNNClassifier(WindowClassifier):
    """ELCNN on raw windows, trained with cross-entropy. The tree only names and groups its classes.

    Parameters, besides those of `WindowClassifier`:
        kernels, kernel_size: The number of filters, and their taps.
        epochs: None takes 3000 steps, and two epochs at least.
    """

    kind = "elcnn"
    _settings = ("scaling", "kernels", "kernel_size")

    def __init__(
        self,
        tree: FaultTree | TreeSpec | None = None,
        fs: float | None = None,
        *,
        scaling: str = "standard",
        kernels: int = 10,
        kernel_size: int = 16,
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 0.03,
        random_state: RandomState = 0,
        device: str | torch.device | None = None,
        verbose: bool = True,
    ) -> None:
        self.tree = tree
        self.fs = fs
        self.scaling = scaling
        self.kernels = kernels
        self.kernel_size = kernel_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    def _stages(self, tree: FaultTree) -> list[Stage]:
        return [Stage("ELCNN training", cross_entropy, self.epochs, steps=3000)]


ESTIMATORS = {estimator.kind: estimator for estimator in (DCTNClassifier, ELCNNClassifier)}


def load_model(path: str | PathLike[str], device: str | torch.device | None = None) -> WindowClassifier:
    """The fitted classifier in a model file, on `device` or by default on the GPU if there is one."""
    predictor = load_predictor(path, device)
    estimator = ESTIMATORS[predictor.pipeline.kind](predictor.tree.to_dict(), predictor.fs, device=device)
    estimator.set_params(**predictor.pipeline.settings, **predictor.recipe)
    estimator.predictor_ = predictor
    return estimator
