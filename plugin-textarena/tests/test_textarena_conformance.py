import panelbench
from panelbench_textarena.games import GAME_SPECS


def test_every_environment_conforms():
    family_ids = [
        f"train/textarena/{env_id}" + ("/player1" if spec.player_count > 1 else "")
        for spec in GAME_SPECS
        for env_id in spec.env_ids
        if not spec.corpora
    ]

    report = panelbench.conformance(*family_ids, games=1)

    assert report.failures == []
    assert [(result.panel, result.check) for result in report.skipped] == [
        (family_id, "leaks") for family_id in family_ids
    ]
