"""Prints the ratios at the end of a run, and writes them, with a chart, to bench/results/."""

from pathlib import Path

import pytest
import torch

from bench import report

RESULTS = pytest.StashKey[list[report.Timing]]()


@pytest.fixture(autouse=True)
def _record(request, benchmark):
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)  # fCWT sets OpenMP's count, which torch shares
    info, stats = benchmark.extra_info, benchmark.stats and benchmark.stats.stats
    if info:
        quartiles = (stats.q1, stats.median, stats.q3) if stats and stats.data else None
        request.config.stash.setdefault(RESULTS, []).append(report.Timing(quartiles=quartiles, **info))


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if timings := config.stash.get(RESULTS, None):
        folder = Path(__file__).parent / "results"
        terminalreporter.section("ratios")
        terminalreporter.write_line(report.write(timings, folder))
        terminalreporter.write_line(f"Written to {folder}")
