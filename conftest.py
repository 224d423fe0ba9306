"""What the tests and the benchmarks share: the --benchmark option, the devices and a Dask cluster."""

import pytest
import torch
from hypothesis import HealthCheck, settings

from dctn_ext.ops.jit.loader import kernels
from tests.clusters import loopback_cluster

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--benchmark", action="store_true", help="run the benchmarks in bench/ instead of the tests")


def pytest_configure(config):
    if config.getoption("--benchmark"):
        config.option.benchmark_quiet = True  # the table of ratios says it in a tenth of the lines
        if config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args = [str(config.rootpath / "bench")]


@pytest.fixture(scope="session", autouse=True)
def _require_kernels():
    """The references would pass every test, and prove nothing."""
    for backend in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        if kernels(backend) is None:
            pytest.fail(f"the {backend} kernels could not be built; `dctn info` says why", pytrace=False)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster on the loopback interface, whose two worker processes restart when killed."""
    with loopback_cluster(n_workers=2) as cluster:
        yield cluster.scheduler_address
