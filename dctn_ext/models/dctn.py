"""The deep convolutional tree-inspired network."""

from collections import OrderedDict

from torch import Tensor, nn

from dctn_ext.ops.fault_tree import FaultTree, TreeSpec


class DCTN(nn.Module):
    """The DCTN paper's Table 1: (N, 1, R, R) scalograms to (N, K) logits, one for each leaf of `tree`.

    The tree's decision layer has no weights of its own: pass the logits to `tree_log_softmax` or `tree_loss`.
    """

    def __init__(self, tree: FaultTree | TreeSpec) -> None:
        super().__init__()
        self.tree = FaultTree(tree)
        self.features = nn.Sequential(_block(1, 16, 1), _block(16, 32, 3), _block(32, 64, 3, pool=False))
        self.head = nn.Linear(64, len(self.tree), bias=False)

    def forward(self, scalograms: Tensor) -> Tensor:
        if scalograms.ndim != 4 or scalograms.shape[1] != 1 or min(scalograms.shape[2:]) < 4:
            raise ValueError(f"DCTN takes scalograms of shape (N, 1, R, R) with R >= 4, not {tuple(scalograms.shape)}")
        # A mean, because the CUDA gradient of adaptive average pooling is not deterministic.
        return self.head(self.features(scalograms).mean((2, 3)))


def _block(inputs: int, outputs: int, kernel: int, *, pool: bool = True) -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv=nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2),
        norm=nn.BatchNorm2d(outputs),
        relu=nn.ReLU(inplace=True),
    )
    if pool:
        layers["pool"] = nn.MaxPool2d(2)
    return nn.Sequential(layers)
