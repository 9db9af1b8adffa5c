"""Checks of the package structure that `lint-imports` cannot express."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import panelbench

PACKAGES = ("core", "registry", "conformance", "dealnodeal", "barterbench", "clembench", "textarena", "openspiel")


def test_modules_have_no_import_cycle():
    graph = grimp.build_graph("panelbench", *(f"panelbench_{name}" for name in PACKAGES), cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_core_source_contains_no_provider_or_model_name(pytestconfig):
    vendor_pattern = re.compile(r"openrouter|anthropic|azure|llama|claude|gpt|gemini|openai/", re.IGNORECASE)
    sources = list((pytestconfig.rootpath / "core/panelbench_core").rglob("*.py"))
    assert sources
    assert [path.name for path in sources if vendor_pattern.search(path.read_text())] == []


def test_every_exported_name_can_be_imported():
    assert len(panelbench.__all__) > 50
    assert all(getattr(panelbench, name) is not None for name in panelbench.__all__)


def test_the_type_stub_exports_the_runtime_api():
    stub_namespace = {}
    exec(Path(panelbench.__file__).with_suffix(".pyi").read_text(), stub_namespace)
    stub_exports = {name: stub_namespace[name] for name in stub_namespace["__all__"]}
    assert stub_exports == {name: getattr(panelbench, name) for name in panelbench.__all__}
