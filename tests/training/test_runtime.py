"""What a fit does to the process on a GPU, with stand-ins for the calls that need one."""

import threading
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch.backends import cudnn

from dctn_ext.training.graphs import Graphed
from dctn_ext.training.runtime import repeatable

GPU = torch.device("cuda")


def settings():
    return cudnn.benchmark, cudnn.deterministic, cudnn.conv.fp32_precision


@pytest.fixture(autouse=True)
def _no_gpu_needed(monkeypatch):
    for name in ("device", "stream"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
    for name in ("Stream", "CUDAGraph", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, Mock)


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_overlapping_fits_keep_cudnn_exact_until_the_last_ends(monkeypatch, request, precision):
    monkeypatch.setattr(cudnn, "benchmark", True)
    request.addfinalizer(partial(setattr, cudnn.conv, "fp32_precision", cudnn.conv.fp32_precision))
    cudnn.conv.fp32_precision = precision
    first, second = repeatable(GPU), repeatable(GPU)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert settings() == (False, True, "ieee")
    assert settings() == (True, False, precision)


def test_threads_capture_their_graphs_in_turn(monkeypatch):
    events = []

    @contextmanager
    def capture(*args, **kwargs):
        events.append("begin")
        time.sleep(0.05)
        yield
        events.append("end")

    def fit():
        step = Graphed(torch.neg)
        for _ in range(5):
            step(torch.ones(1))

    monkeypatch.setattr(torch.cuda, "graph", capture)
    threads = [threading.Thread(target=fit) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert events == ["begin", "end"] * 3
