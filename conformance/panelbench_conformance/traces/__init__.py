"""Compares a plugin's episodes with traces: episodes recorded from the benchmark's upstream code."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import asdict

from panelbench_conformance.differences import describe_outcome, get_outcome, iter_differences, iter_field_differences
from panelbench_conformance.recorded_replies import create_replay_journal, hash_request
from panelbench_conformance.report import CheckResult, Conformance
from panelbench_conformance.traces.files import TraceRecord, read_traces
from panelbench_core.catalog import Catalog
from panelbench_core.errors import GameFailed, SetupError, to_failure
from panelbench_core.game.play import GameResult, play_game
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.scorer import Score, Scorer
from panelbench_core.spec.seat import Reply, Request, Settings, ToolCall
from panelbench_registry.digests import load_cases
from panelbench_registry.selectors import select
from panelbench_registry.sources import Sources


async def play_traced(panel: Panel, scorer: Scorer, case: Case, seed: int, traced_game: TraceRecord) -> GameResult:
    """Play `case` with the replies of `traced_game`. A request that the trace lacks fails the episode."""

    def fail_unknown_request(request: Request) -> Reply:
        raise GameFailed("transport", f"the trace has no such request to {request.seat}")

    replies = [(call["seat"], _get_request_hash(call), _parse_reply(call["reply"])) for call in traced_game["calls"]]
    return await play_game(panel, scorer, case, seed, create_replay_journal(replies, fail_unknown_request))


async def check_traces(
    catalog: Catalog, selectors: Sequence[str], paths: Sequence[Path], sources: Sources
) -> Conformance:
    """Return a result for each line of the trace files `paths` whose panel matches `selectors`.

    Raises `SetupError` if a file is malformed or no line is selected.
    """
    selected_ids = {panel.id for panel in select(catalog, selectors)} if selectors else None
    results = [
        await _check_line(catalog, sources, path, line)
        for path in paths
        for line in read_traces(path)
        if selected_ids is None or line["panel"] in selected_ids
    ]
    if not results:
        raise SetupError(f"no game of a selected panel is in {', '.join(map(str, paths))}")
    return Conformance(tuple(results))


async def _check_line(catalog: Catalog, sources: Sources, path: Path, line: TraceRecord) -> CheckResult:
    panel = _get_panel(catalog, line["panel"], path)
    difference = await _find_line_difference(panel, catalog.scorer(panel), load_cases(panel, sources.read), line)
    success_detail = f"seed {line['seed']}: games as in {path.name}: {len(line['games'])}"
    return CheckResult(panel.id, "traces", not difference, difference or success_detail)


def _get_panel(catalog: Catalog, panel_id: str, path: Path) -> Panel:
    try:
        panel = catalog.panels.get(panel_id) or select(catalog, [panel_id])[0]
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from error
    if panel.id != panel_id:
        raise SetupError(f"{path}: {panel_id!r} is not a panel's exact id, such as {panel.id}")
    return panel


async def _find_line_difference(panel: Panel, scorer: Scorer, cases: Sequence[Case], line: TraceRecord) -> str | None:
    seed, scores = line["seed"], []
    if len(cases) != len(line["games"]):
        return f"seed {seed}: the panel has {len(cases)} games, but the trace has {len(line['games'])}"
    for index, (case, traced_game) in enumerate(zip(cases, line["games"], strict=True)):
        result = await play_traced(panel, scorer, case, seed, traced_game)
        if difference := _find_first_difference(
            iter_game_differences(scorer, result, traced_game), _iter_settings_differences(panel.settings, traced_game)
        ):
            return f"seed {seed}, game {index}: {difference}"
        if result.metrics is not None:
            scores.append(build_score(result, index))
    if (
        "native" in line
        and len(scores) == panel.size
        and (difference := _find_first_difference(_iter_panel_metric_differences(scorer, scores, line)))
    ):
        return f"seed {seed}: {difference}"
    return None


def _find_first_difference(*iterators: Iterator[str]) -> str | None:
    try:
        return next((difference for iterator in iterators for difference in iterator), None)
    except Exception as error:
        return f"the plugin raised {to_failure(error).message}"


def _iter_panel_metric_differences(scorer: Scorer, scores: Sequence[Score], line: TraceRecord) -> Iterator[str]:
    yield from iter_field_differences("native", scorer.compute_panel_metrics(scores), line["native"])


def _iter_settings_differences(settings: Settings, traced_game: TraceRecord) -> Iterator[str]:
    actual = asdict(settings)
    for call_index, call in enumerate(traced_game["calls"]):
        expected = {name: value for name, value in call.get("request", {}).items() if name in actual}
        yield from iter_field_differences(f"call {call_index}: settings", actual, expected)


def build_score(result: GameResult, index: int) -> Score:
    """Return the scored `result` as the `Score` of the case at `index`."""
    assert result.primary is not None
    assert result.metrics is not None
    replay = result.replay
    return Score(replay.panel, index, replay.case.component, result.primary, result.metrics, lambda: replay.events)


def iter_game_differences(scorer: Scorer, result: GameResult, traced_game: TraceRecord) -> Iterator[str]:
    """Yield each difference in requests, outcome or metrics between `result` and `traced_game`."""
    replay = result.replay
    for call_index, (call, traced_call) in enumerate(zip(replay.used_calls, traced_game["calls"], strict=False)):
        if call.seat != traced_call["seat"]:
            yield f"call {call_index} went to {call.seat}, but in the trace it went to {traced_call['seat']}"
        if traced_call.get("model", call.role) != call.role:
            yield f"call {call_index} went to the {call.role}, but in the trace it went to the {traced_call['model']}"
        if "request" in traced_call:
            traced_messages = [
                {"role": message["role"], "content": message["content"]}
                for message in traced_call["request"]["messages"]
            ]
            yield from iter_differences(f"call {call_index}: messages", call.messages, traced_messages)
            yield from iter_differences(
                f"call {call_index}: tools", call.tools, traced_call["request"].get("tools", [])
            )
        if "request_sha256" in traced_call and hash_request(call.messages) != _get_request_hash(traced_call):
            yield f"the request of call {call_index} to {call.seat} differs from the one in the trace"
    if get_outcome(replay) != traced_game["outcome"]:
        yield f"the outcome is {describe_outcome(replay)}, but in the trace it is {traced_game['outcome']}"
    # Where upstream raises, a driver may stop as soon as that is certain.
    call_count, traced_call_count = len(replay.used_calls), len(traced_game["calls"])
    if call_count > traced_call_count or (call_count < traced_call_count and replay.failure is None):
        yield f"{call_count} calls were made, but the trace has {traced_call_count}"
    if result.metrics is not None:
        yield from iter_differences("primary", result.primary, traced_game.get("primary"))
        native = scorer.native(replay, result.metrics) if scorer.native else result.metrics
        yield from iter_field_differences("native", native, traced_game.get("native", {}))


def _get_request_hash(call: TraceRecord) -> str | None:
    return call["request_sha256"].lower() if "request_sha256" in call else None


def _parse_reply(message: TraceRecord) -> Reply:
    calls = [(call["function"], call.get("id", "")) for call in message.get("tool_calls") or ()]
    tool_calls = tuple(ToolCall(function["name"], function["arguments"], call_id) for function, call_id in calls)
    return Reply(message.get("content"), tool_calls, message.get("reasoning"))
