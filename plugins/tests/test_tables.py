"""The table of policies by summaries in each format, its figure, and the examples that write them."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import panelbench
from panelbench import Reply, Usage
from plugins.tests.number_game import HOSTILE_TEXT, ScriptedPolicy, make_transport_failure, play

MARKUP_NAME = r"[a]*b*_c_ | `d` $\frac{$ 50% #1 & ~e~ ^f <b> --g \input{x} https://a.example é 模型"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def runs():
    priced_replies = [Reply(str(number), usage=Usage(cost=0.25)) for number in range(8)]
    return [
        play("one", None, policy=ScriptedPolicy(MARKUP_NAME, priced_replies), params={"top_k": 5}),
        play("two", None, policy=ScriptedPolicy(f"{HOSTILE_TEXT}\nnext", [9] * 7 + [make_transport_failure()])),
    ]


def format_table(runs, table_format):
    return panelbench.compare(*runs, format=table_format)["table"]


def compile_latex(pdflatex, text):
    Path("table.tex").write_text(text)
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    process = subprocess.run([pdflatex, "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True)
    assert process.returncode == 0, process.stdout.decode(errors="replace")
    return Path("paper.log").read_text(errors="replace")


def test_csv_has_numbers_costs_and_labels_and_no_formula(runs):
    first_row, second_row = csv.DictReader(format_table(runs, "csv").splitlines())
    assert (first_row["policy"], first_row["numbers/mean"], first_row["cost"]) == (MARKUP_NAME, "3.5", "2.0")
    assert float(first_row["numbers/mean low"]) < 3.5 < float(first_row["numbers/mean high"])
    assert first_row["labels"] == "parameters: top_k=5"
    assert second_row["policy"].startswith("'=HYPERLINK")
    assert (second_row["numbers/mean"], second_row["cost"]) == ("", "")


def test_markdown_renders_names_as_they_are(runs):
    page = ElementTree.fromstring(
        f"<page>{MarkdownIt().enable(['table', 'strikethrough']).render(format_table(runs, 'md'))}</page>"
    )
    assert {element.tag for element in page.iter()} == {
        "page",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "p",
        "ul",
        "li",
    }
    first_row, second_row = ([cell.text for cell in row] for row in page.find("table/tbody"))
    assert (first_row[0], first_row[1][:6], *first_row[3:]) == (MARKUP_NAME, "3.50 [", "$2.00", "parameters: top_k=5")
    assert second_row[0].startswith(HOSTILE_TEXT[:60])


def test_text_has_no_control_characters_and_names_what_is_missing(runs):
    text = format_table(runs, "text")
    assert text.replace("\n", "").isprintable()
    assert "[parameters: top_k=5]" in text
    assert "incomplete: between 7.88 and 9.12" in " ".join(text.split())


def test_latex_compiles_with_special_characters_in_names(runs, pdflatex):
    text = format_table(runs, "latex")
    assert r"\textbackslash{}input\{x\}" in text
    assert "Missing character" not in compile_latex(pdflatex, text)


def test_a_figure_has_the_names_as_text(runs):
    panelbench.compare(*runs, plot="figure.svg")
    texts = [element.text for element in ElementTree.parse("figure.svg").findall(".//{*}text")]
    assert {"numbers/mean *", "3.50", "no score"} <= set(texts)
    assert any(text.startswith(MARKUP_NAME[:28]) and text.endswith(MARKUP_NAME[-28:]) for text in texts)
    panelbench.compare(*runs, plot="out/figure.PNG")
    assert Path("out/figure.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_example_study_writes_a_table_that_fits_a_page_and_a_figure(cli, pdflatex):
    shutil.copytree(EXAMPLES / "study", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs"))
    text = cli("run", "study.toml").stdout
    rows = re.findall(r"^(\w+) & .*?\$\\sim\$([\d.]+)", text, re.MULTILINE)
    assert [name for name, _ in sorted(rows, key=lambda row: float(row[1]))] == [
        "Tiny",
        "Small",
        "Medium",
        "Large",
        "Huge",
    ]
    assert "Overfull" not in compile_latex(pdflatex, text)
    assert "Medium" in Path("figure.svg").read_text()


def test_the_example_gate_passes_an_equal_checkpoint_and_fails_a_worse_one():
    shutil.copy(EXAMPLES / "study/players.py", ".")
    environment = os.environ | {
        "SAMPLE": "30",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for candidate_name, status, verdict in (("huge", 0, "gate passed"), ("tiny", 1, "gate failed")):
        command = [
            EXAMPLES / "gate/gate.sh",
            "python:players:huge",
            f"python:players:{candidate_name}",
            "practice/dealnodeal",
        ]
        process = subprocess.run([*command, "--partner", "reference"], env=environment, capture_output=True, text=True)
        assert (process.returncode, verdict in process.stdout) == (status, True), process.stderr


def test_long_name_keeps_its_suffix_and_labels_in_a_figure():
    name_prefix = "openai/" + "checkpoints/" * 6
    runs = [
        play("one", None, policy=ScriptedPolicy(f"{name_prefix}step-1000", range(8)), params={"top_k": 5}),
        play("two", None, policy=ScriptedPolicy(f"{name_prefix}step-2000", range(8))),
    ]
    panelbench.compare(*runs, plot="figure.svg")
    texts = [element.text for element in ElementTree.parse("figure.svg").findall(".//{*}text")]
    assert [text[-9:] for text in texts if "step-" in text] == ["step-1000", "step-2000"]
    assert "[parameters: top_k=5]" in texts
