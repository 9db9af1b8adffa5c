"""Several seats, several policies, samples and study files."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

import panelbench
from panelbench import Case, Catalog, Game, Metric, Panel, RosterSeat, RunStopped, Scorer, SetupError, hookimpl
from tools.scripted_provider import build_error_response, start_scripted_provider

PANEL = "practice/dealnodeal/role0/000"
SEATS = ("north", "east", "west")


def build_three_seat_catalog():
    async def play(table, case, seed):
        for seat in SEATS:
            await table.ask(seat, [{"role": "user", "content": case.id}])

    panel = Panel(
        id="trio/games",
        game=Game(name="trio", play=play, prompt_version="1", parser_version="1"),
        size=4,
        load=lambda read: [Case(str(index), str(index), {}) for index in range(4)],
        roster=tuple(RosterSeat(seat, "learner" if seat == "north" else "partner") for seat in SEATS),
    )
    scorer = Scorer(game="trio", version="1", primary="n", metrics={"n": Metric(0, 1)}, score=lambda replay: {"n": 1})
    plugin = SimpleNamespace(panelbench_panels=hookimpl(lambda: [panel]), panelbench_scorers=hookimpl(lambda: [scorer]))
    return Catalog().register(plugin, "trio")


def test_three_policies_play_three_seats_resume_and_verify():
    with start_scripted_provider(lambda request: request.body["model"]) as server:
        options = {"policy": "openai/a", "partner": "openai/b", "seats": {"west": "openai/c"}, "concurrency": 1}
        options |= {"base_url": server.url, "catalog": build_three_seat_catalog(), "out": "run"}
        with pytest.raises(RunStopped):
            panelbench.run("trio", **options, token_budget=150)
        with pytest.raises(SetupError, match="its partner is openai/c, not openai/d"):
            panelbench.run("trio", **options | {"seats": {"west": "openai/d"}})
        run = panelbench.run("trio", **options)
    assert Counter((call["seat"], call["content"]) for call in run.calls()) == dict.fromkeys(
        zip(SEATS, "abc", strict=True), 4
    )
    assert len(server.requests) == 12
    assert run.games()[0]["partner"] == "east=openai/b, west=openai/c"
    assert panelbench.verify("run", catalog=build_three_seat_catalog()).passed


@pytest.mark.parametrize("seat", ["north", "south"])
def test_seat_option_for_a_non_partner_seat_is_an_error(seat):
    with pytest.raises(SetupError, match=f"--seat names {seat}.*east, west"):
        panelbench.run("trio", policy=str, partner="self", seats={seat: "self"}, catalog=build_three_seat_catalog())


@pytest.mark.parametrize(
    "duplicate_options",
    ["--partner reference --partner self", "--seed 1 --seed 2", "--override top_p=1 --override top_p=0"],
)
def test_an_option_that_is_passed_twice_is_an_error(cli, duplicate_options):
    assert "given twice" in cli("run", PANEL, "--policy", "reference", *duplicate_options.split(), status=2).stderr


def test_a_failed_policy_does_not_stop_the_others_and_can_be_resumed(cli):
    failing_models = {"b"}
    with start_scripted_provider(
        lambda request: build_error_response(401) if request.body["model"] in failing_models else "<selection>"
    ) as server:
        command = ["run", PANEL, "--partner", "reference", "--base-url", server.url, "--out", "runs"]
        command += [word for name in "abc" for word in ("--policy", f"openai/{name}")]
        assert "openai/b did not finish" in cli(*command, status=2).stderr
        assert [panelbench.load(f"runs/openai-{name}").report()["complete"] for name in "abc"] == [True, False, True]
        failing_models.clear()
        server.requests.clear()
        assert "openai/b" in cli(*command).stdout
    assert {request.body["model"] for request in server.requests} == {"b"}


def test_one_budget_covers_all_policies_and_persists_across_resumes():
    with start_scripted_provider(lambda request: "<selection>") as server:
        options = {"policies": ["openai/a", "openai/b"], "partner": "reference", "base_url": server.url, "out": "runs"}
        for _ in range(2):
            with pytest.raises(RunStopped, match="budget"):
                panelbench.run(PANEL, **options, concurrency=1, token_budget=150)
            assert len(server.requests) == 10
        assert [run.report()["complete"] for run in panelbench.run(PANEL, **options)] == [True, True]


def test_cross_play_is_every_ordered_pair_and_each_policy_keeps_its_own_options():
    with start_scripted_provider(lambda request: "<selection>") as server:
        policies = [{"policy": f"openai/{name}", "name": name, "params": {"tag": name}} for name in "abc"]
        runs = panelbench.run(PANEL, policies=policies, partner="each", base_url=server.url, out="runs")
    assert [run.folder.name for run in runs] == ["a-vs-b", "a-vs-c", "b-vs-a", "b-vs-c", "c-vs-a", "c-vs-b"]
    model_tags = {(request.body["model"], request.body["tag"]) for request in server.requests}
    assert model_tags == {(name, name) for name in "abc"}


def test_two_policies_with_the_same_name_are_refused():
    with pytest.raises(SetupError, match="would share the directory"):
        panelbench.run(PANEL, policy=["reference", "reference"], out="runs")
    assert not Path("runs").exists()


def test_a_study_gives_each_policy_its_own_server_key_and_settings(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-provider-0123456789")
    monkeypatch.setenv("SECOND_KEY", "sk-for-the-second-0123456789")
    with (
        start_scripted_provider(lambda request: "<selection>") as first_server,
        start_scripted_provider(lambda request: "<selection>") as second_server,
    ):
        study = f"""
            selectors = ["{PANEL}"]
            partner = "reference"
            Token-Budget = 1_000_000
            out = "ignored"
            [[policies]]
            name = "first"
            policy = "openai/model"
            base_url = "{first_server.url}"
            price = [1, 2]
            params.chat_template_kwargs.enable_thinking = false
            [[policies]]
            name = "second"
            policy = "openai/model"
            base_url = "{second_server.url}"
            key_variable = "SECOND_KEY"
            profile = "reasoning"
        """
        Path("study.toml").write_bytes(study.replace("\n", "\r\n").encode("utf-8-sig"))
        first_report, second_report = (run.report() for run in panelbench.run("study.toml", out="runs"))
    assert (first_report["policy"], second_report["policy"]) == ("first", "second")
    assert first_report["usage"]["learner"]["cost"] > 0
    assert first_server.requests[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    assert second_server.requests[0].body["max_tokens"] == 16_384
    assert "authorization" not in first_server.requests[0].headers
    assert second_server.requests[0].headers["authorization"].endswith("second-0123456789")
    assert sorted(path.name for path in Path("runs").iterdir()) == ["first", "second"]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("sampel = 3", "unknown option sampel. Did you mean sample?"),
        ('policies = [{policy = "reference", profil = "native"}]', "Did you mean profile?"),
        ('policies = [{name = "mine"}]', "needs the key policy"),
        ('api_key = "sk-secret"', "keys come from the environment"),
        ('headers = {Authorization = "Bearer sk-secret"}', "must not hold keys"),
        ('base_url = "http://127.0.0.1/v1?api-key=sk-secret"', "must not hold keys"),
        ('policy = {policy = "openai/model", headers = {Authorization = "Bearer sk-secret"}}', "must not hold keys"),
        ('policies = [{policy = "openai/model", overrides = {"partner.top_p" = 1}}]', "the run's overrides"),
        ('params = {api_key = "sk-secret"}', "looks like a key"),
        ('sample = "ten"', "the sample must be a whole number"),
        ("sample = ", "not valid TOML"),
        ("retry_failed = true", "takes a permanent kind of failure"),
        ("upstream = [1]", "upstream must be a path"),
        ('out = ""', "out must be a path"),
        ("price = {1 = 2, 3 = 4}", "a price must be INPUT,OUTPUT"),
        ('policies = [{policy = "openai/model", key_variable = "sk-secret"}]', "the name of a variable"),
        ('policies = [{policy = "openai/model", key_variable = "MY_KEY"}]', "needs a base_url"),
    ],
)
def test_study_error_names_the_field_and_never_echoes_a_key(line, expected_message):
    policy = "" if line.startswith("polic") else 'policy = "reference"'
    Path("study.toml").write_text(f'selectors = ["{PANEL}"]\n{policy}\n{line}\n')
    with pytest.raises(SetupError, match=expected_message) as raised:
        panelbench.run("study.toml")
    assert "sk-secret" not in str(raised.value)


def list_scored_games(run):
    return {(game["panel"], game["index"], game["component"]) for game in run.games() if game["status"] == "scored"}


def test_samples_have_whole_components_and_are_nested_and_equal_across_policies():
    small_sample_games = list_scored_games(
        panelbench.run("practice/dealnodeal", policy="reference", sample=10, out="run")
    )
    assert small_sample_games == list_scored_games(
        panelbench.run("practice/dealnodeal", policy="control/invalid-text", sample=10, seed=3)
    )
    large_sample_games = list_scored_games(
        panelbench.run("practice/dealnodeal", policy="reference", sample=30, out="other")
    )
    assert (
        small_sample_games
        < large_sample_games
        == list_scored_games(panelbench.run("practice/dealnodeal", policy="reference", sample=30, out="run"))
    )
    all_games = list_scored_games(panelbench.run("practice/dealnodeal", policy="reference", out="run"))
    assert small_sample_games == {
        game for game in all_games if game[2] in {component for *_, component in small_sample_games}
    }
    assert (16 <= len(small_sample_games) <= 26, len(all_games)) == (True, 200)


def test_repeats_can_be_raised_and_each_call_is_made_once():
    requests = []

    def policy(request):
        requests.append(request)
        return "<selection>"

    panelbench.run(PANEL, policy=policy, partner="reference", out="run")
    single_run_request_count = len(requests)
    run = panelbench.run(PANEL, policy=policy, partner="reference", out="run", repeats=3)
    assert (len(requests), len(run.games()), run.report()["complete"]) == (3 * single_run_request_count, 30, True)
    assert len(panelbench.run(PANEL, policy=policy, partner="reference", out="run").games()) == 30
