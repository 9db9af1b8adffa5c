import pytest
from attrs import evolve

from panelbench import Catalog, Metric, RosterSeat, SetupError
from panelbench_registry.digests import load_cases
from panelbench_registry.selectors import select
from panelbench_registry.sources import Sources

OFFICIAL_ID = "dealnodeal/role0/000"


@pytest.fixture
def catalog():
    import panelbench_dealnodeal

    return Catalog().register(panelbench_dealnodeal, "dealnodeal")


@pytest.mark.parametrize(
    ("selectors", "expected_count", "first_id"),
    [
        ([], 233, OFFICIAL_ID),
        (["dealnodeal"], 212, OFFICIAL_ID),
        ([" DealNoDeal/Role1/ "], 106, "dealnodeal/role1/000"),
        (["dealnodeal/role1/105"], 1, "dealnodeal/role1/105"),
        (["practice"], 20, "practice/dealnodeal/role0/000"),
        (["dealnodeal/*/00[12]"], 4, "dealnodeal/role0/001"),
        (["*/role1"], 116, "dealnodeal/role1/000"),
        (["dealnodeal/role1", OFFICIAL_ID, "dealnodeal/role1/003"], 107, OFFICIAL_ID),
    ],
)
def test_selectors_pick_each_panel_once_in_its_own_order(catalog, selectors, expected_count, first_id):
    panels = select(catalog, selectors)

    assert (len(panels), panels[0].id) == (expected_count, first_id)


@pytest.mark.parametrize(
    ("selector", "expected_message"),
    [
        ("dealnodeal/role", "Did you mean dealnodeal/role"),
        ("dealnodael", "Did you mean dealnodeal?"),
        ("zzzz", "`panelbench list` shows"),
        ("", "no panel matches"),
        ("barterbench", "panelbench-barterbench is not installed. Install it with:\n"),
        ("practice/clembench/taboo", "plugin-clembench"),
        ("*/taboo", "plugin-clembench"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error_even_if_another_matches(catalog, selector, expected_message):
    with pytest.raises(SetupError) as raised:
        select(catalog, [OFFICIAL_ID, selector])

    assert expected_message in str(raised.value)


@pytest.mark.parametrize(
    ("change", "changed_field"),
    [
        (lambda panel: {"settings": evolve(panel.settings, temperature=0)}, "settings.temperature"),
        (lambda panel: {"game": evolve(panel.game, parser_version="other")}, "game.parser_version"),
        (lambda panel: {"size": 9}, "games.count"),
        (lambda panel: {"parameters": {"first_row": 1}}, "games.parameters"),
        (lambda panel: {"roster": (panel.roster[0], RosterSeat("seat1", "partner", "openai/other"))}, "roster"),
        (lambda panel: {"sources": (evolve(panel.sources[0], sha256="0" * 64),)}, "sources.dealnodeal/src"),
    ],
)
def test_an_altered_official_panel_is_refused(catalog, change, changed_field):
    catalog.panels[OFFICIAL_ID] = evolve(catalog.panels[OFFICIAL_ID], **change(catalog.panels[OFFICIAL_ID]))

    with pytest.raises(
        SetupError, match=f"{OFFICIAL_ID} is refused: it differs from the frozen panel in {changed_field}"
    ):
        select(catalog, ["dealnodeal"])
    assert len(select(catalog, ["practice"])) == 20


def test_altered_metric_rules_are_refused(catalog):
    scorer = catalog.scorers["dealnodeal"]
    catalog.scorers["dealnodeal"] = evolve(scorer, metrics={**scorer.metrics, scorer.primary: Metric(0, 20)})

    with pytest.raises(SetupError, match=r"scorer\.ranges"):
        select(catalog, [OFFICIAL_ID])


def test_benchmark_with_an_extra_or_missing_panel_is_refused(catalog):
    panel = catalog.panels.pop(OFFICIAL_ID)
    catalog.panels["dealnodeal/role1/106"] = evolve(panel, id="dealnodeal/role1/106")

    with pytest.raises(SetupError, match="000 is refused: its plugin does not offer it"):
        select(catalog, ["dealnodeal/role0"])
    with pytest.raises(SetupError, match="106 is refused: it has an official name"):
        select(catalog, ["dealnodeal/role1"])


def test_other_games_under_the_same_declaration_are_refused(catalog, mirror):
    panel = catalog.panels[OFFICIAL_ID]

    assert len(load_cases(panel, Sources().read)) == 10
    with pytest.raises(SetupError, match="loads other games than the frozen ones"):
        load_cases(evolve(panel, load=lambda read: panel.load(read)[::-1]), Sources().read)
