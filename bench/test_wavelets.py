import itertools
from functools import partial

import torch

from bench.harness import FLOOR, OURS, Case, each_contender, measure, with_gradient
from bench.peers import wavelets as peers
from dctn_ext import cwt, linear_scales, log_scales, pywt_cwt, scalogram

SCALES = linear_scales()
GPU_BATCHES = {16: 256, 64: 1024}  # the batch that a GPU takes in place of the CPU's


def signals(device, batch, length, dtype=torch.float32, step=1):
    batch = GPU_BATCHES.get(batch, batch) if device == "cuda" else batch
    return torch.randn(batch, length * step, device=device, dtype=dtype)[:, ::step]


def cwt_case(name, batch=16, length=5120, scales=SCALES, wavelet="cmor3-3", *, more=(), targets=None, **options):
    """The result goes into a tensor that is reused, where a contender allows that."""

    def contender(make):
        def on(device):
            x = signals(device, batch, length, **options)
            return make(x, torch.zeros(len(x), len(scales), length, device=device, dtype=x.dtype.to_complex()))

        return on

    makers = {
        OURS: lambda x, out: lambda: cwt(x, scales, wavelet, out=out),
        "torch.fft": lambda x, out: [partial(bank.write, x, out) for bank in peers.filter_banks(x, scales, wavelet)],
        "fCWT": lambda x, out: peers.fcwt(x, scales, wavelet, out),
        **{label: lambda x, _, peer=peer: peer(x, scales, wavelet) for label, peer in more},
        FLOOR: lambda _, out: out.zero_,
    }
    contenders = {label: contender(make) for label, make in makers.items()}
    return Case(f"cwt, {name}", contenders, targets or {}, graph=batch == 1 and length < 10_000)


def fresh_result_case(name, transform, scales, wavelet, prepare=partial, more=()):
    """The default batch, with the result allocated by each call."""

    def bank_calls(device):
        x = signals(device, 16, 5120)
        return [prepare(bank.cwt, x) for bank in peers.filter_banks(x, scales, wavelet)]

    contenders = {
        OURS: lambda device: prepare(lambda x: transform(x, scales, wavelet), signals(device, 16, 5120)),
        "torch.fft": bank_calls,
        **{label: lambda d, peer=peer: peer(signals(d, 16, 5120), scales, wavelet) for label, peer in more},
    }
    return Case(name, contenders)


def scalogram_case(
    name, batch=16, length=5120, scales=SCALES, wavelet="cmor3-3", *, size=(100, 100), antialias=True, prepare=partial,
    targets=None, **options,
):  # fmt: skip
    def ours(device):
        x = signals(device, batch, length, **options)
        return prepare(lambda x: scalogram(x, scales, wavelet, size=size, antialias=antialias), x)

    def bank_calls(device):
        x = signals(device, batch, length, **options)
        settings = itertools.product(peers.filter_banks(x, scales, wavelet), (torch.abs, peers.root_of_squares))
        return [prepare(partial(b.scalogram, size=size, antialias=antialias, magnitude=m), x) for b, m in settings]

    contenders = {OURS: ours, "torch.fft + resize": bank_calls}
    return Case(f"scalogram, {name}", contenders, targets or {}, graph=batch == 1 and length < 10_000)


def first_call_case():
    """Nothing is cached: every call has scales of its own."""
    nudges = (1 + 1e-9 * n for n in itertools.count(1))

    def tensors(device):
        return signals(device, 1, 5120), torch.zeros(1, 256, 5120, dtype=torch.complex64, device=device)

    def new_bank(x, out):
        peers.FilterBank(SCALES * next(nudges), "cmor3-3", x, 1 << 20).write(x, out)

    def fcwt(device):
        x, out = tensors(device)
        return peers.fcwt(x, SCALES, "cmor3-3", out)

    contenders = {
        OURS: lambda device: partial(lambda x, out: cwt(x, SCALES * next(nudges), out=out), *tensors(device)),
        "torch.fft": lambda device: partial(new_bank, *tensors(device)),
        "fCWT": fcwt,
    }
    return Case("cwt, first call with new scales, 1 x 5120", contenders)


LIBRARIES = [("PyWavelets", peers.pywavelets), ("ptwt", peers.ptwt), ("ssqueezepy", peers.ssqueezepy)]
FEW = log_scales(8, 0.004, 0.5)
VARIATIONS = {
    "1 x 5120": {"batch": 1},
    "10,000 x 300, 32 scales": {"batch": 10_000, "length": 300, "scales": linear_scales(32)},
    "64 x 300": {"batch": 64, "length": 300},
    "prime length 4099": {"length": 4099},
    "1 x 10 million, 8 log scales": {"batch": 1, "length": 10_000_000, "scales": FEW},
    "8 log scales": {"scales": FEW},
    "256 log scales": {"scales": log_scales(256, 0.001, 0.5)},
    "4 x 5120, 1024 scales": {"batch": 4, "scales": linear_scales(1024)},
    "cmor1-1": {"scales": linear_scales(256, "cmor1-1"), "wavelet": "cmor1-1"},
    "cmor20-1": {"scales": linear_scales(256, "cmor20-1"), "wavelet": "cmor20-1"},
    "float64": {"dtype": torch.float64},
    "strided input": {"step": 3},
}
OCTAVES = 2 * 2 ** (torch.arange(48) / 8).double().numpy()


def pywt_case(wavelet):
    return fresh_result_case(
        f"pywt_cwt, {wavelet}, 48 scales from 2 to 117",
        lambda *a: pywt_cwt(*a)[0],
        OCTAVES,
        wavelet,
        more=LIBRARIES[:2],
    )


CASES = [
    cwt_case("16 x 5120, 256 scales", more=LIBRARIES, targets={"cpu": 4, "cuda": 5}),
    scalogram_case("16 x 5120 to 100 x 100", targets={"cpu": 15, "cuda": 25}),
    *(cwt_case(name, **arguments) for name, arguments in VARIATIONS.items()),
    fresh_result_case("cwt, result allocated", cwt, SCALES, "cmor3-3"),
    fresh_result_case("cwt, with gradient", cwt, SCALES, "cmor3-3", with_gradient),
    first_call_case(),
    pywt_case("cmor1.5-1"),
    pywt_case("cmor20-1"),
    *(
        scalogram_case(name, **arguments, size=(8, 20) if "10,000" in name else (100, 100))
        for name, arguments in VARIATIONS.items()
    ),
    scalogram_case("64 x 1200", batch=64, length=1200),
    scalogram_case("to 256 x 2048", size=(256, 2048)),
    scalogram_case("no antialiasing", antialias=False),
    scalogram_case("with gradient", prepare=with_gradient),
]


@each_contender(CASES)
def test_wavelets(benchmark, case, contender, mode):
    measure(benchmark, case, contender, mode)
