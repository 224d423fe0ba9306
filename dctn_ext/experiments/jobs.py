"""Independent jobs, run in this process, in a pool of processes, or on a Dask cluster. See docs/clusters.md.

Sums are rounded differently when more threads share them. So a job's thread count never depends on where it runs, and
neither does its result.
"""

import logging
import os
import pickle
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar
from uuid import uuid4

from dctn_ext.data.errors import import_extra
from dctn_ext.experiments.worker import Task, pack, pool_size, thread_count

Job = TypeVar("Job")
Result = TypeVar("Result")
Results = Generator[tuple[int, Any], None, None]

_SECONDS_WORTH_A_POOL = 15.0  # each of its processes takes a few to import torch
_SECONDS_OF_IMPORTS = 2.0  # what the first job may spend on them, unlike the rest
_SECONDS_TO_CONNECT = 4


@dataclass(frozen=True)
class Workers:
    """Who runs the jobs: a number of local `processes`, or the Dask cluster whose `scheduler` has this address.

    With neither, jobs run in this process until it is clear that a pool would pay for its start.
    """

    processes: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.processes is not None and self.scheduler is not None:
            raise ValueError("give a number of processes or a scheduler, not both")
        if self.processes is not None and self.processes < 1:
            raise ValueError(f"processes must be at least 1, not {self.processes}")


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: Workers | None = None,
    *,
    ordered: bool = False,
    long: bool = False,
    threads: int | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield ``(i, function(jobs[i]))`` for each job as it ends. A job's exception ends the run.

    Args:
        function: It goes to each worker once, so bind the data that jobs share to it with `functools.partial`. It may
            run on another machine, and a second time if its worker dies.
        ordered: Yield in the order of `jobs`.
        long: Each job takes many seconds, so the default workers start their pool at once.
        threads: What each job computes on. By default one, and for a lone job all of this process's.

    Raises:
        ConnectionError: The scheduler does not answer, or was lost.
        ChildProcessError: A process of the pool died, or several Dask workers died on one job.
    """
    workers = workers or Workers()
    if len(jobs) == 1 and workers.scheduler is None and threads is None:
        yield 0, function(jobs[0])
        return
    task = Task(function, threads or (thread_count() if len(jobs) == 1 else 1))
    numbered = list(enumerate(jobs))
    if workers.scheduler is not None:
        results = _on_cluster(task, numbered, workers.scheduler)
    elif workers.processes or long:
        results = _in_pool(task, numbered, workers.processes or pool_size())
    else:
        results = _here_until_slow(task, numbered)
    with closing(results):
        yield from _in_order(results) if ordered else results


def _in_order(results: Results) -> Results:
    early, due = {}, 0
    for number, result in results:
        early[number] = result
        while due in early:
            yield due, early.pop(due)
            due += 1


def _here_until_slow(task: Task, jobs: list[tuple[int, Any]]) -> Results:
    spent = 0.0
    for number, job in jobs:
        if spent * (len(jobs) - number) > _SECONDS_WORTH_A_POOL * number:
            yield from _in_pool(task, jobs[number:], pool_size())
            return
        start = time.perf_counter()
        result = task.run_here(job)
        spent += max(0, time.perf_counter() - start - (_SECONDS_OF_IMPORTS if number == 0 else 0))
        yield number, result


def _in_pool(task: Task, jobs: list[tuple[int, Any]], processes: int) -> Results:
    if min(processes, len(jobs)) <= 1:
        yield from ((number, task.run_here(job)) for number, job in jobs)
        return
    from joblib import Parallel, delayed

    pool = Parallel(min(processes, len(jobs)), backend="loky", return_as="generator_unordered", max_nbytes=None)
    with tempfile.TemporaryDirectory(prefix="dctn-jobs-") as folder:
        path = Path(folder) / "task"
        path.write_bytes(pack(task))
        results = pool(delayed(_run_from_file)(path, Path.cwd(), *job) for job in jobs)
        try:
            for result in results:  # noqa: UP028, since `yield from` would close it before the filter below is set
                yield result
        except BrokenExecutor as error:
            raise ChildProcessError("a worker process died, perhaps for lack of memory; try fewer --jobs") from error
        finally:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"\d+ tasks ")  # that results were left unused, as after Ctrl-C
                results.close()


@lru_cache(maxsize=1)
def _task_in(path: Path) -> Task:
    return pickle.loads(path.read_bytes())


def _run_from_file(path: Path, folder: Path, number: int, job: Any) -> tuple[int, Any]:
    os.chdir(folder)  # joblib keeps its processes from one run to the next
    return number, _task_in(path).run_in_worker(job)


def _on_cluster(task: Task, jobs: list[tuple[int, Any]], address: str) -> Results:
    distributed = import_extra("distributed", "dask", "a scheduler")
    with _connected(distributed, address) as client:
        _advise(list(client.nthreads().values()), address)
        run = uuid4().hex
        with warnings.catch_warnings():
            # As a task, and not scattered, the data can be had again when all the workers that held it are dead.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, pack(task), key=f"dctn-task-{run}")
            # Dask would look inside a job's lists and tuples for tasks of its own.
            futures = client.map(
                _run_packed,
                [pack(job) for job in jobs],
                task=shared,
                key=[("dctn-job-" + run, number) for number, _ in jobs],
            )
        finished = distributed.as_completed(futures, loop=client.loop)
        del futures  # the cluster may forget each result once it is here
        try:
            for future in finished:
                yield future.result()
        except distributed.KilledWorker as error:
            raise ChildProcessError("a job killed one Dask worker after another; give them more memory") from error
        except CancelledError as error:
            raise ConnectionError(f"the Dask scheduler at {address} was lost") from error


@contextmanager
def _connected(distributed: ModuleType, address: str) -> Iterator[Any]:
    # A client that trips on its address leaves a thread that stalls the program's exit, so look first.
    try:
        distributed.comm.get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise ValueError(f"the scheduler's address must be like tcp://host:8786, not {address!r}") from error
    if address.startswith("tls://") and not distributed.Security().get_connection_args("client")["ssl_context"]:
        raise ValueError(f"{address} needs certificates; set distributed.comm.tls in Dask's configuration")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}; check that it runs, and its port") from error
    log = logging.getLogger("distributed.client")
    try:
        yield client
    finally:
        level = log.level
        log.setLevel(logging.CRITICAL)  # closing while it tries to reconnect logs a traceback
        client.close()
        log.setLevel(level)


def _advise(threads: list[int], address: str) -> None:
    if not threads:
        print(f"dctn_ext: waiting for a worker to join {address}", file=sys.stderr)
    elif max(threads) > 1:
        print("dctn_ext: a Dask worker runs one job at a time; start one a core, with --nthreads 1", file=sys.stderr)


def _run_packed(packed: bytes, task: Task) -> tuple[int, Any]:
    number, job = pickle.loads(packed)
    return number, task.run_in_worker(job)
