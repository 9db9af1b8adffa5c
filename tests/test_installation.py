import json
import subprocess
import zipfile

import pytest

from tests.environments import BENCHMARKS, Environment, build_wheel, copy_checkout


@pytest.fixture(scope="module")
def source_repository(tmp_path_factory):
    directory = copy_checkout(tmp_path_factory.mktemp("source"))
    git_author_options = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*git_author_options, "commit", "--no-verify", "-m", "Release"]):
        subprocess.run(["git", *command], cwd=directory, capture_output=True, check=True)
    return directory


@pytest.fixture(scope="module")
def wheels(source_repository, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    projects = {"panelbench": source_repository, **{name: source_repository / f"plugin-{name}" for name in BENCHMARKS}}
    return {name: build_wheel(project, directory) for name, project in projects.items()}


@pytest.fixture(scope="module", params=["pip", "uv"])
def shared_environment(request, tmp_path_factory, user_environment):
    """pip installs the dependencies slowly, so the tests share them."""
    return Environment(tmp_path_factory.mktemp(request.param), user_environment, request.param)


@pytest.fixture
def environment(shared_environment):
    yield shared_environment
    shared_environment.run_script("uv pip uninstall panelbench panelbench-dealnodeal; rm -rf runs")


def get_statuses(environment):
    return {
        panel["id"]: panel["status"] for panel in json.loads(environment.run_script("panelbench list --json").stdout)
    }


def assert_practice_run_completes(environment):
    environment.run_script("panelbench run practice/dealnodeal/role0/000 --policy reference --out runs/one")
    assert json.loads(environment.run_script("panelbench report runs/one --json").stdout)["complete"]


@pytest.mark.parametrize("origin", ["directory", "wheel", "git"])
def test_framework_alone_has_no_benchmark_and_prints_an_install_command(environment, origin, source_repository, wheels):
    environment.install(
        {"directory": source_repository, "wheel": wheels["panelbench"], "git": f"git+{source_repository.as_uri()}"}[
            origin
        ]
    )

    assert set(get_statuses(environment).values()) == {"not installed"}
    error_message = environment.run_script("panelbench run dealnodeal --policy reference", status=2).stderr
    command = error_message.splitlines()[-1]
    assert command in environment.run_script("panelbench list").stderr
    environment.run_script(command, online=True)

    assert_practice_run_completes(environment)


@pytest.mark.parametrize("origin", ["directory", "git"])
def test_framework_installs_together_with_a_benchmark(environment, origin, source_repository):
    url = f"git+{source_repository.as_uri()}"
    targets = {
        "directory": [source_repository, source_repository / "plugin-dealnodeal"],
        "git": [url, f"{url}#subdirectory=plugin-dealnodeal"],
    }

    environment.install(*targets[origin])

    assert_practice_run_completes(environment)


def test_make_demo_replaces_an_environment_of_another_python(tmp_path, user_environment, python311):
    environment = Environment(tmp_path, user_environment)
    checkout = copy_checkout(tmp_path / "checkout")
    subprocess.run([python311, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    (checkout / ".venv/.runtime").touch()

    output = environment.run_script("cd checkout; make demo; .venv/bin/python --version", online=True).stdout

    assert f"Python {(checkout / '.python-version').read_text().strip()}." in output
    assert (checkout / "runs/demo/site/index.html").exists()
    assert not list(checkout.glob(".venv/lib/*/site-packages/textarena"))
    assert not list(checkout.glob(".venv/lib/*/site-packages/open_spiel"))


@pytest.mark.parametrize("selector", ["textarena/IteratedStagHunt-v0", "openspiel/nim/perfect"])
def test_a_library_plugin_installs_by_itself_from_git(selector, source_repository, tmp_path, user_environment):
    environment = Environment(tmp_path, user_environment)
    environment.install(f"git+{source_repository.as_uri()}")
    run_command = f"panelbench run {selector} --policy reference --partner reference --out run"

    install_command = environment.run_script(run_command, status=2).stderr.splitlines()[-1]
    environment.run_script(install_command, online=True)

    environment.run_script(f"{run_command}; panelbench verify run")


def test_no_wheel_contains_tests(wheels):
    assert len(wheels) > len(BENCHMARKS)
    for wheel in wheels.values():
        with zipfile.ZipFile(wheel) as archive:
            assert not [name for name in archive.namelist() if "tests/" in name]


@pytest.mark.parametrize("panels", ["practice", "official"])
@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_each_plugin_conforms_with_nothing_else_installed(
    benchmark, panels, wheels, tmp_path, user_environment, request
):
    if panels == "official":
        request.getfixturevalue("mirror")
    environment = Environment(tmp_path, user_environment)
    environment.install(wheels["panelbench"], wheels[benchmark])
    selector = benchmark if panels == "official" else "practice"

    report = json.loads(environment.run_script(f"panelbench conformance {selector} --json").stdout)

    panel_ids = {name for name in get_statuses(environment) if name.startswith(f"{selector}/")}
    assert panel_ids
    assert {result["panel"] for result in report["results"] if result["passed"]} == panel_ids


def test_new_plugin_installs_runs_and_conforms_unmodified(wheels, tmp_path, user_environment):
    environment = Environment(tmp_path, user_environment)
    environment.install(wheels["panelbench"], "pytest")

    _, install_command, *next_steps = environment.run_script("panelbench new my-game").stdout.splitlines()
    environment.run_script(install_command, online=True)

    assert get_statuses(environment)["practice/my-game/buyer"] == "ready"
    assert "Panels that conform: 1 of 1." in environment.run_script("\n".join(next_steps)).stdout
    assert "15 passed" in environment.run_script("cd panelbench-my-game; pytest").stdout


def test_uv_is_installed_on_first_use_and_not_with_panelbench(wheels, tmp_path, user_environment):
    environment = Environment(tmp_path, user_environment)
    environment.install(wheels["panelbench"])
    script = "from panelbench.upstream.uv import run_uv; print(run_uv('--version').stdout)"
    command = f'PATH=venv/bin PANELBENCH_CACHE=cache python -c "{script}"'

    assert "could not be installed" in environment.run_script(f"PIP_NO_INDEX=1 {command}", status=1).stderr
    assert environment.run_script(command, online=True).stdout.startswith("uv ")
    assert environment.run_script(f"PIP_NO_INDEX=1 {command}").stdout.startswith("uv ")
