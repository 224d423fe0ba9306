"""Gradient-weighted class activation maps: where a network finds its reasons for a class."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dctn_ext.models import ELCNN


class GradCam(NamedTuple):
    """Each of C feature maps' contribution to the class, (N, C), and the class activation maps, (N, ...)."""

    contributions: Tensor
    maps: Tensor


def weighted_maps(contributions: Tensor, maps: Tensor) -> Tensor:
    """The ELCNN paper's Eq. 6: the ReLU of (N, C, ...) feature maps summed under (N, C) contributions."""
    return torch.einsum("nc,nc...->n...", contributions, maps).relu()


def grad_cam(network: nn.Module, layer: nn.Module, inputs: Tensor, classes: Tensor | Sequence[int]) -> GradCam:
    """Grad-CAM of each input for its class, at the output of `layer`: for DCTN, ``network.features``.

    A map's contribution is the gradient of the class's logit, summed over the map's positions. The network should be in
    evaluation mode; its weights and their gradients are left as they are.
    """
    seen: list[Tensor] = []

    def keep(_layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
        seen.append(output.detach().requires_grad_())
        return seen[-1].clone()  # the next layer may work in place

    with layer.register_forward_hook(keep), torch.enable_grad():
        logits = network(inputs)
        if len(seen) != 1:
            raise ValueError(f"the network must call the layer once, not {len(seen)} times")
        scores = logits.gather(1, torch.as_tensor(classes, device=logits.device)[:, None])
        (gradient,) = torch.autograd.grad(scores.sum(), seen)
    contributions = gradient.flatten(2).sum(2)
    return GradCam(contributions, weighted_maps(contributions, seen[0].detach()))


@torch.no_grad()
def elcnn_grad_cam(
    network: ELCNN, windows: Tensor, classes: Tensor | Sequence[int], *, squared: bool = False
) -> GradCam:
    """Eq. 6 for (N, 1, T) scaled windows, with maps (N, T).

    The contributions are the gradient at the squared feature maps, which is the class's row of the dense layer. They
    weigh the convolution's maps, as in the paper, or with `squared` the squares, whose weighted mean is the logit.
    """
    maps = network.feature_maps(windows)
    contributions = network.head.weight[torch.as_tensor(classes, device=windows.device)]
    return GradCam(contributions, weighted_maps(contributions, maps.square() if squared else maps))
