"""A CPU-bound policy in one process, and on two Dask workers."""

from collections.abc import Iterator

from benchmarks.context import PROJECT_ROOT, BenchmarkContext, ResultRow, make_workload
from benchmarks.measurement import PANELBENCH_COMMAND


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    seat_options = ("--policy", "python:benchmarks.policies:spin_cpu", "--partner", "self")
    local_command = [*PANELBENCH_COMMAND, "run", "practice/dealnodeal", *seat_options]
    dask_command = [*local_command, "--executor", "dask", "--workers", "2"]
    local_seconds, dask_seconds = (
        make_workload(command, PYTHONPATH=str(PROJECT_ROOT))(context.make_directory()).wall
        for command in (local_command, dask_command)
    )
    value = f"{local_seconds / dask_seconds:.2f} x faster: {dask_seconds:.1f} s against {local_seconds:.1f} s"
    yield ResultRow(
        "Two workers, 600 calls of 0.1 s of CPU", value, "1.6 x or more", local_seconds / dask_seconds >= 1.6
    )
