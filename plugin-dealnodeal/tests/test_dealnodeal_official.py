"""The official panels, on the real data."""

import json
import re

import panelbench
from panelbench_dealnodeal.panels import TEST_SET


def test_the_traces_are_reproduced(traces):
    assert not panelbench.conformance(traces=traces / "dealnodeal.jsonl.gz").failures


def test_every_game_is_scored_over_http(cli, provider, mirror):
    server = provider()
    seats = ("--policy", "openai/learner", "--partner", "openai/partner", "--base-url", server.url)
    cli("run", "dealnodeal", *seats, "--out", "run")
    games = [json.loads(line) for line in cli("export", "run", "--format", "jsonl").stdout.splitlines()]
    assert [game["status"] for game in games] == ["scored"] * 2104
    assert len({game["panel"] for game in games}) == 212
    assert len({game["component"] for game in games}) == 200
    assert server.fetch_stats()["settings"] == [{"temperature": 1, "top_p": 1, "max_tokens": 512}]


class HumanSelectionPolicy(panelbench.Policy):
    """Replays the selections that the human players made in each row of the test set."""

    name, kind = "control/humans", "control"

    def __init__(self, rows):
        self.outputs = [re.search("<output>(.*)</output>", row)[1].split() for row in rows]

    def seat(self, panel, case):
        tokens = self.outputs[int(case.id.removeprefix("row-"))]

        async def select(request):
            if "\n" not in request.messages[-1]["content"]:
                return "<selection>"
            return " ".join(tokens if request.seat == "seat0" else tokens[3:] + tokens[:3])

        return select


def test_the_human_selections_give_the_known_agreement_count_and_mean(mirror):
    rows = (mirror / TEST_SET.path).read_text().splitlines()
    run = panelbench.run("dealnodeal/role0", policy=HumanSelectionPolicy(rows))
    assert sum(game["metrics"]["agree"] for game in run.games()) == 804
    assert round(run.report()["summaries"][0]["value"], 4) == 5.6321
