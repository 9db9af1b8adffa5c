import click

from panelbench.cli.shared.catalog import load_catalog
from panelbench.terminal import escape_controls


@click.command()
@click.argument("selectors", nargs=-1, metavar="[SELECTOR]...")
def command(selectors: tuple[str, ...]) -> None:
    """Download the panels' pinned sources, and check their hashes."""
    from panelbench.api.listing import fetch
    from panelbench.running.progress import print_download_notice

    paths = fetch(*selectors, catalog=load_catalog(), announce=print_download_notice)
    for source, path in paths.items():
        click.echo(escape_controls(f"ok  {path}  ({source.credit}; licence: {source.licence})"))
    if not paths:
        click.echo("No selected panel needs any data.")
