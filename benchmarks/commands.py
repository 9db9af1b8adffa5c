"""The cost of every command and of its Python equivalent, on one panel and on all 614."""

import sys
from collections.abc import Iterator, Sequence

from benchmarks.browser import measure_page_loads
from benchmarks.context import (
    OFFICIAL_SELECTORS,
    PROJECT_ROOT,
    BenchmarkContext,
    ResultRow,
    build_run_command,
    make_workload,
)
from benchmarks.measurement import PANELBENCH_COMMAND, measure_command
from tools.serving import start_fake_provider

ONE_PANEL, ALL_PANELS = "1 panel", "614 panels"
SELECTORS_BY_SIZE = {ONE_PANEL: ("dealnodeal/role0/000",), ALL_PANELS: OFFICIAL_SELECTORS}
MAX_SECONDS = {"report": 1, "view": 5, "verify": 5, "conformance": 10}
MAX_MEGABYTES = {"run": 150}

READ_COMMANDS = {
    "report": ("report run", "load('run').report()"),
    "report --why": ("report run --why", "load('run').describe(why=True)"),
    "rescore": ("rescore run --out rescored", "rescore('run', 'rescored')"),
    "compare, with a gate": ("compare run rescored --fail-if-lower", "compare('run', 'rescored', fail_if_lower=True)"),
    "compare, as a table": ("compare run rescored --format latex", "compare('run', 'rescored', format='latex')"),
    "view": ("view run", "view('run')"),
    "verify": ("verify run", "verify('run')"),
    "export": ("export run -o games.jsonl", "load('run').export('games.jsonl')"),
    "export --rows calls, as CSV": ("export run --rows calls -o c.csv", "load('run').export('c.csv', rows='calls')"),
    "export --rows chat": ("export run --rows chat -o chat.jsonl", "load('run').export('chat.jsonl', rows='chat')"),
}
"""Commands that read the directory `run`, in execution order: label -> (CLI arguments, Python call)."""

Command = tuple[str, list[object], str | None]
"""(label, command line, equivalent Python call or None)."""


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    for arguments in (["--help"], ["list"], ["list", "--json"], ["plugins"]):
        (cost,) = context.measure_interleaved(make_workload([*PANELBENCH_COMMAND, *arguments]))
        yield ResultRow(" ".join(arguments), f"{cost.wall:.2f} s", "0.3 s or less", cost.wall <= 0.3)
    environment = {"PYTHONPATH": str(PROJECT_ROOT)}
    with start_fake_provider(*context.get_trace_options("barterbench", "clembench")) as server:
        for size, selectors in SELECTORS_BY_SIZE.items():
            cli_directory, python_directory = context.make_directory(), context.make_directory()
            for name, command, python_call in _iter_commands(server.url, selectors):
                cost, target, is_met = measure_command(command, cli_directory, environment), "", None
                value = str(cost)
                if python_call:
                    program = [sys.executable, "-c", f"import panelbench; panelbench.{python_call}"]
                    value += f"; from Python {measure_command(program, python_directory, environment)}"
                if size == ALL_PANELS and (limit := MAX_SECONDS.get(name)):
                    target, is_met = f"{limit} s or less", cost.wall <= limit
                if size == ALL_PANELS and (limit := MAX_MEGABYTES.get(name)):
                    target, is_met = f"{limit} MB or less", cost.megabytes <= limit
                yield ResultRow(f"{name}, {size}", value, target, is_met)
            yield from measure_page_loads(cli_directory / "run/site/index.html", size)


def _iter_commands(url: str, selectors: Sequence[str]) -> Iterator[Command]:
    def build_run_entry(name: str, out: str, policy: str = "openai/learner", **options: int) -> Command:
        flags = [argument for option, value in options.items() for argument in (f"--{option}", value)]
        keyword_arguments = {
            "policy": policy,
            "partner": "openai/partner",
            "base_url": url,
            "profile": "native",
            **options,
        }
        python_call = f"run(*{selectors!r}, **{keyword_arguments!r}, concurrency=64, out={out!r})"
        return name, [*build_run_command(url, *selectors, policies=[policy], out=out), *flags], python_call

    yield build_run_entry("run", "run")
    yield build_run_entry("run, with nothing left", "run")
    yield "run --dry-run", [*build_run_command(url, *selectors), "--dry-run"], None
    yield build_run_entry("run --sample 50", "sample", sample=50)
    yield build_run_entry("run --sample 50 --repeats 3", "repeats", sample=50, repeats=3)
    yield build_run_entry("run, with an agent", "agent", "python:benchmarks.policies:PassThroughAgent")
    models = ["openai/a", "openai/b", "openai/c"]
    cross_play = build_run_command(url, selectors[0], policies=models, partner="each", out="cross")
    arguments_source = f"policies={models}, partner='each', base_url={url!r}, concurrency=64, sample=200, out='cross'"
    yield (
        "cross-play of three, --sample 200",
        [*cross_play, "--sample", 200],
        f"run({selectors[0]!r}, {arguments_source})",
    )
    for name, (arguments, python_call) in READ_COMMANDS.items():
        yield name, [*PANELBENCH_COMMAND, *arguments.split()], python_call
    yield "fetch", [*PANELBENCH_COMMAND, "fetch", *selectors], None
    yield "conformance", [*PANELBENCH_COMMAND, "conformance", *selectors], None
