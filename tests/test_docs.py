import re
from pathlib import Path

import pytest

from tools.command_reference import REFERENCE_PATH, render_reference

PROJECT_ROOT = Path(__file__).parents[1]
PAGES = [
    PROJECT_ROOT / "README.md",
    *sorted(PROJECT_ROOT.glob("docs/*.md")),
    *sorted(PROJECT_ROOT.glob("plugin-*/README.md")),
]


def test_command_reference_is_up_to_date():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == render_reference(), "run `make generated`"


def test_relative_links_resolve():
    pattern = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
    links = [(page, *link) for page in PAGES for link in pattern.findall(page.read_text(encoding="utf-8"))]
    assert len(links) > len(PAGES)
    for page, path, heading in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page} links to {path}"
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert heading in anchors, f"{page} links to {path}#{heading}"


def test_the_stepping_examples_run(capsys):
    stepping_section = (PROJECT_ROOT / "docs/train.md").read_text(encoding="utf-8").partition("## The families")[0]
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", stepping_section, re.DOTALL)), namespace)
    assert len(namespace["rewards"]) == 3
    assert len(capsys.readouterr().out.splitlines()) == 4


@pytest.mark.parametrize("page", ["getting-started.md", "agents.md"])
def test_the_python_example_runs(capsys, page):
    (example,) = re.findall(r"```python\n(.*?)```", (PROJECT_ROOT / "docs" / page).read_text(), re.DOTALL)
    exec(example, {"__name__": "example"})
    assert "200 of 200 games scored" in capsys.readouterr().out


@pytest.mark.usefixtures("mirror")
def test_the_readme_shows_real_output(cli):
    (console_block,) = re.findall(
        r"```console\n\$ panelbench (.*?)```", (PROJECT_ROOT / "README.md").read_text(), re.DOTALL
    )
    command, _, documented_output = console_block.partition("\n")
    stdout = cli(*command.split()).stdout
    for part in documented_output.split("  …\n"):
        assert part in stdout
