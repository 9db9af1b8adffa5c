"""Builds a catalog whose panels are played and scored by upstream code."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from inspect import isawaitable
from os import PathLike
from pkgutil import resolve_name
from typing import Any

from attrs import evolve

from panelbench.upstream.checkouts import find_checkout
from panelbench.upstream.interpreter import prepare_interpreter
from panelbench.upstream.process import Worker, decode_result, start_worker
from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.paths import expand_user_path
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.replay import Replay
from panelbench_core.spec.scorer import Metrics, Score
from panelbench_core.spec.table import Table
from panelbench_core.spec.upstream import SCORES_EVENT, Bridge, Checkouts, PythonPath, Upstream


@contextmanager
def open_upstream_catalog(
    catalog: Catalog, panels: Sequence[Panel], checkouts: Checkouts, python: PythonPath = None
) -> Iterator[Catalog]:
    """Yield a copy of `catalog` in which upstream code plays `panels`. Their ids and digests are unchanged."""
    if python is not None and not checkouts:
        raise SetupError("--upstream-python selects the interpreter for --upstream, so it requires that option")
    directories = list(map(expand_user_path, [checkouts] if isinstance(checkouts, str | PathLike) else checkouts))
    upstreams = {panel.id: _get_upstream(panel) for panel in panels}
    # Validate every checkout before the slow step of creating an environment.
    checkout_paths = {upstream: find_checkout(upstream, directories) for upstream in dict.fromkeys(upstreams.values())}
    result = evolve(catalog, panels={**catalog.panels}, scorers={**catalog.scorers}, summaries={**catalog.summaries})
    with ExitStack() as stack:
        workers = {
            upstream: stack.enter_context(start_worker(upstream, checkout, prepare_interpreter(upstream, python)))
            for upstream, checkout in checkout_paths.items()
        }
        for panel in panels:
            upstream, scorer = upstreams[panel.id], catalog.scorer(panel)
            bridge_class = resolve_name(upstream.bridge) if upstream.bridge else Bridge
            play = partial(_play_game, workers[upstream], bridge_class, panel)
            result.panels[panel.id] = evolve(panel, game=evolve(panel.game, play=play))
            aggregate = partial(
                _aggregate_games, partial(workers[upstream].call, "aggregate"), scorer.compute_panel_metrics
            )
            result.scorers[scorer.game] = evolve(
                scorer, score=_get_logged_metrics, aggregate=aggregate, aggregate_is_mean=scorer.is_mean, native=None
            )
        for summary in catalog.summaries.values():
            if summary.native and summary.panels[0] in upstreams:
                summarise = partial(workers[upstreams[summary.panels[0]]].call, "summarise", summary.id)
                compute = partial(_aggregate_games, summarise, summary.compute)
                result.summaries[summary.id] = evolve(summary, compute=compute)
        yield result


def _get_upstream(panel: Panel) -> Upstream:
    if panel.upstream is None:
        raise SetupError(f"{panel.id} has no upstream code that could play it")
    return panel.upstream


async def _play_game(
    worker: Worker, bridge_class: type[Bridge], panel: Panel, table: Table, case: Case, seed: int
) -> None:
    bridge, task_id = bridge_class(table, panel.id, case, seed), worker.create_task_id()
    message: object = ("play", (panel.id, panel.settings, case, seed))
    try:
        while True:
            kind, events, value = await asyncio.wrap_future(worker.send_request(task_id, message))
            for name, data in events:
                table.log(name, **json.loads(data))
            if kind != "call":
                break
            method, arguments = json.loads(value)
            result = getattr(bridge, method)(*arguments)
            message = (await result if isawaitable(result) else result,)
    except BaseException:
        worker.send(task_id, None)
        raise
    table.log(SCORES_EVENT, metrics=bridge.build_metrics(decode_result(kind, value)))


def _get_logged_metrics(replay: Replay) -> Metrics:
    metrics: Metrics = replay.logged(SCORES_EVENT)[0]["metrics"]
    return metrics


def _aggregate_games[T](
    call_adapter: Callable[..., Any], fallback: Callable[[Sequence[Score]], T], games: Sequence[Score]
) -> T:
    try:
        result: T = call_adapter([evolve(game, read_events=partial(tuple, game.read_events())) for game in games])
    except NotImplementedError:
        return fallback(games)
    return result
