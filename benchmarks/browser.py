"""Load time of the viewer's pages."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.context import ResultRow
from tools.chromium import OFFLINE_CHROMIUM_FLAGS

REPEATS = 3
URL_FRAGMENTS = {"first page": "", "table of games": "#/games?sort=score"}


def measure_page_loads(index_path: Path, size_label: str) -> Iterator[ResultRow]:
    if not shutil.which("chromium"):
        yield ResultRow(f"opening the site, {size_label}", "chromium is not installed")
        return
    for name, seconds in _measure_load_seconds(index_path).items():
        yield ResultRow(f"opening the site's {name}, {size_label}", f"{seconds:.2f} s", "under 1 s", seconds < 1)


def _measure_load_seconds(index_path: Path) -> dict[str, float]:
    """Return, per page, the median seconds from navigation in a new tab to the first frame with an <h1>."""
    first_paint_script = """new MutationObserver(() => document.querySelector("h1") &&
        requestAnimationFrame(() => setTimeout(() => { window.paintTime ??= performance.now() })))
        .observe(document, {childList: true, subtree: true})"""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_CHROMIUM_FLAGS)

        def measure_load(fragment: str) -> float:
            with browser.new_page() as tab:
                tab.add_init_script(first_paint_script)
                tab.goto(index_path.as_uri() + fragment)
                if tab.inner_text("h1") == "Not found":
                    raise RuntimeError(f"the site has no page {fragment}")
                while (milliseconds := tab.evaluate("window.paintTime")) is None:
                    tab.wait_for_timeout(20)
                return float(milliseconds) / 1000

        return {
            name: median(measure_load(fragment) for _ in range(REPEATS)) for name, fragment in URL_FRAGMENTS.items()
        }
