from types import SimpleNamespace

import pytest
from attrs import evolve

from panelbench import Catalog, hookimpl

PLUGIN_SOURCES = {
    "a_wrapper": """
@hookimpl(wrapper=True)
def panelbench_replays():
    results = yield
    return [[view for view in views if view.game != "hidden"] for views in results]
""",
    "b_broken_hook": """
@hookimpl(wrapper=True)
def panelbench_replays():
    yield
    raise ValueError("broken wrapper")
""",
    "c_broken_import": "raise SystemExit('broken import')",
    "d_views": """
@hookimpl
def panelbench_replays():
    return [ReplayView("hidden", list), ReplayView("visible", list)]
""",
}


def create_plugin(panel, panel_id, **hook_options):
    return SimpleNamespace(panelbench_panels=hookimpl(**hook_options)(lambda: [evolve(panel, id=panel_id)]))


def test_results_are_in_load_order_unless_a_hook_sets_its_order(build_catalog):
    catalog = build_catalog(None)
    panel = catalog.panels["toy/a"]

    catalog.register(create_plugin(panel, "last", trylast=True), "last")
    catalog.register(create_plugin(panel, "default"), "default")
    catalog.register(create_plugin(panel, "first", tryfirst=True), "first")

    assert list(catalog.panels) == ["first", "toy/a", "toy/b", "default", "last"]
    assert [plugin.panels for plugin in catalog.plugins[-4:]] == [
        ("toy/a", "toy/b"),
        ("last",),
        ("default",),
        ("first",),
    ]


def test_failed_registration_leaves_the_catalog_usable(build_catalog):
    catalog = build_catalog(None)

    with pytest.raises(ValueError, match="panel toy/a is registered twice"):
        catalog.register(create_plugin(catalog.panels["toy/a"], "toy/a"), "other")
    catalog.register(create_plugin(catalog.panels["toy/a"], "toy/c"), "other")

    assert list(catalog.panels) == ["toy/a", "toy/b", "toy/c"]


def test_wrapper_applies_to_other_plugins_and_broken_plugins_are_left_out(tmp_path, monkeypatch):
    metadata_directory = tmp_path / "example-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: example\nVersion: 1\n")
    entry_points = [f"{name} = {name}" for name in PLUGIN_SOURCES]
    (metadata_directory / "entry_points.txt").write_text("\n".join(["[panelbench]", *entry_points]))
    for name, source in PLUGIN_SOURCES.items():
        (tmp_path / f"{name}.py").write_text(f"from panelbench import ReplayView, hookimpl\n{source}")
    monkeypatch.syspath_prepend(tmp_path)

    catalog = Catalog.installed()

    assert catalog.views.keys() & {"hidden", "visible"} == {"visible"}
    assert {plugin.name: plugin.error for plugin in catalog.plugins if plugin.error} == {
        "b_broken_hook": "ValueError: broken wrapper",
        "c_broken_import": "SystemExit: broken import",
    }
