from pathlib import Path

import click

from panelbench.cli.shared.catalog import load_catalog


@click.command()
@click.argument("run_directory", metavar="DIR", type=Path)
@click.option("--out", required=True, metavar="DIR", type=Path, help="The directory of the new run.")
def command(run_directory: Path, out: Path) -> None:
    """Score a run's stored replies with the installed plugins, into a new run. No model is called."""
    from panelbench.api.checks import rescore
    from panelbench.cli.report import print_report
    from panelbench.running.progress import print_download_notice

    print_report(rescore(run_directory, out, catalog=load_catalog(), announce=print_download_notice).folder)
