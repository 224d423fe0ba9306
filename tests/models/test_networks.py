import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from dctn_ext.models import DCTN, ELCNN

TREE = {"normal": ["N"], "inner": ["I1", "I2", "I3"], "roller": ["R1", "R2", "R3"]}


def test_dctn_is_table_1(device):
    def block(inputs, outputs, kernel):
        return [nn.Conv2d(inputs, outputs, kernel, padding="same"), nn.BatchNorm2d(outputs, eps=1e-5), nn.ReLU()]

    table = nn.Sequential(
        *block(1, 16, 1),
        nn.MaxPool2d(2),
        *block(16, 32, 3),
        nn.MaxPool2d(2),
        *block(32, 64, 3),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 7, bias=False),
    )
    model = DCTN(TREE)
    table.load_state_dict(dict(zip(table.state_dict(), model.state_dict().values(), strict=True)))
    images = torch.rand(3, 1, 100, 100, dtype=torch.float64, device=device)
    torch.testing.assert_close(model.to(images)(images), table.to(images)(images))


def test_elcnn_is_table_1(device):
    model = ELCNN(10).to(device, torch.float64)
    assert {name: value.shape for name, value in model.state_dict().items()} == {
        "weight": (10, 1, 16),
        "head.weight": (10, 10),
    }
    windows = torch.randn(3, 1, 4096, dtype=torch.float64, device=device)
    features = F.conv1d(F.pad(windows, (7, 8)), model.weight).square().mean(-1)
    torch.testing.assert_close(model(windows), features @ model.head.weight.T)


@pytest.mark.parametrize(
    ("build", "shape"), [(lambda: DCTN(TREE), (2, 1, 20, 20)), (lambda: ELCNN(7), (2, 1, 300))], ids=["dctn", "elcnn"]
)
def test_a_state_dict_carries_the_whole_model_and_a_missing_channel_axis_is_refused(build, shape):
    first, second, inputs = build(), build(), torch.rand(shape)
    first(inputs)  # moves batch norm's statistics
    second.load_state_dict(first.state_dict())
    assert torch.equal(first.eval()(inputs), second.eval()(inputs))
    with pytest.raises(ValueError, match=r"shape \(N, 1, "):
        first(inputs[:, 0])


def test_importing_the_models_loads_no_heavy_library():
    code = "import sys, dctn_ext.models; print(sorted({'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
