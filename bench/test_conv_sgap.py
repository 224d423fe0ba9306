from functools import partial

import torch
import torch.nn.functional as F

from bench.harness import FLOOR, OURS, Case, each_contender, measure, with_gradient
from dctn_ext import conv_sgap


def convolution(x, weight, squarings):
    """Padded by the convolution itself, which padding="same" cannot do for an even number of taps."""
    taps = weight.shape[-1]
    z = F.conv1d(x, weight, padding=taps // 2)[..., 1 - taps % 2 :]
    for _ in range(squarings):
        z = z * z
    return z.mean(-1)


def in_chunks(x, weight, squarings):
    """The feature maps of a few signals stay in the cache."""
    return torch.cat([convolution(some, weight, squarings) for some in x.split(max(1, (1 << 17) // x.shape[-1]))])


def sgap_case(
    name, batch=256, channels=1, length=4096, taps=16, squarings=1, *, gradient="", dtype=None, step=1, offset=0,
    targets=None,
):  # fmt: skip
    def inputs(device):
        rows = 16 * batch if device == "cuda" and batch > 1 else batch
        x = offset + torch.randn(rows, channels, length * step, device=device, dtype=dtype)
        weight = torch.randn(10, channels, taps, device=device, dtype=dtype) / taps**0.5
        return x[..., ::step], weight - weight.mean(-1, keepdim=True) if offset else weight

    def contender(*forms):
        def on(device):
            x, weight = inputs(device)
            functions = [partial(form, squarings=squarings) for form in forms]
            if gradient == "weight":
                return [with_gradient(partial(function, x), weight) for function in functions]
            return [(with_gradient if gradient else partial)(function, x, weight) for function in functions]

        return on

    contenders = {
        OURS: contender(conv_sgap),
        "eager": contender(convolution, in_chunks),
        "compiled": contender(torch.compile(convolution, dynamic=False)),
        FLOOR: lambda device: inputs(device)[0].sum if gradient != "both" else inputs(device)[0].clone,
    }
    return Case(f"conv_sgap, {name}", contenders, targets or {}, graph=batch == 1 and length < 10_000)


CASES = [
    sgap_case("1024 x 4096, 10 x 16", 1024, targets={"cpu": 80, "cuda": 50}),
    sgap_case("1024 x 4096, weight gradient", 1024, gradient="weight", targets={"cpu": 80, "cuda": 80}),
    sgap_case("both gradients", gradient="both"),
    sgap_case("1 x 4096", 1),
    sgap_case("10,000 x 300", 10_000, length=300),
    sgap_case("prime length 4099", length=4099),
    sgap_case("1 x 10 million", 1, length=10_000_000),
    sgap_case("3 taps", taps=3),
    sgap_case("256 taps", taps=256),
    sgap_case("256 taps, both gradients", 64, taps=256, gradient="both"),
    sgap_case("3 channels", channels=3),
    sgap_case("8 channels", channels=8),
    sgap_case("16 channels", 64, channels=16),
    sgap_case("2 squarings", squarings=2),
    sgap_case("3 squarings", squarings=3),
    sgap_case("2 squarings, 256 taps", 64, taps=256, squarings=2),
    sgap_case("2 squarings, both gradients", squarings=2, gradient="both"),
    sgap_case("float64", dtype=torch.float64),
    sgap_case("strided input", step=3),
    sgap_case("offset under zero-sum kernels", offset=50),
]


@each_contender(CASES)
def test_conv_sgap(benchmark, case, contender, mode):
    measure(benchmark, case, contender, mode)
