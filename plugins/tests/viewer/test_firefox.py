"""The main navigation paths in Firefox."""

import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette

import panelbench
from panelbench import Reply
from plugins.tests.number_game import REASONS, NumbersPlugin, play
from plugins.tests.viewer.pages import MARKUP, SCORES, build_episode_fragment

TIMEOUT_SECONDS = 120


class FirefoxSession:
    def __init__(self, driver):
        self.driver = driver

    def wait_until(self, predicate):
        ignored_exceptions = NoSuchElementException, StaleElementException
        return Wait(self.driver, TIMEOUT_SECONDS, ignored_exceptions=ignored_exceptions).until(
            lambda driver: predicate()
        )

    def open_site(self, site, fragment=""):
        self.driver.navigate("about:blank")
        self.driver.navigate(site.resolve().as_uri() + fragment)

    def find(self, selector, text=""):
        """Wait for and return a visible element that matches `selector` and contains `text`."""

        def find_visible_element():
            elements = self.driver.find_elements(By.CSS_SELECTOR, selector)
            return next((element for element in elements if element.is_displayed() and text in element.text), None)

        return self.wait_until(find_visible_element)

    def get_texts(self, selector):
        return [element.text for element in self.driver.find_elements(By.CSS_SELECTOR, selector)]


@pytest.fixture(scope="module")
def browser(firefox, dead_url, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    # Disable DNS, and proxy Firefox's background requests to a closed loopback port.
    offline_preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
    }
    for scheme in ("http", "ssl"):
        offline_preferences |= {
            f"network.proxy.{scheme}": "127.0.0.1",
            f"network.proxy.{scheme}_port": int(dead_url.split(":")[2]),
        }
    offline_preferences |= {
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    }
    workspace_directory = tmp_path_factory.mktemp("firefox")
    options = {
        "workspace": str(workspace_directory),
        "gecko_log": str(workspace_directory),
        "startup_timeout": TIMEOUT_SECONDS,
    }
    driver = Marionette(port=port, bin=str(firefox), headless=True, prefs=offline_preferences, **options)
    try:
        driver.start_session()
        driver.set_window_rect(width=1300, height=800)
        yield FirefoxSession(driver)
    finally:
        driver.cleanup()


def test_navigation_from_a_reason_to_a_seats_view_of_an_episode(browser):
    panel = "practice/dealnodeal/role0/000"
    verbose_reply = Reply("<selection>", reasoning="hm\n" * 500, raw=f"raw {MARKUP}")
    run = panelbench.run(panel, policy=lambda request: verbose_reply, partner="reference", out="run")
    browser.open_site(panelbench.view(run))
    browser.find(".reasons a", "a selection was invalid").click()
    browser.find("[role=status]", "10 episodes")
    browser.find("tbody a", f"{panel} · 3").click()
    browser.find(".outcome", run.games()[3]["outcome"]["text"])
    browser.find("article[data-invalid] .fault", "is neither six item counts")
    browser.find("figure", "Each is worth to seat1")
    browser.find(".thinking button", "Show all 1,500 characters")
    browser.find("article[data-invalid] summary", "Raw").click()
    browser.find("article pre", f"raw {MARKUP}")

    browser.find(".theme").click()
    background_colour = browser.find("body").value_of_css_property("background-color")
    browser.find(".switcher label", "seat0").click()
    browser.find("a[rel=next]").click()
    browser.find("h1", "episode 4")
    browser.driver.refresh()
    browser.find("aside", "This is only what seat0 knew")
    assert set(browser.get_texts("article header strong")) == {"seat0"}
    assert "seat1" not in browser.find("aside").text
    assert browser.find("body").value_of_css_property("background-color") == background_colour == "rgb(19, 22, 25)"


def test_tables_charts_and_back_navigation(browser):
    run = panelbench.run("practice/barterbench", "practice/clembench", policy="reference", out="run")
    site = panelbench.view(run)
    browser.open_site(site, build_episode_fragment("practice/barterbench/procedural"))
    browser.find("polyline")
    browser.find("nav a", "Episodes").click()
    browser.find("tbody a", "textmapworld/guesser · 11").click()
    browser.find("svg.diagram")
    browser.driver.go_back()
    browser.find("h1", "Episodes")
    assert browser.driver.execute_script("return window.scrollY") > 1000
    browser.find("input[type=search]").send_keys("guesser taboo")
    browser.find("[role=status]", "12 episodes (of 82)")
    browser.find("th button", "Episode").click()
    assert browser.get_texts("tbody a") == [f"practice/clembench/taboo/guesser · {index}" for index in range(12)]


def test_the_compare_page_ranks_runs_and_compares_a_pair(browser):
    plugin = NumbersPlugin(reasons=REASONS)
    runs = [play(name, replies, plugin=plugin) for name, replies in (("a", SCORES), ("b", [10] * 8), ("c", ["no"] * 8))]
    browser.open_site(panelbench.view(*runs, catalog=plugin.catalog))
    browser.find("tr", "clearly lower")
    browser.find("select[aria-label=Compare] option", "b").click()
    browser.wait_until(lambda: "with=" in browser.driver.get_url())
    browser.wait_until(lambda: browser.find("select[aria-label=Against] option", "c").click() or True)
    browser.find("tr", "+10.00")
    browser.find("section", "Reasons that changed")
