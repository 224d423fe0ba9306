import logging


def loopback_cluster(n_workers):
    """A Dask cluster of one-thread processes that listens on no other interface."""
    import dask
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    # Dask would set its workers' variables, OMP_NUM_THREADS among them, in this process, and so for all later tests.
    with dask.config.set({"distributed.nanny.pre-spawn-environ": {}}):
        return LocalCluster(n_workers=n_workers, threads_per_worker=1, silence_logs=logging.CRITICAL, **options)
