"""Lists installed panels and plugins, and downloads their data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from panelbench_core.catalog import Catalog, Plugin
from panelbench_core.errors import SetupError
from panelbench_core.spec.case import Source
from panelbench_registry.digests import build_declaration, compute_digest, find_missing_requirement, needs_partner
from panelbench_registry.fleet import get_benchmark_name, load_frozen_panels
from panelbench_registry.selectors import find_refusal_reason, select, select_ids


def list_panels(*selectors: str, catalog: Catalog | None = None) -> list[dict[str, Any]]:
    """Return a dict for each official or installed panel, as `panelbench list --json` prints it. Reads no data.

    `status` is "ready", "not installed", "unavailable", "refused" or "broken". `problem` explains the last three.

    Args:
        selectors: The panels to list. The default is all.
        catalog: The plugins to use. The default is the installed ones.

    Raises:
        SetupError: A selector matches no panel.
    """
    catalog = catalog or Catalog.installed()
    installed_benchmarks = set(map(get_benchmark_name, catalog.panels))
    panel_ids = select_ids(catalog, selectors, {**load_frozen_panels(), **catalog.panels})
    return [
        _describe_panel(catalog, panel_id, is_installed=get_benchmark_name(panel_id) in installed_benchmarks)
        for panel_id in panel_ids
    ]


def _describe_panel(catalog: Catalog, panel_id: str, *, is_installed: bool) -> dict[str, Any]:
    frozen_entry = load_frozen_panels().get(panel_id)
    try:
        problem = find_refusal_reason(catalog, panel_id) if is_installed else None
        status = "refused" if problem else "ready" if is_installed else "not installed"
        if status == "ready" and (problem := find_missing_requirement(catalog.panels[panel_id])):
            status = "unavailable"
        panel_declaration = (
            frozen_entry["declaration"]
            if frozen_entry
            else build_declaration(panel := catalog.panels[panel_id], catalog.scorer(panel))
        )
        declared_fields = {
            "games": panel_declaration["games"]["count"],
            "digest": frozen_entry["digest"] if frozen_entry else compute_digest(panel_declaration),
            "metric": panel_declaration["scorer"]["primary"],
            "partner": needs_partner(panel_declaration),
        }
    except SetupError as error:
        status, problem = "broken", str(error)
        declared_fields = dict.fromkeys(["games", "digest", "metric", "partner"])
    flags = {
        "official": frozen_entry is not None,
        "practice": panel_id.startswith("practice/"),
        "train": panel_id.startswith("train/"),
    }
    return {"id": panel_id, **declared_fields, **flags, "status": status, "problem": problem}


def list_plugins() -> list[Plugin]:
    """Return the installed plugins. A plugin that failed to load has the reason in its `error`."""
    return Catalog.installed().plugins


def fetch(
    *selectors: str, catalog: Catalog | None = None, announce: Callable[[Source], None] | None = None
) -> dict[Source, Path]:
    """Download the panels' missing data sources, check the hashes of all, and return the local path of each.

    Args:
        selectors: The panels whose data to fetch. The default is all.
        catalog: The plugins to use. The default is the installed ones.
        announce: Called with each data source before it is downloaded.

    Raises:
        SetupError: A selector matches no panel, a download fails, or a hash does not match.
    """
    from panelbench_registry.sources import Sources

    sources = Sources(announce, repair=True)
    panels = select(catalog or Catalog.installed(), selectors)
    paths = {source: sources.get_path(source) for panel in panels for source in panel.sources}
    for source in paths:
        sources.read(source)
    return paths
