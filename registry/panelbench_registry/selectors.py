"""Selects panels. A selector is a panel id, a prefix of complete path segments, or a glob."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.spec.family import Family
from panelbench_core.spec.panel import Panel
from panelbench_registry.digests import build_declaration, compute_digest, find_missing_requirement
from panelbench_registry.fleet import (
    OFFICIAL_BENCHMARKS,
    get_benchmark_name,
    list_frozen_benchmarks,
    load_frozen_panels,
)
from panelbench_registry.install import build_plugin_install_command

EXCLUDE_UNAVAILABLE = "!unavailable"
"""The selector that removes panels with a missing requirement from the selection."""


def match_selector(selector: str, ids: Iterable[str]) -> list[str]:
    """Return the `ids` that `selector` matches, ignoring case."""
    if not isinstance(selector, str):
        raise SetupError(f"a selector must be a string, not {selector!r}: pass each selector as a separate argument")
    pattern = selector.strip().strip("/").lower()
    if any(wildcard in pattern for wildcard in "*?["):
        return [panel_id for panel_id in ids if fnmatchcase(f"{panel_id.lower()}/", f"{pattern}/*")]
    return [panel_id for panel_id in ids if f"{panel_id.lower()}/".startswith(f"{pattern}/")]


def select(catalog: Catalog, selectors: Sequence[str]) -> list[Panel]:
    """Return the installed panels that match any of `selectors`, or all if there are none.

    Raises `SetupError` if a selector matches nothing, or if a selected panel is refused.
    """
    selected = select_ids(catalog, selectors, list_panel_ids(catalog))
    for panel_id in selected:
        if reason := find_refusal_reason(catalog, panel_id):
            raise SetupError(
                f"{panel_id} is refused: {reason}. Install the plugin that was released with this panelbench."
            )
    return [catalog.panels[panel_id] for panel_id in selected]


def check_availability(panels: Sequence[Panel]) -> None:
    """Raise `SetupError` if any of `panels` lacks a requirement. The message says how to select only the others."""
    problems = [
        f"{panel.id} is unavailable: {problem}" for panel in panels if (problem := find_missing_requirement(panel))
    ]
    if not problems:
        return
    advice = (
        f"\nOf the {len(panels)} selected panels, {len(panels) - len(problems)} can be played. "
        f"To play only those, add the selector '{EXCLUDE_UNAVAILABLE}'."
    )
    raise SetupError(problems[0] + (advice if len(problems) < len(panels) else ""))


def generate_families(panels: Sequence[Panel], seed: int, games: int | None) -> list[Panel]:
    """Return `panels`, with each family set to generate `games` cases from `seed`."""
    if games is not None and not any(isinstance(panel, Family) for panel in panels):
        raise SetupError("--games is for train/ families, and none is selected. To play fewer games, use --sample.")
    return [panel.with_seed_and_size(seed, games) for panel in panels]


def list_panel_ids(catalog: Catalog) -> list[str]:
    """Return the ids of the installed panels, and of any official panel that its installed plugin lacks."""
    installed_benchmarks = set(map(get_benchmark_name, catalog.panels))
    return list(
        {
            **catalog.panels,
            **{
                panel_id: None
                for panel_id in load_frozen_panels()
                if get_benchmark_name(panel_id) in installed_benchmarks
            },
        }
    )


def select_ids(catalog: Catalog, selectors: Sequence[str], ids: Collection[str]) -> list[str]:
    """Return the `ids` that match any of `selectors`, or all if there are none. Raise if a selector has no match."""
    patterns = [selector for selector in selectors if selector != EXCLUDE_UNAVAILABLE]
    selected = set() if patterns else set(ids)
    for selector in patterns:
        matches = match_selector(selector, ids)
        if not matches:
            raise SetupError(_explain_no_match(catalog, selector))
        selected.update(matches)
    if EXCLUDE_UNAVAILABLE in selectors:
        panels = [catalog.panels[panel_id] for panel_id in selected if panel_id in catalog.panels]
        selected -= {panel.id for panel in panels if find_missing_requirement(panel)}
        if not selected:
            raise SetupError(f"no panel remains after '{EXCLUDE_UNAVAILABLE}'. `panelbench list` shows the cause.")
    return [panel_id for panel_id in ids if panel_id in selected]


def find_refusal_reason(catalog: Catalog, panel_id: str) -> str | None:
    """Return why the panel may not be played under `panel_id`, or None if it may. This reads no sources."""
    frozen_entry, panel = load_frozen_panels().get(panel_id), catalog.panels.get(panel_id)
    if panel is None:
        return "its plugin does not offer it"
    if panel_id.startswith("train/") and not isinstance(panel, Family):
        return "only a Family has an id under train/"
    if frozen_entry is None:
        return (
            "it has an official name prefix, but is not one of that benchmark's official panels"
            if get_benchmark_name(panel_id) in list_frozen_benchmarks()
            else None
        )
    declared = build_declaration(panel, catalog.scorer(panel))
    if compute_digest(declared) != frozen_entry["digest"]:
        from panelbench_core.store.records import list_changed_fields  # Importing the store would slow `list` down.

        changed_fields = list_changed_fields(frozen_entry["declaration"], declared)
        return f"it differs from the frozen panel in {', '.join(changed_fields) or 'its digest'}"
    return None


def _explain_missing_plugin(catalog: Catalog, benchmark: str) -> str | None:
    """Return the load error or install command of the plugin `benchmark`, or None if neither applies."""
    plugin = next((plugin for plugin in catalog.plugins if plugin.name == benchmark), None)
    if plugin and plugin.error:
        return f"the plugin {benchmark} failed to load: {plugin.error}"
    if plugin is None and benchmark in OFFICIAL_BENCHMARKS:
        command = build_plugin_install_command(benchmark)
        return f"the plugin panelbench-{benchmark} is not installed. Install it with:\n  {command}"
    return None


def format_install_advice() -> str:
    commands = "".join(f"\n  {build_plugin_install_command(name)}" for name in OFFICIAL_BENCHMARKS)
    return f"No benchmark is installed. Add one with any of:{commands}"


def _explain_no_match(catalog: Catalog, selector: str) -> str:
    benchmark_selector = selector.strip().strip("/").lower().removeprefix("practice/").removeprefix("train/")
    for benchmark in dict.fromkeys(
        map(get_benchmark_name, [benchmark_selector, *match_selector(selector, load_frozen_panels())])
    ):
        if reason := _explain_missing_plugin(catalog, benchmark):
            return f"no installed panel matches {selector}: {reason}"
    if not catalog.panels:
        return f"no panel matches {selector}. {format_install_advice()}"
    split_ids = [panel_id.split("/") for panel_id in catalog.panels]
    prefixes = {"/".join(segments[:length]) for segments in split_ids for length in range(1, len(segments) + 1)}
    suggestions = get_close_matches(selector.lower(), prefixes | set(OFFICIAL_BENCHMARKS), n=1, cutoff=0.5)
    advice = f"Did you mean {suggestions[0]}?" if suggestions else "`panelbench list` shows the installed panels."
    return f"no panel matches {selector}. {advice}"
