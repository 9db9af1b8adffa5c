from pathlib import Path

import click

from panelbench.cli.shared.catalog import load_catalog
from panelbench.terminal import escape_controls


@click.command()
@click.argument("run_directories", metavar="DIR...", nargs=-1, required=True, type=Path)
@click.option(
    "-o", "--out", metavar="SITE", type=Path, help="The output directory. By default, `site` in the first DIR."
)
@click.option("--open", "open_browser", is_flag=True, help="Open the site in a browser.")
def command(run_directories: tuple[Path, ...], out: Path | None, open_browser: bool) -> None:
    """Write a site of scores, games and replays, and print its path.

    It opens from disk, with no server, and can be published as it is.
    """
    from panelbench.viewer.site import view

    index_path = view(*run_directories, out=out, catalog=load_catalog())
    click.echo(escape_controls(str(index_path)))
    if open_browser:
        import webbrowser

        webbrowser.open(index_path.resolve().as_uri())
