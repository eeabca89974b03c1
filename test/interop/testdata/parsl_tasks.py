"""Runs apps on a block that Parsl submits, then has Parsl poll and cancel that block."""

import os

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import CondorProvider


@parsl.python_app
def square(n: int) -> int:
    return n * n


@parsl.python_app
def place() -> str:
    import os

    return f"{os.environ['ROOST_JOB_ID']}={os.environ['ROOST_GPU_UUIDS']}"


def main() -> None:
    provider = CondorProvider(
        init_blocks=1,
        min_blocks=1,
        max_blocks=1,
        cores_per_slot=1,
        mem_per_slot=1,
        scheduler_options="request_gpus = 1",
        worker_init=f"export PATH={os.environ['PATH']}",
    )
    executor = HighThroughputExecutor(address="127.0.0.1", provider=provider, max_workers_per_node=1)
    with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2)):
        print("sum", sum(future.result() for future in [square(n) for n in range(100)]))
        print("worker", place().result())
        blocks = list(provider.resources)
        print("status", *(status.state.name for status in provider.status(blocks)))
        print("cancelled", *provider.cancel(blocks))


main()
