"""One episode of thousands of turns, in which every request contains the whole history."""

from collections.abc import Iterator

import panelbench
from benchmarks.context import PROJECT_ROOT, BenchmarkContext, ResultRow, make_workload
from benchmarks.measurement import PANELBENCH_COMMAND, measure_directory_megabytes


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    seat_options = ("--policy", "python:benchmarks.policies:reply_empty", "--partner", "self")
    workload = make_workload(
        [*PANELBENCH_COMMAND, "run", "train/dealnodeal", "--games", 1, *seat_options, "--out", "."],
        PYTHONPATH=str(PROJECT_ROOT),
    )
    workload(run_directory := context.make_directory())
    (episode,), (cost,) = panelbench.load(run_directory).games(), context.measure_interleaved(workload)
    name = f"A game of {len(episode['metrics']['turn_words']):,} turns with a python: policy"
    megabytes = measure_directory_megabytes(run_directory)
    yield ResultRow(name, str(cost), "2 s or less", cost.wall <= 2)
    yield ResultRow("Disk, that game", f"{megabytes:.2f} MB", "5 MB or less", megabytes <= 5)
