import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from panelbench.cli.shared.catalog import load_catalog
from panelbench.cli.shared.printing import print_columns
from panelbench.terminal import print_notice
from panelbench_core.catalog import Catalog

MAX_TERMINAL_ROWS = 20
MAX_GROUPS_PER_SUITE = 8
PanelEntry = Mapping[str, Any]


@click.command()
@click.argument("selectors", nargs=-1, metavar="[SELECTOR]...")
@click.option("--all", "show_all", is_flag=True, help="A row for each panel, also on a terminal.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def command(selectors: tuple[str, ...], show_all: bool, as_json: bool) -> None:
    """List panels. This needs no data."""
    from panelbench.api.listing import list_panels

    catalog = load_catalog()
    panels = list_panels(*selectors, catalog=catalog)
    if as_json:
        click.echo(json.dumps(panels, indent=2))
    elif show_all or len(panels) <= MAX_TERMINAL_ROWS or not sys.stdout.isatty():
        print_columns([("panel", "games", "metric", "digest", "status"), *map(_format_row, panels)])
    else:
        print_columns([("selector", "panels", "games", "metric", "status"), *_iter_group_rows(panels)])
        print_notice(f"\n{len(panels):,} panels. Add --all for a row each, with its digest.")
    for line in _iter_advice(catalog, panels):
        print_notice(line)


def _format_row(panel: PanelEntry) -> tuple[object, ...]:
    return panel["id"], panel["games"] or "", panel["metric"] or "", (panel["digest"] or "")[:12], panel["status"]


def _iter_group_rows(panels: Sequence[PanelEntry]) -> Iterator[tuple[object, ...]]:
    groups: defaultdict[tuple[str, str, str], list[PanelEntry]] = defaultdict(list)
    parents = {panel["id"]: panel["id"].rpartition("/")[0] or panel["id"] for panel in panels}
    group_counts = Counter(map(_get_suite, set(parents.values())))
    for panel in panels:
        suite = _get_suite(parent := parents[panel["id"]])
        selector = suite if group_counts[suite] > MAX_GROUPS_PER_SUITE and len(group_counts) > 1 else parent
        groups[selector, panel["metric"] or "", panel["status"]].append(panel)
    for (parent, metric, status), members in groups.items():
        name = parent if len(members) > 1 else members[0]["id"]
        yield name, len(members), sum(panel["games"] or 0 for panel in members), metric, status


def _get_suite(panel_id: str) -> str:
    """Return the first segment of `panel_id`, or the first two under `practice/` and `train/`."""
    segments = panel_id.split("/")
    return "/".join(segments[: 2 if segments[0] in ("practice", "train") else 1])


def _iter_advice(catalog: Catalog, panels: Sequence[PanelEntry]) -> Iterator[str]:
    from panelbench_registry.fleet import get_benchmark_name
    from panelbench_registry.install import build_plugin_install_command
    from panelbench_registry.selectors import format_install_advice

    for status in dict.fromkeys(panel["status"] for panel in panels if panel["problem"]):
        bad_panels = [panel for panel in panels if panel["status"] == status]
        first_panel = bad_panels[0]
        yield f"Warning: {len(bad_panels)} of these cannot be played. {first_panel['id']}: {first_panel['problem']}"
    if not any(plugin.panels or plugin.error for plugin in catalog.plugins):
        yield format_install_advice()
        return
    plugin_names = {plugin.name for plugin in catalog.plugins}
    for name in dict.fromkeys(
        get_benchmark_name(panel["id"]) for panel in panels if panel["status"] == "not installed"
    ):
        if name not in plugin_names:
            yield f"To add {name}: {build_plugin_install_command(name)}"
