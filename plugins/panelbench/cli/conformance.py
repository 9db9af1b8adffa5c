import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from panelbench.cli.shared.catalog import load_catalog
from panelbench.cli.shared.parameters import INTEGER
from panelbench.cli.shared.printing import print_columns, print_findings
from panelbench.terminal import escape_controls

if TYPE_CHECKING:
    from panelbench_conformance.report import CheckResult, Conformance


@click.command()
@click.argument("selectors", nargs=-1, metavar="[SELECTOR]...")
@click.option("--traces", multiple=True, metavar="FILE", help="Compare with games recorded upstream, instead.")
@click.option("--thorough", is_flag=True, help="Check every call instead of three, with ten times the replies.")
@click.option("--seed", type=INTEGER, default=0, show_default=True, help="Seeds the games and the checks.")
@click.option("--games", type=INTEGER, metavar="N", help="Check N games of each train/ family.")
@click.option("--all", "show_all", is_flag=True, help="A row for each check of each panel.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def command(selectors: tuple[str, ...], show_all: bool, as_json: bool, **options: Any) -> None:
    """Check that plugins satisfy the plugin contract. No model is called."""
    from panelbench.api.checks import conformance
    from panelbench.running.progress import print_download_notice

    report = conformance(*selectors, **options, catalog=load_catalog(), announce=print_download_notice)
    if as_json:
        click.echo(json.dumps(report.as_json(), indent=2))
    else:
        _print_report(report, show_all=show_all)
    if not report.passed:
        raise click.exceptions.Exit(1)


def _print_report(report: Conformance, *, show_all: bool) -> None:
    from panelbench_conformance.report import NOT_RUN

    if show_all:
        rows = [(result.panel, result.check, _format_status(result), result.detail) for result in report.results]
        print_columns([("panel", "check", "result", "detail"), *rows])
    else:
        headings = {"ok": "passed", "FAILED": "failed"} | ({"not checked": "not checked"} if report.skipped else {})
        counts = Counter((result.check, _format_status(result)) for result in report.results)
        checks = dict.fromkeys(result.check for result in report.results)
        count_rows = [(check, *(counts[check, status] for status in headings)) for check in checks]
        print_columns([("check", *headings.values()), *count_rows])
        failures = [result for result in report.failures if result.detail != NOT_RUN]
        print_findings([f"FAILED {result.panel} {result.check}: {result.detail}" for result in failures])
    for name, error in report.unloaded.items():
        click.echo(escape_controls(f"FAILED the plugin {name} did not load: {error}"))
    panel_ids, failed_ids = ({result.panel for result in results} for results in (report.results, report.failures))
    click.echo(f"\nPanels that conform: {len(panel_ids) - len(failed_ids):,} of {len(panel_ids):,}.")
    for (check, reason), panel_count in Counter((result.check, result.detail) for result in report.skipped).items():
        click.echo(escape_controls(f"NOT CHECKED {check}, on {panel_count:,} of {len(panel_ids):,} panels: {reason}"))


def _format_status(result: CheckResult) -> str:
    return "not checked" if result.skipped else "ok" if result.passed else "FAILED"
