"""Which path each kind of device takes in this process: the kernels, or the plain-torch references."""

import threading
import warnings
from types import ModuleType

import torch

from dctn_ext.ops.jit.cache import BuildError, load
from dctn_ext.ops.jit.recipe import MissingToolError, recipe_for

_outcomes: dict[str, ModuleType | MissingToolError | BuildError] = {}
_lock = threading.Lock()


def kernels(backend: str) -> ModuleType | None:
    """The "cpu" or "cuda" library, or None after one warning if there is nothing to build it with.

    Raises:
        BuildError: The build failed. Every later call in this process raises the same error.
    """
    outcome = _outcomes.get(backend)
    if outcome is None:
        outcome, first = _settle(backend)
        if first and isinstance(outcome, MissingToolError):
            message = f"dctn_ext runs its much slower plain-torch operators on {backend}: {_without_kernels(outcome)}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    if isinstance(outcome, ModuleType):
        return outcome
    if isinstance(outcome, BuildError):
        raise outcome
    return None


def backend_report() -> dict[str, str]:
    """One line each for "cpu" and "cuda" on the path in use. Builds the kernels if need be; raises BuildError."""
    return {"cpu": _describe("cpu"), "cuda": _describe("cuda") if torch.cuda.is_available() else "no GPU"}


def _settle(backend: str) -> tuple[ModuleType | MissingToolError | BuildError, bool]:
    with _lock:
        first = backend not in _outcomes
        if first:
            try:
                _outcomes[backend] = load(recipe_for(backend))
            except (MissingToolError, BuildError) as error:
                _outcomes[backend] = error
        return _outcomes[backend], first


def _without_kernels(error: MissingToolError) -> str:
    return f"the kernels cannot be built, as {error}."


def _describe(backend: str) -> str:
    outcome, _ = _settle(backend)
    if isinstance(outcome, BuildError):
        raise outcome
    if isinstance(outcome, MissingToolError):
        return f"plain-torch references: {_without_kernels(outcome)}"
    return f"compiled kernels for {recipe_for(backend).target} (compiler {outcome.compiler}), in {outcome.__file__}"
