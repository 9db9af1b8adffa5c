"""Runs panels from Python."""

from os import PathLike
from typing import Any

from panelbench.api.blocking import make_blocking
from panelbench.api.comparing import compare_runs, extract_compare_options
from panelbench.api.execution import execute_runs
from panelbench.results.rendering.comparison_text import format_gate
from panelbench.results.stored import Run
from panelbench.running.estimate import Estimate, estimate_runs
from panelbench.running.options import parse_run_options
from panelbench_core.catalog import Catalog
from panelbench_core.errors import RunStopped


async def run_async(
    *selectors: str | PathLike[str], progress: bool = False, catalog: Catalog | None = None, **options: Any
) -> Any:
    """Play panels and return the `Run`, or a list of runs for several policies. Repeating the call resumes.

    `run` blocks, and `run_async` is its coroutine form.

    Args:
        selectors: The panels to play, or the path of a study file.
        progress: Show progress on stderr.
        catalog: The plugins to use. The default is the installed ones.
        options: The options of `panelbench run`, with underscores. `overrides`, `params`, `headers` and `seats` are
            dicts. `policy` is a name, an `Agent`, or a callable that takes a `Request`. `policies` is a list of these.

    Raises:
        SetupError: An option is invalid, or the output directory holds a different run.
        RunStopped: The budget is exhausted, a server is unavailable, or a study's gate failed. With several runs, the
            others finish first.
    """
    parsed_options = parse_run_options(selectors, options)
    compare_options = extract_compare_options(parsed_options)
    results = await execute_runs(parsed_options, catalog or Catalog.installed(), progress=progress)
    for result in results:
        if result.error:
            if parsed_options.many:
                result.error.add_note(f"in the run of {result.title}")
            raise result.error
    runs = [Run(result.run_directory) for result in results if result.run_directory]
    if compare_options:
        gate = compare_runs(runs, compare_options, catalog).comparison.gate
        if gate and not gate.passed:
            raise RunStopped("\n".join(format_gate(gate)))
    return runs if parsed_options.many else runs[0]


async def estimate_async(
    *selectors: str | PathLike[str], progress: bool = False, catalog: Catalog | None = None, **options: Any
) -> Any:
    """Return the `Estimate` of what `run` would use, or a list for several policies.

    It takes the arguments of `run`, calls no model and needs no API key. `estimate` blocks, and `estimate_async` is its
    coroutine form.

    Raises:
        SetupError: An option is invalid, or a panel has no reference player.
    """
    parsed_options = parse_run_options(selectors, options)
    estimates: list[Estimate] = await estimate_runs(parsed_options, catalog or Catalog.installed(), progress=progress)
    return estimates if parsed_options.many else estimates[0]


run = make_blocking(run_async)
estimate = make_blocking(estimate_async)
