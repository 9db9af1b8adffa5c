"""Runs the panels with their reference players through the real runner, and checks the stored run."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from attrs import evolve

from panelbench_conformance.checks.batches import BatchResult, compute_fingerprint
from panelbench_conformance.checks.panel_under_test import (
    describe_game,
    limit_calls,
    require_same_result,
    require_scored,
)
from panelbench_conformance.checks.processes import SubprocessCrashed, start_subprocess
from panelbench_conformance.report import ConformanceError
from panelbench_conformance.verify.runs import Verifier
from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.game.play import GameResult
from panelbench_core.run.plan import Plan, PlannedPanel
from panelbench_core.run.runner import open_run
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.policy import Policy
from panelbench_core.spec.seat import Reply, Request, Seat, to_reply
from panelbench_core.store.reader import Store
from panelbench_core.store.records import GameRecord, Identity, PolicyRecord
from panelbench_registry.digests import build_panel_record
from panelbench_registry.sources import Sources

NOT_IMPORTABLE = "the panel's plugin cannot be imported. Install it, or register it as a module."
MAX_JITTER_YIELDS = 3


class _JitteredReference(Policy):
    """The reference player with random delays, so that concurrent calls complete out of order."""

    name = "reference"
    kind = "reference"

    def __init__(self) -> None:
        self._random = Random(0)

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        assert panel.game.reference is not None
        script = limit_calls(panel.game.reference)

        async def seat(request: Request) -> Reply:
            for _ in range(self._random.randint(0, MAX_JITTER_YIELDS)):
                await asyncio.sleep(0)
            return to_reply(script(request))

        return seat


class ReferenceRun:
    """The stored reference run, which a subprocess verifies in the background."""

    def __init__(self, store: Store, wait_for_errors: Callable[[], dict[str, str]]) -> None:
        self.store = store
        self._wait_for_errors = wait_for_errors
        self._summaries = [(record, store.read_aggregates("summary").get(record.id)) for record in store.summaries]

    def matches_fingerprint(self, batch_result: BatchResult, rows: Sequence[GameRecord]) -> bool:
        """Return whether the stored episodes `rows` equal those that the batch played in isolation."""
        return batch_result.fingerprint == compute_fingerprint(
            (self.store.read_replay_text(row.number), row.metrics) for row in rows
        )

    async def check_coverage(
        self, panel_id: str, rows: Sequence[GameRecord], isolated_results: Sequence[GameResult]
    ) -> str:
        """Check that each case was played once and scored. `isolated_results` is empty if the fingerprints match."""
        play_counts = Counter(row.case for row in rows if row.status != "pending")
        for row in rows:
            if play_counts[row.case] != 1:
                raise ConformanceError(f"game {row.case} was played {play_counts[row.case]} times in a run")
        for result in isolated_results:
            require_scored(result, "reference")
            if not result.replay.calls:
                raise ConformanceError(f"{describe_game(result)} was scored without asking any seat")
            if result.replay.case.id not in play_counts:
                raise ConformanceError(f"{describe_game(result)} was played 0 times in a run")
        for record, aggregate in self._summaries:
            if aggregate and aggregate.error and panel_id in record.panels:
                raise ConformanceError(f"the summary {record.id} has no value: {aggregate.error}")
        return f"games played once and scored: {play_counts.total()} of {len(rows)}"

    async def check_concurrency(self, rows: Sequence[GameRecord], isolated_results: Sequence[GameResult]) -> str:
        for row, result in zip(rows, isolated_results, strict=False):
            replay = self.store.read_replay(row.number)
            assert replay is not None
            require_same_result(
                result, GameResult(replay, row.metrics or None, row.primary), "played alone and not among others"
            )
        return f"games played alone and side by side: {len(rows)}"

    async def check_process(self, panel: Panel) -> str:
        if error_message := self._errors_by_panel.get(panel.id):
            raise ConformanceError(f"in another process, with another hash seed and date: {error_message}")
        return f"games verified in another process: {panel.size}"

    @cached_property
    def _errors_by_panel(self) -> Mapping[str, str]:
        try:
            return self._wait_for_errors()
        except SubprocessCrashed as error:
            return {panel.id: f"it crashed: {error}" for panel in self.store.identity.panels}


@asynccontextmanager
async def start_reference_run(
    catalog: Catalog, cases: Mapping[Panel, Sequence[Case]], seed: int
) -> AsyncIterator[ReferenceRun]:
    """Play `cases` into a temporary run, start verifying it in a subprocess, and yield it."""
    with TemporaryDirectory(prefix="panelbench-conformance-") as directory_name:
        run_directory = Path(directory_name)
        async with open_run(_build_plan(catalog, cases, seed), run_directory) as play:
            await play()
        with (
            start_subprocess(catalog, find_verification_errors, run_directory=directory_name) as wait_for_errors,
            Store.open_snapshot(run_directory) as store,
        ):
            yield ReferenceRun(store, wait_for_errors)


async def find_verification_errors(catalog: Catalog, run_directory: str) -> dict[str, str]:
    """Return the first mismatch of each panel that fails verification.

    Panels are verified in reverse order, to expose state that one panel leaves for the next.
    """
    with Store.open_snapshot(Path(run_directory)) as store:
        verifier, errors_by_panel = Verifier(catalog, store, Sources()), {}
        for record in reversed(store.identity.panels):
            try:
                problems = await verifier.verify_panel(record) if record.id in catalog.panels else [NOT_IMPORTABLE]
            except SetupError:
                problems = ["the panel's declaration or cases differ"]
            if problems:
                errors_by_panel[record.id] = str(problems[0]).removeprefix(f"{record.id}, ")
        return errors_by_panel


def _build_plan(catalog: Catalog, cases: Mapping[Panel, Sequence[Case]], seed: int) -> Plan:
    player, planned_panels, records = _JitteredReference(), {}, []
    policy_record = PolicyRecord(name=player.name, kind=player.kind)
    for panel, panel_cases in cases.items():
        scorer = catalog.scorer(panel)
        seats = {seat.name: player for seat in panel.roster}
        planned_panels[panel.id] = PlannedPanel(panel, scorer, panel_cases, seats)
        partners = {seat.name: policy_record for seat in panel.roster if seat.role == "partner"}
        records.append(evolve(build_panel_record(panel, scorer, panel_cases), partners=partners))
    identity = Identity(learner=policy_record, seed=seed, panels=tuple(records))
    summaries = [summary for summary in catalog.summaries.values() if planned_panels.keys() >= set(summary.panels)]
    return Plan(identity, planned_panels, summaries, {})
