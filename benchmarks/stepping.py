"""The throughput of `panelbench.env` compared with clemcore's, and peak memory for many generated episodes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.context import BenchmarkContext, ResultRow, make_workload
from benchmarks.measurement import PANELBENCH_COMMAND
from benchmarks.peer_clem import prepare_taboo_environment

TABOO_SCRIPT = Path(__file__).with_name("taboo_steps.py")
TABOO_EPISODE_COUNT = 3000
STEP_DEALNODEAL_SOURCE = """
import sys, panelbench
env = panelbench.env("train/dealnodeal")
for seed in range(int(sys.argv[1])):
    request, info = env.reset(seed=seed)
    while request:
        request = env.step("<selection>")[0]
"""


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    yield _measure_taboo(context)
    small_cost, large_cost = (
        make_workload([sys.executable, "-c", STEP_DEALNODEAL_SOURCE, episode_count])(context.make_directory())
        for episode_count in (1000, 100_000)
    )
    value = f"{large_cost.megabytes:.0f} MB, against {small_cost.megabytes:.0f} MB for 1,000"
    yield ResultRow(
        "Peak memory, stepping 100,000 games", value, "within 5 MB", large_cost.megabytes - small_cost.megabytes <= 5
    )
    run_cost = make_workload(
        [*PANELBENCH_COMMAND, "run", "train/dealnodeal", "--policy", "reference", "--games", 25_000]
    )(context.make_directory())
    yield ResultRow(
        "Peak memory, a run of 25,000 generated games",
        f"{run_cost.megabytes:.0f} MB",
        "200 MB",
        run_cost.megabytes <= 200,
    )


def _measure_taboo(context: BenchmarkContext) -> ResultRow:
    name, working_directory = "Taboo, steps a CPU second", context.make_directory()

    def measure_step_rate(python: Path, library: str, environment: dict[str, str] | None = None) -> float:
        command = [str(python), str(TABOO_SCRIPT), library, str(TABOO_EPISODE_COUNT)]
        process = subprocess.run(
            command, cwd=working_directory, env=os.environ | (environment or {}), capture_output=True, check=True
        )
        return float(process.stdout.split()[-1])

    if not (context.clem and context.upstream):
        rate = measure_step_rate(Path(sys.executable), "panelbench")
        return ResultRow(name, f"{rate:,.0f}. The peer needs --clem and --upstream.")
    peer_arguments = (
        context.clem.with_name("python"),
        "clemcore",
        prepare_taboo_environment(context.upstream, working_directory),
    )
    rounds = [
        (measure_step_rate(Path(sys.executable), "panelbench"), measure_step_rate(*peer_arguments))
        for _ in range(context.repeats)
    ]
    panelbench_rate, peer_rate = (median(rates) for rates in zip(*rounds, strict=True))
    value = f"{panelbench_rate:,.0f}, {panelbench_rate / peer_rate:.1f} x clemcore's {peer_rate:,.0f}"
    return ResultRow(name, value, "2 x or more", panelbench_rate >= 2 * peer_rate)
