"""One-case panels of the installed benchmarks, for tests in which a whole panel would be too slow."""

from collections.abc import Callable
from types import SimpleNamespace

from attrs import evolve

from panelbench import Case, Catalog, Panel, hookimpl, list_panels


def build_sample_catalog(*selectors: str, change: Callable[[Case], Case] = lambda case: case) -> Catalog:
    """Return a catalog with, per selector, a panel `sample/…` that holds only its first case, after `change`."""
    installed = Catalog.installed()

    def build_sample_panel(selector: str) -> Panel:
        panel = installed.panels[list_panels(selector, catalog=installed)[0]["id"]]
        return evolve(panel, id=f"sample/{panel.id}", size=1, load=lambda read: [change(panel.load(read)[0])])

    plugin = SimpleNamespace(
        panelbench_panels=hookimpl(lambda: map(build_sample_panel, selectors)),
        panelbench_scorers=hookimpl(lambda: installed.scorers.values()),
    )
    return Catalog().register(plugin, "sample")
