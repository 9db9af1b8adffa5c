"""Memory and disk for long replies with longer reasoning."""

from collections.abc import Iterator

import panelbench
from benchmarks.context import OFFICIAL_SELECTORS, BenchmarkContext, ResultRow, build_run_command
from benchmarks.measurement import PANELBENCH_COMMAND, measure_command, measure_directory_megabytes
from panelbench_core.store.schema import compress_replay
from tools.serving import start_fake_provider


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    working_directory = context.make_directory()
    with start_fake_provider("--reply-bytes", 2_000, "--reasoning-bytes", 20_000) as server:
        cost = measure_command(build_run_command(server.url, *OFFICIAL_SELECTORS), working_directory)
        name = f"614 panels, {server.fetch_stats()['answered']:,} replies of 2 kB with 20 kB of reasoning"
    yield ResultRow(name, f"{cost.megabytes:.0f} MB, {cost.cpu:.0f} s of CPU", "200 MB or less", cost.megabytes <= 200)

    run_megabytes = measure_directory_megabytes(working_directory / "run")
    text_megabytes = (
        sum(
            len(compress_replay(_join_reply_texts(replay).encode()))
            for replay in panelbench.load(working_directory / "run").replays()
        )
        / 1e6
    )
    value = f"{run_megabytes:.0f} MB: {run_megabytes / text_megabytes:.2f} x its texts, each compressed once"
    yield ResultRow("Disk, that run", value, "1.2 x or less", run_megabytes <= 1.2 * text_megabytes)

    cost = measure_command([*PANELBENCH_COMMAND, "view", "run", "--out", "site"], working_directory)
    site_megabytes = measure_directory_megabytes(working_directory / "site")
    value = (
        f"{site_megabytes:.0f} MB: {site_megabytes / run_megabytes:.2f} x the run. "
        f"`view`: {cost.megabytes:.0f} MB, {cost.cpu:.0f} s of CPU"
    )
    yield ResultRow("Disk, its site", value, "1.5 x or less", site_megabytes <= 1.5 * run_megabytes)


def _join_reply_texts(replay: panelbench.Replay) -> str:
    return "".join(f"{call.reply.reasoning}{call.reply.content}" for call in replay.calls if call.reply)
