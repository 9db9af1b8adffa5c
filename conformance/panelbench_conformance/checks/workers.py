"""Distributes batches among worker processes. Each process takes the next unclaimed batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import astuple, frozen

from panelbench_conformance.checks.batches import Batch, BatchResult, check_batch
from panelbench_conformance.checks.panel_under_test import PanelUnderTest
from panelbench_conformance.checks.processes import SubprocessCrashed, start_subprocess
from panelbench_conformance.report import CheckResult
from panelbench_core.catalog import Catalog
from panelbench_registry.digests import load_cases
from panelbench_registry.sources import Sources


@frozen
class BatchQueue:
    """A queue shared between processes. A process claims a batch by creating a file in `lock_directory`."""

    batches: Sequence[Batch]
    lock_directory: Path
    result_getters: Sequence[Callable[[], Any]] = ()

    def claim_batches(self) -> Iterator[Batch]:
        """Claim and yield batches, one at a time, until none is unclaimed."""
        for index, batch in enumerate(self.batches):
            try:
                (self.lock_directory / str(index)).touch(exist_ok=False)
            except FileExistsError:
                continue
            yield batch

    def collect_worker_results(self) -> dict[Batch, BatchResult]:
        """Wait for the workers and return their results. The batches of a worker that crashed are absent."""
        batch_results = {}
        for wait_for_result in self.result_getters:
            with suppress(SubprocessCrashed):
                for batch, rows, fingerprint in wait_for_result():
                    batch_results[Batch(*batch)] = BatchResult([CheckResult(*row) for row in rows], fingerprint)
        return batch_results


@contextmanager
def start_workers(
    catalog: Catalog, batches: Sequence[Batch], worker_count: int, sizes: Mapping[str, int], seed: int, thorough: bool
) -> Iterator[BatchQueue]:
    """Start `worker_count` processes that check `batches`, and yield their queue.

    `sizes` maps each panel id to its number of cases, which a worker needs to generate a family.
    """
    with ExitStack() as stack:
        lock_directory = stack.enter_context(TemporaryDirectory(prefix="panelbench-conformance-"))
        arguments = {
            "batches": batches,
            "lock_directory": lock_directory,
            "sizes": sizes,
            "seed": seed,
            "thorough": thorough,
        }
        waiters = [
            stack.enter_context(start_subprocess(catalog, _run_worker, **arguments)) for _ in range(worker_count)
        ]
        yield BatchQueue(batches, Path(lock_directory), waiters)


async def _run_worker(
    catalog: Catalog, batches: Sequence[Batch], lock_directory: str, sizes: Mapping[str, int], seed: int, thorough: bool
) -> list[object]:
    batch_results: list[object] = []
    sources = Sources()
    for panel_id, start, stop in BatchQueue(batches, Path(lock_directory)).claim_batches():
        if panel_id in catalog.panels:
            panel = catalog.panels[panel_id].with_seed_and_size(seed, sizes[panel_id])
            cases = load_cases(panel, sources.read)[start:stop]
            subject = await PanelUnderTest.create(panel, catalog.scorer(panel), cases, seed, thorough)
            results, fingerprint = await check_batch(subject)
            batch_results.append(((panel_id, start, stop), list(map(astuple, results)), fingerprint))
    return batch_results
