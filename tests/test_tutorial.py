import json
import re

from tests.environments import CHECKOUT, Environment, build_wheel

CODE_BLOCK = re.compile(
    r"^(?:`(?P<file>[^`\n]+)`\n\n)?```(?P<language>\w+)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE
)


def build_script(page):
    """Return a script that runs the shell blocks of `page` and writes each other block to the file named above it."""
    blocks = list(CODE_BLOCK.finditer(page))
    assert all(block["language"] == "sh" or block["file"] for block in blocks)
    return "".join(
        f"cat > {block['file']} <<'END'\n{block['code']}END\n" if block["file"] else block["code"] for block in blocks
    )


def test_tutorial_builds_a_plugin_that_others_can_install(tmp_path, user_environment):
    wheel = build_wheel(CHECKOUT, tmp_path / "dist")
    author_environment = Environment(tmp_path / "author", user_environment)
    author_environment.install(wheel, "pip")
    project = author_environment.directory / "panelbench-haggle"

    script = build_script((CHECKOUT / "docs/writing-a-plugin.md").read_text())
    # Replace the URL, so that bypassing the mirror fails instead of using the network.
    author_environment.run_script(script.replace("https://example.org", "file:///nowhere"), online=True)

    report = json.loads(author_environment.run_script(f"panelbench report {project}/runs/fair --json").stdout)
    assert [panel["primary"] for panel in report["panels"]] == [0.5, 0.5]
    assert [(summary["id"], summary["value"]) for summary in report["summaries"]] == [("haggle/buyer", 0.5)]
    calls = map(
        json.loads,
        author_environment.run_script(f"panelbench export {project}/runs/auction --rows calls").stdout.splitlines(),
    )
    assert {(call["seat"], call["content"]) for call in calls} == {
        ("ann", "45"),
        ("bob", "20"),
        ("cat", "No, thank you."),
    }
    series_expression = "panelbench_haggle.draw(next(panelbench.load('runs/fair').replays()))[0].series"
    stdout = author_environment.run_script(
        f'cd {project}; python -c "import panelbench, panelbench_haggle; print({series_expression})"'
    ).stdout
    assert stdout == "{'price': [50]}\n"

    consumer_environment = Environment(tmp_path / "consumer", user_environment)
    consumer_environment.install(wheel, *project.glob("dist/*.whl"))
    assert (
        consumer_environment.run_script("panelbench list haggle --json").stdout == (project / "panels.json").read_text()
    )
    consumer_environment.run_script(f"PANELBENCH_MIRROR={project}/data panelbench verify {project}/runs/fair")
