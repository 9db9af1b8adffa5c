"""Runs every check on every selected panel."""

import os
from collections import defaultdict
from collections.abc import Awaitable, Mapping, Sequence
from functools import partial
from itertools import groupby, islice

from attrs import evolve

from panelbench_conformance.checks.batches import Batch, check_batch, run_check, split_into_batches
from panelbench_conformance.checks.declarations import check_declarations
from panelbench_conformance.checks.panel_under_test import PanelUnderTest
from panelbench_conformance.checks.reference_run import start_reference_run
from panelbench_conformance.checks.workers import start_workers
from panelbench_conformance.report import CHECKS, NOT_RUN, CheckResult, Conformance
from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.gc_tuning import raise_gc_threshold
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_registry.digests import build_declaration, find_missing_requirement, hash_cases, load_cases
from panelbench_registry.selectors import format_install_advice, generate_families, list_panel_ids, select_ids
from panelbench_registry.sources import Sources

MAX_SINGLE_PROCESS_CALLS = 5_000
MAX_WORKERS = 3
_ResultIndex = defaultdict[tuple[str, str], list[CheckResult]]
"""The results of each batch, keyed by panel id and check name."""


async def check_panels(
    catalog: Catalog,
    selectors: Sequence[str],
    sources: Sources,
    *,
    seed: int = 0,
    thorough: bool = False,
    games: int | None = None,
) -> Conformance:
    """Run every check on the panels that match `selectors`, or on all panels, and return the results.

    `games` is the number of cases to generate for each family. With no selectors, a plugin that failed to load fails
    the report. Raises `SetupError` for a selector that matches nothing or a missing source.
    """
    panel_ids = select_ids(catalog, selectors, list_panel_ids(catalog))
    unloaded = {plugin.name: plugin.error for plugin in catalog.plugins if plugin.error and not selectors}
    if not (panel_ids or unloaded):
        raise SetupError(format_install_advice())
    panels = generate_families(
        [catalog.panels[panel_id] for panel_id in panel_ids if panel_id in catalog.panels], seed, games
    )
    catalog = evolve(catalog, panels=catalog.panels | {panel.id: panel for panel in panels})
    results: _ResultIndex = defaultdict(list)
    cases_by_panel = {}
    with raise_gc_threshold():
        for panel_id in panel_ids:
            if cases := await _load_and_check_declarations(catalog, panel_id, sources, results):
                cases_by_panel[catalog.panels[panel_id]] = cases
        if cases_by_panel:
            await _run_gameplay_checks(catalog, cases_by_panel, seed, thorough, results)
    return Conformance(
        tuple(_merge_batch_results(panel_id, check, results) for panel_id in panel_ids for check in CHECKS), unloaded
    )


def _add_results(results: _ResultIndex, *new_results: CheckResult) -> None:
    for result in new_results:
        results[result.panel, result.check].append(result)


def _merge_batch_results(panel_id: str, check: str, results: _ResultIndex) -> CheckResult:
    batch_results = results[panel_id, check] or [CheckResult(panel_id, check, False, NOT_RUN)]
    if len(batch_results) > 1 and all(result.passed for result in batch_results):
        return evolve(batch_results[0], detail=f"in one of {len(batch_results)} batches, {batch_results[0].detail}")
    return min(batch_results, key=lambda result: (result.passed, result.skipped))


async def _load_and_check_declarations(
    catalog: Catalog, panel_id: str, sources: Sources, results: _ResultIndex
) -> Sequence[Case]:
    """Add the result of `declarations` to `results`. Return the cases, or none if the panel cannot be played."""
    panel = catalog.panels.get(panel_id)
    if panel is None:
        _add_results(
            results, CheckResult(panel_id, "declarations", False, "its plugin does not offer this official panel")
        )
        return []
    if missing_requirement := find_missing_requirement(panel):
        _add_results(
            results, *(CheckResult(panel_id, check, False, missing_requirement, skipped=True) for check in CHECKS)
        )
        return []
    for source in panel.sources:
        sources.read(source)  # A missing source raises SetupError here, because it is not a plugin bug.
    cases: Sequence[Case] = []
    try:
        loaded_cases = load_cases(panel, sources.read)
        _ = build_declaration(panel, catalog.scorer(panel)), hash_cases(loaded_cases)  # Both must be JSON.
        cases = loaded_cases
    except SetupError as error:
        _add_results(results, CheckResult(panel_id, "coverage", False, str(error)))
    _add_results(results, await run_check(panel_id, "declarations", partial(check_declarations, catalog, panel, cases)))
    return cases if panel.game.reference else []


async def _run_gameplay_checks(
    catalog: Catalog, cases_by_panel: Mapping[Panel, Sequence[Case]], seed: int, thorough: bool, results: _ResultIndex
) -> None:
    batches = [batch for panel, cases in cases_by_panel.items() for batch in split_into_batches(panel, cases)]
    is_large = sum(len(cases) * cases[0].waits for cases in cases_by_panel.values()) > MAX_SINGLE_PROCESS_CALLS
    worker_count = max(1, min(MAX_WORKERS, (os.cpu_count() or 1) - 1)) if is_large else 0

    def create_subject(batch: Batch) -> Awaitable[PanelUnderTest]:
        panel = catalog.panels[batch.panel_id]
        cases = cases_by_panel[panel][batch.start : batch.stop]
        return PanelUnderTest.create(panel, catalog.scorer(panel), cases, seed, thorough)

    sizes = {panel.id: panel.size for panel in cases_by_panel}
    with start_workers(catalog, batches, worker_count, sizes, seed, thorough) as queue:
        async with start_reference_run(catalog, cases_by_panel, seed) as run:
            batch_results = {batch: await check_batch(await create_subject(batch)) for batch in queue.claim_batches()}
            batch_results |= queue.collect_worker_results()
            for panel_id, panel_batches in groupby(batches, lambda batch: batch.panel_id):
                stored_rows = run.store.iter_games(panel_id)
                for batch in panel_batches:
                    # A worker that crashed or could not load the plugin leaves no result; `process` reports that.
                    batch_result = batch_results.get(batch) or await check_batch(await create_subject(batch))
                    rows = list(islice(stored_rows, batch.stop - batch.start))
                    is_same = run.matches_fingerprint(batch_result, rows)
                    isolated_results = [] if is_same else (await create_subject(batch)).reference_results
                    for check_name, check in (
                        ("coverage", partial(run.check_coverage, panel_id, rows, isolated_results)),
                        ("concurrency", partial(run.check_concurrency, rows, isolated_results)),
                    ):
                        _add_results(results, await run_check(panel_id, check_name, check))
                    _add_results(results, *batch_result.results)
                check = partial(run.check_process, catalog.panels[panel_id])
                _add_results(results, await run_check(panel_id, "process", check))
