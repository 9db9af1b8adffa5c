import json
from pathlib import Path

import click

from panelbench.cli.shared.catalog import load_catalog
from panelbench.cli.shared.printing import print_findings


@click.command()
@click.argument("run_directory", metavar="DIR", type=Path)
@click.option(
    "--upstream",
    multiple=True,
    metavar="DIR",
    help="Play with the authors' own code, from your checkout of it. Give one for each benchmark.",
)
@click.option("--upstream-python", metavar="PATH", help="The interpreter for --upstream. By default, uv sets one up.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def command(run_directory: Path, upstream: tuple[str, ...], upstream_python: str | None, as_json: bool) -> None:
    """Replay a run's episodes, and check its stored requests and scores."""
    from panelbench.api.checks import verify
    from panelbench.running.progress import print_download_notice

    verification = verify(
        run_directory,
        upstream=upstream,
        upstream_python=upstream_python,
        catalog=load_catalog(),
        announce=print_download_notice,
    )
    if as_json:
        click.echo(json.dumps(verification.as_json(), indent=2))
    else:
        driver = " with the authors' own code" if upstream else ""
        click.echo(
            f"Replayed{driver}: {verification.games:,} episodes, {verification.calls:,} calls. "
            f"Panel and summary scores recomputed: {verification.aggregates:,}."
        )
        print_findings([f"MISMATCH {mismatch}" for mismatch in verification.mismatches])
        click.echo(
            "Verified: no mismatches."
            if verification.passed
            else f"\nNot verified. Mismatches: {len(verification.mismatches):,}."
        )
        if verification.unscored:
            click.echo(f"The run is incomplete. Unscored episodes: {verification.unscored:,}.")
    if verification.unscored or not verification.passed:
        raise click.exceptions.Exit(1)
