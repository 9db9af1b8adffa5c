"""What each release stored, generated and documented still works. Its code comes from this repository's history."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tomllib
from io import BytesIO
from pathlib import Path

import pytest

import panelbench
from tests.environments import BENCHMARKS, CHECKOUT, Environment, build_wheel
from tools.scripted_provider import start_scripted_provider

RELEASES = ("6845147", "2817580")
OFFICIAL_SELECTORS = "dealnodeal/role0/000", "barterbench/spice-wars", "clembench/taboo/guesser"
POLICY_OPTIONS = "--policy", "reference", "--partner", "reference"


@pytest.fixture(scope="module", params=RELEASES)
def release_tree(request, tmp_path_factory):
    """The release's source tree, with metadata that gives it the release's own version and entry points."""
    archive = subprocess.run(["git", "archive", request.param], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("this needs the repository's history")
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(directory, filter="data")
    project = tomllib.loads((directory / "pyproject.toml").read_text())["project"]
    entry_points = [f"{name} = {module}" for name, module in project["entry-points"]["panelbench"].items()]
    dist_info = directory / f"panelbench-{project['version']}.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text(f"Name: panelbench\nVersion: {project['version']}\n")
    (dist_info / "entry_points.txt").write_text("\n".join(["[panelbench]", *entry_points]))
    return directory


@pytest.fixture
def released_cli(release_tree, cli):
    packages = [".", "core", "registry", "conformance", "plugins", *(f"plugin-{name}" for name in BENCHMARKS)]
    search_path = os.pathsep.join(str(release_tree / package) for package in packages)
    return lambda *arguments, **options: cli(*arguments, env=os.environ | {"PYTHONPATH": search_path}, **options)


def list_scores(run):
    return [(game["panel"], game["index"], game["primary"], game["metrics"]) for game in run.games()]


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("limit_arguments", [(), ("--limit", 20)], ids=["whole", "partial"])
def test_a_stored_run_opens_verifies_resumes_and_compares(released_cli, cli, limit_arguments):
    released_cli(
        "run", *OFFICIAL_SELECTORS, *POLICY_OPTIONS, "--out", "old", *limit_arguments, status=len(limit_arguments) // 2
    )
    released_cli("export", "old", "--out", "games.jsonl")
    released_cli("export", "old", "--rows", "calls", "--out", "calls.jsonl")
    stored_bytes = Path("old/run.sqlite").read_bytes()
    old_run = panelbench.load("old")
    for rows, name in ((old_run.games(), "games"), (old_run.calls(), "calls")):
        exported_rows = list(map(json.loads, Path(f"{name}.jsonl").read_text().splitlines()))
        columns = [column for column in exported_rows[0] if column not in ("component", "labels")]
        assert [[row[column] for column in columns] for row in rows] == [
            [row[column] for column in columns] for row in exported_rows
        ]
    assert panelbench.verify("old").passed
    new_run = panelbench.run(*OFFICIAL_SELECTORS, policy="reference", out="new")
    cli("compare", "old", "new", status=len(limit_arguments) // 2)
    cli("view", "old", "--out", "site")
    assert Path("old/run.sqlite").read_bytes() == stored_bytes

    cli("run", *OFFICIAL_SELECTORS, *POLICY_OPTIONS, "--out", "old")
    assert list_scores(old_run) == list_scores(new_run)
    assert old_run.report()["summaries"] == new_run.report()["summaries"]
    assert panelbench.verify("old").passed


RANDOM_POLICY_SOURCE = """
from random import Random

def player(request):
    return "?" if Random(str(request.messages[0])).random() < 0.6 else "Expression: a grid"
"""


@pytest.mark.usefixtures("mirror")
def test_a_stored_clemscore_gets_the_current_components_and_is_paired_with_a_new_one(released_cli):
    Path("random_player.py").write_text(RANDOM_POLICY_SOURCE)
    selectors = [
        f"clembench/{role}" for role in ("taboo/describer", "referencegame/giver", "privateshared", "textmapworld")
    ]
    released_cli("run", *selectors, "--policy", "python:random_player:player", "--partner", "reference", "--out", "old")
    equal_run, better_run = (
        panelbench.run(*selectors, policy=policy, partner="reference", out=out)
        for policy, out in (("python:random_player:player", "same"), ("reference", "better"))
    )
    stored_results, current_results = (
        {row["id"]: (row["value"], row["components"], row["interval"]) for row in run.report()["summaries"]}
        for run in (panelbench.load("old"), equal_run)
    )
    assert stored_results == current_results
    assert stored_results["clembench/referencegame/giver"][1] == 30
    assert stored_results["clembench/clemscore/forward"][2]
    stored_results, current_results = (
        [group["standings"][1]["difference"] for group in panelbench.compare(run, better_run)["populations"]]
        for run in ("old", equal_run)
    )
    assert stored_results == current_results
    assert {bool(difference["interval"]) for difference in stored_results} == {True}


def test_a_finished_run_still_verifies_after_its_command_is_repeated(released_cli, cli):
    command = "run", "practice/clembench", *POLICY_OPTIONS, "--out", "old"
    released_cli(*command)
    cli(*command)
    cli("verify", "old")


@pytest.mark.usefixtures("mirror")
def test_a_game_that_was_interrupted_resumes_in_its_default_directory_with_no_call_made_twice(
    released_cli, cli, provider
):
    server = provider()
    command = "run", OFFICIAL_SELECTORS[0], "--policy", "openai/a", "--partner", "openai/b", "--base-url", server.url
    released_cli(*command, "--override", "learner.top_p=omit", "--token-budget", 2000, "--concurrency", 1, status=1)
    (run_directory,) = Path("runs").iterdir()
    responses_before_resume = {
        (call["index"], call["call"]): call["raw"] for call in panelbench.load(run_directory).calls()
    }
    cli(*command, "--override", "learner.top_p=omit")
    responses_after_resume = {
        (call["index"], call["call"]): call["raw"] for call in panelbench.load(run_directory).calls()
    }
    assert responses_before_resume.items() < responses_after_resume.items()
    assert list(Path("runs").iterdir()) == [run_directory]
    assert panelbench.verify(run_directory).passed


@pytest.mark.usefixtures("mirror")
def test_self_play_of_the_baseline_keeps_its_default_directory(provider, monkeypatch, released_cli, cli):
    monkeypatch.setenv("OPENROUTER_BASE_URL", provider().url)
    baseline = "openrouter/meta-llama/llama-3.3-70b-instruct"
    command = "run", OFFICIAL_SELECTORS[0], "--policy", baseline, "--partner", "self"
    released_cli(*command, "--token-budget", 2000, "--concurrency", 1, status=1)
    cli(*command)
    assert len(list(Path("runs").iterdir())) == 1


AGENT_SOURCE = """
import time
from pathlib import Path
import panelbench

class Sampler(panelbench.Agent):
    model = "openai/model"
    memory = ()

    async def act(self, request):
        for _ in range(2):
            self.memory += ((await self.ask([{"role": "user", "content": str(time.time())}])).content,)
        with Path("memories.txt").open("a") as memories:
            print(request.game, len(self.memory), *self.memory, file=memories)
        return "hello" if len(self.memory) < 6 else "<selection>"
"""


@pytest.mark.parametrize("release_tree", RELEASES[1:], indirect=True)
def test_a_stored_run_of_an_agent_verifies_and_resumes_with_the_same_memory(released_cli, cli):
    Path("mine.py").write_text(AGENT_SOURCE)
    command = "run", "practice/dealnodeal/role0/000", "--policy", "python:mine:Sampler", "--partner", "reference"
    command += "--concurrency", 1, "--out", "old"
    with start_scripted_provider(lambda request: f"sample-{request.index}") as server:
        command += "--base-url", server.url
        for budget in (45, 165):
            released_cli(*command, "--token-budget", budget, status=1)
        stored_line_count = len(Path("memories.txt").read_text().splitlines())
        assert panelbench.load("old").report()["usage"]["learner"]["calls"] == len(server.requests) == 11
        cli(*command)
    lines = Path("memories.txt").read_text().splitlines()
    assert set(lines[:stored_line_count]) & set(lines[stored_line_count:])
    assert len(set(lines)) == len({tuple(line.split()[:2]) for line in lines})
    assert panelbench.verify("old").passed


@pytest.fixture(scope="module")
def environment(tmp_path_factory, user_environment):
    environment = Environment(tmp_path_factory.mktemp("environment"), user_environment)
    environment.install(build_wheel(CHECKOUT, environment.directory), "pytest")
    return environment


def test_plugin_generated_by_a_release_installs_and_conforms_unchanged(released_cli, environment):
    released_cli("new", "haggle")
    plugin_directory = Path("panelbench-haggle").resolve()
    environment.install("--reinstall-package", "panelbench-haggle", plugin_directory)
    assert "Panels that conform: 1 of 1." in environment.run_script("panelbench conformance practice/haggle").stdout
    environment.run_script(f"""
        cd {shlex.quote(str(plugin_directory))}
        panelbench run practice/haggle --policy reference --out run
        panelbench verify run
        panelbench view run
    """)


def test_python_example_of_a_release_runs_unchanged(release_tree):
    (example,) = re.findall(r"```python\n(.*?)```", (release_tree / "docs/getting-started.md").read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", example], check=True, stdout=subprocess.DEVNULL)
