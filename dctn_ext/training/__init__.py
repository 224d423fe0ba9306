"""Fitting, the scikit-learn estimators and the model file.

The estimators are imported on first use: predicting from a model file needs no scikit-learn, which is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dctn_ext.training.estimators import DCTNClassifier, ELCNNClassifier, Windows, fit_together, load_model

__all__ = ["DCTNClassifier", "ELCNNClassifier", "Windows", "fit_together", "load_model"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators"), name)
