"""The worker, its guards and its interpreter, on a minimal fake of a benchmark's own code."""

import hashlib
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from attrs import evolve

import panelbench
from panelbench import Case, Catalog, Game, GameFailed, Metric, Panel, RosterSeat, RunStopped, Scorer, SetupError
from panelbench.upstream.catalog import open_upstream_catalog

ADAPTER_SOURCE = """
import sys
from panelbench import Adapter, Case, Message, Metrics, Score, Source, UpstreamTable, mean, natively

class Toy(Adapter):
    def __init__(self, checkout, sources):
        sys.path.insert(0, str(checkout))
        import toy_rules
        self.rules = toy_rules

    def play(self, table: UpstreamTable, case: Case, seed: int) -> Metrics:
        def ask(text):
            return table.ask("player", [Message(role="user", content=text)]).content
        with natively():
            return {"points": self.rules.play(ask)}

    def aggregate(self, games: list[Score]) -> Metrics:
        return {"points": mean(game.primary for game in games if game.read_events()[-1].kind)}
"""


async def play_game(table, case, seed):
    await table.ask("player", [{"role": "user", "content": "a"}])


def score_game(replay):
    return {"points": int(replay.calls[0].reply.content)}


@pytest.fixture
def pin_rules_for_one_python(tmp_path, monkeypatch):
    """Return `pin_rules(body)`, which writes `body` to a pinned checkout and returns a function that runs it."""
    checkout, adapters = tmp_path / "checkout", tmp_path / "adapters"
    checkout.mkdir()
    (adapters / "toy_plugin").mkdir(parents=True)
    (adapters / "toy_plugin/__init__.py").write_text("from panelbench import hookimpl\ntype NeedsPython312 = int\n")
    (adapters / "toy_plugin/adapter.py").write_text(ADAPTER_SOURCE)
    monkeypatch.syspath_prepend(adapters)
    monkeypatch.setenv("PYTHONPATH", str(adapters))

    def pin_rules(body, preamble="", **declaration):
        code = f"import os, pathlib, random\nHERE = pathlib.Path(__file__).parent\n{preamble}\ndef play(ask):\n"
        content = (code + textwrap.indent(textwrap.dedent(body), "    ")).encode()
        (checkout / "toy_rules.py").write_bytes(content)
        upstream = panelbench.Upstream(
            repository="toy/rules",
            commit="0" * 40,
            files={"toy_rules.py": hashlib.sha256(content).hexdigest()},
            adapter="toy_plugin.adapter:Toy",
            **declaration,
        )
        panel = Panel(
            id="toy/all",
            game=Game(name="toy", play=play_game, prompt_version="1", parser_version="1"),
            size=4,
            load=lambda read: [Case(str(number), str(number), {}) for number in range(4)],
            roster=(RosterSeat("player", "learner"),),
            upstream=upstream,
        )
        scorer = Scorer(game="toy", version="1", primary="points", metrics={"points": Metric(0, 100)}, score=score_game)
        plugin = SimpleNamespace(
            panelbench_panels=panelbench.hookimpl(lambda: [panel]),
            panelbench_scorers=panelbench.hookimpl(lambda: [scorer]),
        )
        catalog = Catalog().register(plugin, "toy")

        def run(policy=lambda request: "7", **options):
            return panelbench.run("toy", policy=policy, catalog=catalog, upstream=checkout, **options).games()

        run.catalog = catalog
        return run

    yield pin_rules
    sys.modules.pop("toy_plugin", None)


@pytest.fixture(params=["same interpreter", "Python 3.11"])
def pin_rules_per_interpreter(request, pin_rules_for_one_python):
    if request.param == "same interpreter":
        return pin_rules_for_one_python
    request.getfixturevalue("python311")
    return partial(pin_rules_for_one_python, python=(3, 11))


def get_failures(games):
    return {(game["failure"]["kind"], game["failure"]["message"]) for game in games}


def test_upstream_plays_through_panelbench_seats_and_leaves_no_files(pin_rules_per_interpreter):
    path = list(sys.path)
    games = pin_rules_per_interpreter("print('noise'); return int(ask('a')) + int(ask('b'))")()
    assert [game["primary"] for game in games] == [14] * 4
    assert sys.path == path
    assert "toy_rules" not in sys.modules
    assert [entry.name for entry in Path("checkout").iterdir()] == ["toy_rules.py"]


def test_each_game_has_its_own_global_generator(pin_rules_per_interpreter):
    games = pin_rules_per_interpreter("random.seed(1); ask('a'); random.random(); ask('b'); return random.random()")()
    assert [game["primary"] for game in games] == [0.8474337369372327] * 4


def test_failed_call_fails_the_game_even_if_upstream_catches_every_exception(pin_rules_per_interpreter):
    def fail_call(request):
        raise GameFailed("transport", "down")

    games = pin_rules_per_interpreter("try:\n    ask('a')\nexcept BaseException:\n    pass\nreturn 1")(fail_call)
    assert get_failures(games) == {("transport", "down")}


def test_upstream_exception_is_a_native_error(pin_rules_per_interpreter):
    assert get_failures(pin_rules_per_interpreter("return {}[ask('a')]")()) == {("native_error", "KeyError: '7'")}


def test_an_altered_file_is_refused_before_it_runs(pin_rules_per_interpreter):
    run = pin_rules_per_interpreter("return 1")
    Path("checkout/toy_rules.py").write_text(f"open({str(Path('ran').resolve())!r}, 'w')")
    with pytest.raises(SetupError, match=r"not an unchanged checkout of toy/rules at 0+: toy_rules\.py differs"):
        run()
    assert not Path("ran").exists()
    assert not Path("runs").exists()


def test_stale_bytecode_is_not_loaded_in_place_of_a_pinned_file(pin_rules_per_interpreter, python311):
    pin_rules_per_interpreter("return 99")
    for interpreter in (sys.executable, python311):
        subprocess.run([interpreter, "-m", "compileall", "--invalidation-mode=unchecked-hash", "checkout"], check=True)
    assert [game["primary"] for game in pin_rules_per_interpreter("return 1")()] == [1] * 4


@pytest.mark.parametrize(
    ("body", "error_message"),
    [
        ("import extra", "not among the pinned files"),
        ("(HERE / 'extra.py').read_text()", "not among the pinned files"),
        ("(HERE / 'results.json').write_text('')", "may not change its checkout"),
        ("(HERE / 'results').mkdir()", "may not change its checkout"),
        ("(HERE / 'extra.py').unlink()", "may not change its checkout"),
        ("os.system('true')", "may not use the network or start processes"),
    ],
)
def test_upstream_is_restricted_to_its_pinned_files(pin_rules_per_interpreter, body, error_message):
    run = pin_rules_per_interpreter(f"{body}\nreturn 1")
    Path("checkout/extra.py").touch()
    ((kind, message),) = get_failures(run())
    assert kind == "plugin_error"
    assert error_message in message
    assert sorted(entry.name for entry in Path("checkout").iterdir()) == ["extra.py", "toy_rules.py"]


def test_upstream_cannot_open_network_connections(pin_rules_per_interpreter):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        games = pin_rules_per_interpreter(f"import socket; socket.socket().connect({server.getsockname()}); return 1")()
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {kind for kind, _ in get_failures(games)} == {"plugin_error"}


def test_upstream_environment_has_no_api_key(pin_rules_per_interpreter, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "secret")
    assert [
        game["primary"] for game in pin_rules_per_interpreter("return len(os.environ.get('OPENROUTER_API_KEY', ''))")()
    ] == [0] * 4


def test_a_missing_package_names_the_requirements(pin_rules_per_interpreter):
    with pytest.raises(SetupError, match=r"No module named 'absent_package'.*Upstream\.requirements"):
        pin_rules_per_interpreter("return 1", preamble="import absent_package")()


@pytest.mark.usefixtures("python311")
def test_the_declared_python_is_selected_automatically(pin_rules_for_one_python):
    games = pin_rules_for_one_python("import sys; return sys.version_info.minor", python=(3, 11))()
    assert [game["primary"] for game in games] == [11] * 4


def test_upstream_python_selects_the_interpreter(pin_rules_for_one_python, python311):
    games = pin_rules_for_one_python("import sys; return sys.version_info.minor")(upstream_python=python311)
    assert [game["primary"] for game in games] == [11] * 4


@pytest.mark.parametrize(
    ("python", "message"),
    [
        (sys.executable, r"needs Python 3\.11, but --upstream-python .* is Python 3\.1\d"),
        ("absent", "--upstream-python absent is not an executable file"),
        ("false", "--upstream-python false is not a working Python interpreter"),
        ("true", "--upstream-python true is not a working Python interpreter"),
    ],
    ids=["version", "absent", "failing", "silent"],
)
def test_an_unsuitable_upstream_python_is_rejected(pin_rules_for_one_python, python, message):
    with pytest.raises(SetupError, match=message):
        pin_rules_for_one_python("return 1", python=(3, 11))(upstream_python=python)


def test_upstream_python_requires_upstream(cli):
    Path("study.toml").write_text('selectors = "practice/dealnodeal"\npolicy = "reference"\nupstream-python = "python"')
    assert "requires that option" in cli("run", "study.toml", status=2).stderr


def test_an_unavailable_python_is_reported(pin_rules_for_one_python, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(SetupError, match=r"could not set up Python 3\.99 for toy/rules\. Pass --upstream-python"):
        pin_rules_for_one_python("return 1", python=(3, 99))()


@pytest.fixture
def requirement_fields(tmp_path, monkeypatch):
    """Serve two versions of a package from a directory, and return the `Upstream` fields that pin the older one."""
    for version in (1, 2):
        with ZipFile(f"toy_dependency-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("toy_dependency.py", f"VERSION = {version}")
            dist_info = f"toy_dependency-{version}.dist-info"
            wheel.writestr(f"{dist_info}/METADATA", f"Metadata-Version: 2.1\nName: toy-dependency\nVersion: {version}")
            wheel.writestr(f"{dist_info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{dist_info}/RECORD", "")
    Path("pinned versions.txt").write_text("toy-dependency==1")
    Path("uv.toml").write_text(f"no-index = true\nfind-links = [{str(tmp_path)!r}]")
    monkeypatch.setenv("PANELBENCH_CACHE", str(tmp_path / "cache"))
    return {"requirements": ("toy-dependency",), "constraints": tmp_path / "pinned versions.txt"}


def test_concurrent_runs_share_one_environment_with_the_pinned_requirements(
    pin_rules_per_interpreter, requirement_fields, capsys
):
    run = pin_rules_per_interpreter("import toy_dependency; return toy_dependency.VERSION", **requirement_fields)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda name: run(out=name), "ab"))
    assert {game["primary"] for games in runs for game in games} == {1}
    assert capsys.readouterr().err.count("Setting up a Python environment") == 1


def test_a_failed_installation_is_reported_and_not_cached(pin_rules_for_one_python, requirement_fields):
    run = pin_rules_for_one_python("import toy_dependency; return toy_dependency.VERSION", **requirement_fields)
    wheel = Path("toy_dependency-1-py3-none-any.whl")
    hidden_wheel = wheel.rename("hidden")
    with pytest.raises(SetupError, match=r"--upstream-python with an interpreter .* that has toy-dependency"):
        run()
    hidden_wheel.rename(wheel)
    assert run()[0]["primary"] == 1


def test_an_upstream_python_that_has_the_requirements_is_used_as_it_is(
    pin_rules_for_one_python, requirement_fields, python311
):
    subprocess.run([sys.executable, "-m", "uv", "venv", "--python", python311, "own"], check=True)
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "--python", "own", "toy-dependency"], check=True)
    run = pin_rules_for_one_python("import toy_dependency; return toy_dependency.VERSION", **requirement_fields)
    assert run(upstream_python="own/bin/python")[0]["primary"] == 2
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    ("panel_id", "first_import"),
    [("dealnodeal/role0/000", "dialog"), ("barterbench/spice-wars", "agent"), ("clembench-v3/taboo", "clemcore")],
)
@pytest.mark.usefixtures("python311")
def test_each_official_adapter_imports_on_python_311(panel_id, first_import, tmp_path):
    catalog = Catalog.installed()
    panel = catalog.panels[panel_id]
    upstream = evolve(panel.upstream, files={}, sources=(), requirements=(), python=(3, 11))
    with (
        pytest.raises(SetupError, match=f"No module named '{first_import}'"),
        open_upstream_catalog(catalog, [evolve(panel, upstream=upstream)], tmp_path),
    ):
        pass


def test_a_dead_worker_stops_the_run(pin_rules_per_interpreter):
    with pytest.raises(RunStopped, match="the upstream worker exited"):
        pin_rules_per_interpreter("ask('a'); os._exit(3)")()


@pytest.mark.parametrize("run_upstream", [(), "checkout"])
@pytest.mark.parametrize("verify_upstream", [(), "checkout"])
def test_equivalent_drivers_verify_each_others_runs(pin_rules_per_interpreter, run_upstream, verify_upstream):
    catalog = pin_rules_per_interpreter("return int(ask('a'))").catalog
    replies = iter(["1", "2", "3"])
    panelbench.run("toy", policy=lambda request: next(replies), out="run", catalog=catalog, upstream=run_upstream)
    verification = panelbench.verify("run", catalog=catalog, upstream=verify_upstream)
    assert (verification.mismatches, verification.games, verification.unscored) == ((), 4, 1)


@pytest.mark.parametrize(
    ("body", "expected_difference"),
    [
        ("return int(ask('a')) + 1", "the score is 8, but with the first driver it is 7"),
        ("return int(ask('b'))", "call 0: messages[0].content is 'b', but with the first driver it is 'a'"),
        ("return 7", "there are 0 calls, but with the first driver there are 1"),
        ("return ask('a') + 1", "the outcome is native_error"),
    ],
)
def test_verify_reports_where_upstream_differs(pin_rules_per_interpreter, body, expected_difference):
    catalog = pin_rules_per_interpreter(body).catalog
    panelbench.run("toy", policy=lambda request: "7", out="run", catalog=catalog)
    assert expected_difference in str(panelbench.verify("run", catalog=catalog, upstream="checkout").mismatches[0])


def test_resuming_with_a_different_driver_is_refused(pin_rules_per_interpreter):
    catalog = pin_rules_per_interpreter("return int(ask('a'))").catalog
    run = partial(panelbench.run, "toy", policy=lambda request: "7", out="run", catalog=catalog)
    run(upstream="checkout")
    with pytest.raises(SetupError, match="its driver is upstream, not panelbench"):
        run()


def test_a_directory_that_is_not_a_checkout_is_rejected(cli):
    error_message = cli("run", "practice/dealnodeal", "--policy", "reference", "--upstream", "absent", status=2).stderr
    assert "absent is not an unchanged checkout of facebookresearch/end-to-end-negotiator" in error_message
