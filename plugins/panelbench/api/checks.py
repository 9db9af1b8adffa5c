"""Checks plugins, verifies and rescores stored runs, and creates new plugins."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from panelbench.api.blocking import make_blocking
from panelbench.results.stored import Run
from panelbench.running.limits import check_limits
from panelbench.upstream.verification import open_verification_catalog
from panelbench_conformance.report import Conformance
from panelbench_conformance.verify.findings import Verification
from panelbench_conformance.verify.runs import Verifier
from panelbench_core.catalog import Catalog
from panelbench_core.paths import expand_user_path
from panelbench_core.spec.case import Source
from panelbench_core.spec.upstream import Checkouts, PythonPath
from panelbench_core.store.reader import Store
from panelbench_registry.sources import Sources

PathName = str | PathLike[str]


@make_blocking
async def conformance(
    *selectors: str,
    traces: PathName | Sequence[PathName] = (),
    thorough: bool = False,
    seed: int = 0,
    games: int | None = None,
    catalog: Catalog | None = None,
    announce: Callable[[Source], None] | None = None,
) -> Conformance:
    """Run the conformance checks, and return the result of each check on each panel. No model is called.

    Args:
        selectors: The panels to check. The default is all.
        traces: Trace files to compare with, instead of running the checks.
        thorough: Check every call of a panel instead of three, with ten times as many replies.
        seed: The seed of the games and the checks.
        games: The number of games to check of each family.
        catalog: The plugins to use. The default is the installed ones.
        announce: Called with each data source before it is downloaded.

    Raises:
        SetupError: A selector or an argument is invalid. A failed check is reported in the result instead.
    """
    from panelbench_conformance.checks.suite import check_panels
    from panelbench_conformance.traces import check_traces

    check_limits({"seed": seed, "games": games})
    catalog, sources = catalog or Catalog.installed(), Sources(announce)
    if paths := [traces] if isinstance(traces, str | PathLike) else traces:
        return await check_traces(catalog, selectors, [expand_user_path(path) for path in paths], sources)
    return await check_panels(catalog, selectors, sources, seed=seed, thorough=thorough, games=games)


@make_blocking
async def verify(
    folder: PathName,
    *,
    upstream: Checkouts = (),
    upstream_python: PythonPath = None,
    catalog: Catalog | None = None,
    announce: Callable[[Source], None] | None = None,
) -> Verification:
    """Replay a stored run, and return the mismatches in its requests, events, scores and aggregates.

    Args:
        folder: The run directory. It is not modified.
        upstream: Checkouts of the benchmarks' original code, to replay with instead of the plugins' drivers.
        upstream_python: The interpreter for `upstream`. By default, one is set up automatically.
        catalog: The plugins to use. The default is the installed ones.
        announce: Called with each data source before it is downloaded.

    Raises:
        SetupError: `folder` has no readable run, or one of its panels is not installed or has changed.
    """
    with (
        Store.open_snapshot(expand_user_path(folder)) as store,
        open_verification_catalog(catalog or Catalog.installed(), store.identity, upstream, upstream_python) as (
            driver_catalog,
            method,
        ),
    ):
        return await Verifier(driver_catalog, store, Sources(announce), method).verify_run()


@make_blocking
async def rescore(
    folder: PathName, out: PathName, *, catalog: Catalog | None = None, announce: Callable[[Source], None] | None = None
) -> Run:
    """Score a run's stored replies with the installed plugins, and return the new `Run`. No model is called.

    Args:
        folder: The directory of the stored run. It is not modified.
        out: The directory of the new run.
        catalog: The plugins to use. The default is the installed ones.
        announce: Called with each data source before it is downloaded.

    Raises:
        SetupError: `out` already holds a run, or a panel has changed in more than its scoring.
    """
    from panelbench.running.rescoring import rescore_run

    await rescore_run(
        expand_user_path(folder), expand_user_path(out), catalog or Catalog.installed(), Sources(announce)
    )
    return Run(expand_user_path(out))


def new(name: str, parent: PathName = ".") -> Path:
    """Write a working plugin called `name` into `parent`/panelbench-NAME, and return that directory.

    Raises:
        SetupError: `name` is invalid, or the directory already exists.
    """
    from panelbench_conformance.scaffold import write_plugin

    return write_plugin(name, expand_user_path(parent))
