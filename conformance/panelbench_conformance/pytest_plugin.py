"""Generates a test per check and panel. pytest always loads this module, so its imports are deferred."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from panelbench_conformance.report import CheckResult

_RESULTS = pytest.StashKey["dict[tuple[str, ...], dict[tuple[str, str], CheckResult]]"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--conformance-thorough", action="store_true", help="panelbench: try every call of each panel")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance(*selectors): the panels whose checks `conformance_result` gives")
    config.stash[_RESULTS] = {}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "conformance_result" not in metafunc.fixturenames:
        return
    from panelbench_conformance.report import CHECKS
    from panelbench_core.catalog import Catalog
    from panelbench_core.errors import SetupError
    from panelbench_registry.selectors import list_panel_ids, select_ids

    marker = metafunc.definition.get_closest_marker("conformance")
    if not (marker and marker.args):
        pytest.fail("conformance_result needs @pytest.mark.conformance(SELECTOR, ...)", pytrace=False)
    catalog = Catalog.installed()
    try:
        panel_ids = select_ids(catalog, marker.args, list_panel_ids(catalog))
    except SetupError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    tests = [
        pytest.param((marker.args, panel_id, check), id=f"{panel_id}-{check}")
        for panel_id in panel_ids
        for check in CHECKS
    ]
    metafunc.parametrize("conformance_result", tests, indirect=True)


@pytest.fixture
def conformance_result(request: pytest.FixtureRequest) -> CheckResult:
    """The `CheckResult` of one check of one panel. The test is skipped if the check was.

    All checks of a marker's panels run once, for its first test.
    """
    import asyncio

    from panelbench_conformance.checks.suite import check_panels
    from panelbench_core.catalog import Catalog
    from panelbench_registry.sources import Sources

    selectors, panel_id, check = request.param
    cached_results = request.config.stash[_RESULTS]
    if selectors not in cached_results:
        thorough = request.config.getoption("conformance_thorough")
        report = asyncio.run(check_panels(Catalog.installed(), selectors, Sources(), thorough=thorough))
        cached_results[selectors] = {(result.panel, result.check): result for result in report.results}
    result = cached_results[selectors][panel_id, check]
    if result.skipped:
        pytest.skip(f"not checked: {result.detail}")
    return result
