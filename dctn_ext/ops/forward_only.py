"""Operators on data, whose kernels have no backward pass."""

from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops.dispatch import Operator


class ForwardOperator(Operator):
    """Training never differentiates these. Whoever does, as for a saliency map, gets the plain-torch reference."""

    def __call__(self, *args: Any) -> Tensor:
        if torch.is_grad_enabled() and args[0].requires_grad:
            self.allocate(False, *args)
            return self._reference(*args)
        return super().__call__(*args)
