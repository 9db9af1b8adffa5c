"""Regenerates `fleet.json` from the installed plugins and their data: `python -m panelbench_registry.freeze`."""

import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.spec.case import Source
from panelbench_core.spec.panel import Panel
from panelbench_registry.digests import build_declaration, compute_digest, hash_cases, load_declared_cases
from panelbench_registry.fleet import FLEET_FILE, OFFICIAL_BENCHMARKS, get_benchmark_name
from panelbench_registry.sources import Sources

FORMAT_VERSION = 1


def render_fleet(catalog: Catalog, benchmarks: Collection[str] = OFFICIAL_BENCHMARKS) -> str:
    """Return the text of `fleet.json`, with one line per source and panel to keep diffs readable."""
    panels = [panel for benchmark in benchmarks for panel in _list_benchmark_panels(catalog, benchmark)]
    sources = Sources()
    source_entries = {
        source.path: _build_source_entry(source)
        for panel in panels
        for source in _iter_sources_recursively(panel.sources)
    }
    return (
        f'{{\n"$schema": "fleet.schema.json",\n"format": {FORMAT_VERSION},\n'
        f'"sources": [\n{_format_lines(source_entries[path] for path in sorted(source_entries))}\n],\n'
        f'"panels": [\n{_format_lines(_build_panel_entry(catalog, panel, sources) for panel in panels)}\n]\n}}\n'
    )


def _list_benchmark_panels(catalog: Catalog, benchmark: str) -> list[Panel]:
    panels = [panel for panel in catalog.panels.values() if get_benchmark_name(panel.id) == benchmark]
    if not panels:
        raise SetupError(f"the plugin {benchmark} is not installed, or failed to load: see `panelbench plugins`")
    return panels


def _build_panel_entry(catalog: Catalog, panel: Panel, sources: Sources) -> dict[str, Any]:
    declared, cases = build_declaration(panel, catalog.scorer(panel)), load_declared_cases(panel, sources.read)
    return {
        "declaration": declared,
        "digest": compute_digest(declared),
        "cases_hash": hash_cases(cases),
        "games": [
            {"id": case.id, "component": case.component, "sha256": case.sha256}
            | ({"correlation_key": case.correlation_key} if case.correlation_key else {})
            for case in cases
        ],
    }


def _iter_sources_recursively(sources: Iterable[Source]) -> Iterator[Source]:
    for source in sources:
        yield source
        yield from _iter_sources_recursively(source.derived_from)


def _build_source_entry(source: Source) -> dict[str, Any]:
    return {
        "path": source.path,
        "sha256": source.sha256,
        "url": source.url,
        "derived_from": [input_source.path for input_source in source.derived_from],
        "licence": source.licence,
        "credit": source.credit,
    }


def _format_lines(entries: Iterable[object]) -> str:
    return ",\n".join(json.dumps(entry, separators=(",", ":"), allow_nan=False) for entry in entries)


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the file is stale.")
@click.option("--file", "path", type=click.Path(dir_okay=False, path_type=Path), default=FLEET_FILE)
def main(check: bool, path: Path) -> None:
    """Freeze the official panels as their installed plugins declare them."""
    try:
        text = render_fleet(Catalog.installed())
    except SetupError as error:
        raise click.UsageError(str(error)) from error
    if path.exists() and path.read_text() == text:
        click.echo(f"{path} is up to date.")
    elif check:
        raise click.ClickException(f"{path} is stale. If the panels changed on purpose, run this without --check.")
    else:
        path.write_text(text, newline="\n")
        click.echo(f"Wrote {path}. Scores under a changed digest cannot be compared with earlier ones.")


if __name__ == "__main__":
    main()
