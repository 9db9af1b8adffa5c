"""The example provider in docs/writing-a-provider.md, installed as that page describes."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import panelbench
from tools.scripted_provider import ScriptedResponse, build_error_response

PROVIDER_GUIDE = (Path(__file__).parents[3] / "docs/writing-a-provider.md").read_text(encoding="utf-8")
KEY = "acme-7f3b9c1d2e4a"


@pytest.fixture
def environment():
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PROVIDER_GUIDE, re.DOTALL))
    project = tomllib.loads(blocks["toml"])["project"]
    ((group, entry_points),) = project["entry-points"].items()
    metadata_directory = Path("site/panelbench_acme-0.1.0.dist-info")
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata_directory / "entry_points.txt").write_text(
        f"[{group}]\n" + "".join(f"{name} = {module_name}\n" for name, module_name in entry_points.items())
    )
    Path("site/panelbench_acme.py").write_text(blocks["python"])
    return os.environ | {"PYTHONPATH": "site", "ACME_API_KEY": KEY, "OPENAI_API_KEY": "not-for-acme"}


def test_the_example_provider_gets_retries_costs_thinking_and_key_redaction(serve, cli, environment):
    response = {"text": f"<think>{KEY}</think><selection>", "hit_limit": False, "read": 10**6, "written": 0}
    server = serve(lambda request: ScriptedResponse(response) if request.index else build_error_response(503, KEY))
    seat_arguments = ("--policy", "acme/large", "--partner", "reference", "--profile", "reasoning", "--price", "1,4")
    run_arguments = ("run", "practice/dealnodeal/role0/000", *seat_arguments, "--param", "seed=3", "--out", "run")
    process = cli("-v", *run_arguments, env=environment | {"ACME_BASE_URL": server.url})

    request = server.requests[0]
    assert (request.path, request.headers["x-acme-key"]) == ("/v1/generate", KEY)
    assert request.body == {"engine": "large", "turns": request.body["turns"], "limit": 16_384, "seed": 3}
    calls = [call for call in panelbench.load("run").calls() if call["role"] == "learner"]
    assert {(call["content"], call["reasoning"], call["cost"]) for call in calls} == {("<selection>", "[redacted]", 1)}
    assert sum(len(call["retries"]) for call in calls) == 1
    assert KEY not in process.stderr + repr(calls)


def test_an_openai_format_provider_uses_its_own_key(serve, cli, environment):
    server = serve(lambda request: "<selection>")
    run_arguments = ("run", "practice/dealnodeal/role0/000", "--policy", "acme-chat/large", "--partner", "self")
    cli(*run_arguments, env=environment | {"ACME_BASE_URL": server.url})
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert "set ACME_API_KEY" in cli(*run_arguments, env=environment | {"ACME_API_KEY": ""}, status=2).stderr


def test_an_openai_format_provider_streams_and_a_custom_format_provider_cannot(serve, cli, environment):
    server = serve(lambda request: "<selection>")
    run_arguments = ("run", "practice/dealnodeal/role0/000", "--partner", "self", "--param", "stream=true", "--policy")
    environment |= {"ACME_BASE_URL": server.url}
    cli(*run_arguments, "acme-chat/large", env=environment)
    assert all(request.body["stream"] for request in server.requests)
    assert "Acme cannot stream" in cli(*run_arguments, "acme/large", env=environment, status=2).stderr


def test_listing_the_provider_imports_no_http_client(environment):
    code = "import sys, panelbench; print(sorted(panelbench.Catalog.installed().seat_kinds), 'aiohttp' in sys.modules)"
    stdout = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout
    assert "acme/" in stdout
    assert stdout.endswith("False\n")
