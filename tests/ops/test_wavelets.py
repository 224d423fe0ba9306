import math

import numpy as np
import pytest
import torch

from dctn_ext import cone_of_influence, cwt, frequency_to_scale, linear_scales, log_scales, scale_to_frequency


def test_linear_scales():
    np.testing.assert_allclose(linear_scales(4, "cmor1-1.5"), [3, 4, 6, 12])
    np.testing.assert_allclose(scale_to_frequency(linear_scales(), 51200), np.arange(25600, 0, -100))


def test_log_scales():
    np.testing.assert_allclose(scale_to_frequency(log_scales(4, 10, 80, 160), 160), [80, 40, 20, 10])


@pytest.mark.parametrize("fs", [1, 12000, 48828.125, 0.3])
def test_conversions_are_strictly_monotonic_and_round_trip(fs):
    frequencies = np.linspace(1e-4, 0.5, 100_000) * fs
    scales = frequency_to_scale(frequencies, fs, "cmor2-0.955")
    assert np.all(np.diff(scales) < 0)
    np.testing.assert_allclose(scale_to_frequency(scales, fs, "cmor2-0.955"), frequencies, rtol=1e-15)


def test_centre_is_not_snapped():
    assert scale_to_frequency(1, wavelet="cmor2-0.955") == 0.955


def test_cone_is_where_an_impulse_at_the_end_falls_to_one_over_e():
    cone = cone_of_influence(401)
    np.testing.assert_array_equal(cone, cone[::-1])
    size = cwt(torch.eye(401)[0], [cone[150]]).abs()[0]
    assert size[150] / size[0] == pytest.approx(1 / math.e, rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linear_scales(0), "n must be"),
        (lambda: linear_scales(2.5), "n must be"),
        (lambda: linear_scales(4, "db2"), "wavelet must be"),
        (lambda: log_scales(4, 10, 600, 1000), "fs / 2 = 500"),
        (lambda: log_scales(4, 0, 100, 1000), "0 < low"),
        (lambda: frequency_to_scale([1, 0]), "frequencies must be"),
        (lambda: scale_to_frequency(6, fs=-1), "fs must be"),
        (lambda: cone_of_influence(0), "length must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
