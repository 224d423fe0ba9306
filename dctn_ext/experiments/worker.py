"""What a job computes on: its threads and, in a worker process, a GPU of that worker's own."""

import getpass
import itertools
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

_LARGEST_DEFAULT_POOL = 16  # each process holds torch and a copy of the shared data
_one_job = threading.Lock()


@dataclass(frozen=True)
class Task:
    """A `function` of one job, and the `threads` that torch and NumPy may use for it."""

    function: Callable[[Any], Any]
    threads: int

    def run_here(self, job: Any) -> Any:
        import torch

        before = thread_count()
        torch.set_num_threads(self.threads)
        try:
            with _thread_pools(len(sys.modules)).limit(limits=self.threads):
                return self.function(job)
        finally:
            torch.set_num_threads(before)

    def run_in_worker(self, job: Any) -> Any:
        """A Dask worker's threads take turns: jobs share their networks, and matplotlib is not safe in threads."""
        import torch

        with _one_job:
            if (gpus := torch.cuda.device_count()) > 1:
                place, _ = _place_on_machine()
                torch.cuda.set_device(place % gpus)
            return self.run_here(job)


def pack(value: Any) -> bytes:
    """A pickle that also holds lambdas, and the functions of a script or notebook."""
    import cloudpickle

    return cloudpickle.dumps(value)


def thread_count() -> int:
    import torch

    return torch.get_num_threads()


def pool_size() -> int:
    """A process for each GPU, or else for each core that this one may use."""
    import joblib
    import torch

    return torch.cuda.device_count() or min(thread_count(), joblib.cpu_count(), _LARGEST_DEFAULT_POOL)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Those of BLAS and OpenMP. Finding them is slow, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _place_on_machine() -> tuple[int, object]:
    """The lowest number that no living worker on this machine has, and the lock that holds it until this one dies."""
    from filelock import FileLock, Timeout

    for place in itertools.count():
        lock = FileLock(
            Path(tempfile.gettempdir()) / f"dctn-worker-{getpass.getuser()}-{place}.lock", thread_local=False
        )
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    return place, lock
