"""CPU time compared with other harnesses, against a provider with no latency."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import peer_barterbench, peer_clem
from benchmarks.context import BenchmarkContext, ResultRow, build_run_command, make_workload
from benchmarks.cpu import EPISODE_COUNT
from benchmarks.measurement import Cost
from tools.serving import start_fake_provider


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    with start_fake_provider() as server:
        (panelbench_cost,) = context.measure_interleaved(make_workload(build_run_command(server.url, "dealnodeal")))
        script_path = Path(__file__).with_name("peer_inspect.py")
        inspect_workload = (
            make_workload([context.inspect, script_path, server.url, EPISODE_COUNT, 64]) if context.inspect else None
        )
        yield _compare_with_peer(
            "Inspect AI", "--inspect", "Deal-or-No-Deal", panelbench_cost, inspect_workload, context
        )

    with start_fake_provider(*context.get_trace_options("clembench")) as server:
        (panelbench_cost,) = context.measure_interleaved(make_workload(build_run_command(server.url, "clembench")))
        clem_workload = None
        if context.clem and context.upstream:
            clem_workload = partial(peer_clem.measure_single_panels, context.clem, context.upstream, server.url)
        yield _compare_with_peer(
            "clemcore", "--clem and --upstream", "clembench", panelbench_cost, clem_workload, context, 15
        )

    with start_fake_provider(*context.get_trace_options("barterbench")) as server:
        (panelbench_cost,) = context.measure_interleaved(
            make_workload(build_run_command(server.url, "barterbench/spice-wars"))
        )
        eval_workload = None
        if context.upstream:
            eval_workload = partial(peer_barterbench.measure_upstream, context.upstream / "barterbench", server.url)
        yield _compare_with_peer("eval.py", "--upstream", "Spice Wars", panelbench_cost, eval_workload, context, 8)


def _compare_with_peer(
    peer_name: str,
    required_options: str,
    workload_name: str,
    panelbench_cost: Cost,
    peer_workload: Callable[[Path], Cost] | None,
    context: BenchmarkContext,
    min_ratio: int = 0,
) -> ResultRow:
    label, target = f"CPU, {workload_name}, compared with {peer_name}", f"{min_ratio} x less" if min_ratio else ""
    if peer_workload is None:
        return ResultRow(label, f"{panelbench_cost.cpu:.2f} s; to measure the peer, pass {required_options}", target)
    peer_cost = peer_workload(context.make_directory())
    ratio = peer_cost.cpu / panelbench_cost.cpu
    value = (
        f"{ratio:.1f} x less: {panelbench_cost.cpu:.2f} s, {panelbench_cost.megabytes:.0f} MB "
        f"against {peer_cost.cpu:.1f} s, {peer_cost.megabytes:.0f} MB"
    )
    return ResultRow(label, value, target, ratio >= min_ratio if min_ratio else None)
