"""Runs tasks on two workers that dask-jobqueue submits, with a GPU each."""

import os

from dask_jobqueue import HTCondorCluster
from distributed import Client


def square(n: int) -> int:
    return n * n


def place() -> str:
    return f"{os.environ['ROOST_JOB_ID']}={os.environ['ROOST_GPU_UUIDS']}"


with HTCondorCluster(
    cores=1,
    memory="1GiB",
    disk="100MiB",
    nanny=False,
    log_directory="logs",
    job_extra_directives={"request_gpus": "1"},
    scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
    worker_extra_args=["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"],
) as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2, timeout=80)
    print("sum", sum(client.gather(client.map(square, range(100)))))
    print("workers", *sorted(client.run(place).values()))
