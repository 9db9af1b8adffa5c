"""The cost of every command on generated episodes, at the size of the official panels and at ten times that."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import panelbench
from benchmarks.browser import measure_page_loads
from benchmarks.commands import READ_COMMANDS
from benchmarks.context import BenchmarkContext, ResultRow, build_run_command
from benchmarks.measurement import PANELBENCH_COMMAND, Cost, measure_command
from benchmarks.provider_traces import write_provider_traces
from tools.serving import start_fake_provider

# `--games` takes one value, so each count needs its own run. Referencegame replaces Taboo, which has no family.
CLEMBENCH_EPISODE_COUNTS = {
    ("train/clembench/referencegame",): 150,
    ("train/clembench/privateshared", "train/clembench/textmapworld"): 50,
}
EPISODE_COUNTS: dict[tuple[str, ...], int] = {
    ("train/dealnodeal",): 2104,
    ("train/barterbench",): 20,
    **CLEMBENCH_EPISODE_COUNTS,
}
SCALE_FACTOR = 10


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    reference_runs = (
        panelbench.run(*families, policy="reference", games=SCALE_FACTOR * episode_count, out=context.make_directory())
        for families, episode_count in CLEMBENCH_EPISODE_COUNTS.items()
    )
    with start_fake_provider(
        "--traces", *(write_provider_traces(run.replays(), run.folder) for run in reference_runs)
    ) as server:
        (base_costs, _), (scaled_costs, largest_run_directory) = (
            _measure_commands(context, server.url, scale_factor) for scale_factor in (1, SCALE_FACTOR)
        )
    for name, cost in scaled_costs.items():
        growth = cost.cpu / base_costs[name].cpu
        value = f"{cost.megabytes:.0f} MB, {cost.cpu:.1f} s of CPU: {growth:.1f} x that for a tenth"
        yield ResultRow(
            f"{name}, 25,240 games", value, "200 MB and 11 x, or less", cost.megabytes <= 200 and growth <= 11
        )
    yield from measure_page_loads(largest_run_directory / "run/site/index.html", "21,040 games")


def _measure_commands(context: BenchmarkContext, url: str, scale_factor: int) -> tuple[dict[str, Cost], Path]:
    """Return each command's total cost over all runs, and the working directory of the largest run."""
    costs = defaultdict[str, Cost](lambda: Cost(0, 0, 0))
    directories = [context.make_directory() for _ in EPISODE_COUNTS]
    for directory, (families, episode_count) in zip(directories, EPISODE_COUNTS.items(), strict=True):
        run = [*build_run_command(url, *families), "--games", scale_factor * episode_count]
        commands: dict[str, list[object]] = {
            "run": run,
            "run, with nothing left": run,
            "run --dry-run": [*run, "--dry-run"],
            **{name: [*PANELBENCH_COMMAND, *arguments.split()] for name, (arguments, _) in READ_COMMANDS.items()},
            "conformance": [*PANELBENCH_COMMAND, "conformance", *families, "--games", scale_factor * episode_count],
        }
        for name, command in commands.items():
            costs[name] += measure_command(command, directory)
    return costs, directories[0]
