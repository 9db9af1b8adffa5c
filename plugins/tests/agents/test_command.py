"""`cmd:` plays a program over JSON lines, and leaves no process behind."""

import json
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

import panelbench
from panelbench import SetupError
from tools.scripted_provider import start_scripted_provider

PANEL = "practice/dealnodeal/role0/000"
KEY = "sk-9fQ2x7LmW4zR8vB1nC6tY3kD0hJ5"
PYTHON = f"cmd:{shlex.quote(sys.executable)} -S"
MOVE = """echo '{"content": "<selection>"}'"""
PLAY = f"while read -r line; do {MOVE}; done"
run = partial(panelbench.run, PANEL, partner="reference", out="run")

# The program and its grandchild, which is in another session, each hold a connection until they are killed.
STUBBORN = """
import os, signal, socket, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
read_end, write_end = os.pipe()
is_grandchild = not os.fork()
if is_grandchild:
    os.setsid()
    if os.fork():
        os._exit(0)
connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
os.write(write_end, b"x") if is_grandchild else os.read(read_end, 1)
if sys.argv[2] == "play" and not is_grandchild:
    for line in sys.stdin:
        print('{"content": "<selection>"}', flush=True)
time.sleep(120)
"""


def write_script(text):
    Path("agent.sh").write_text(text)
    return "cmd:sh agent.sh"


def list_failures(result):
    return [game["failure"] for game in result.games() if game["failure"]]


def test_each_seat_of_each_game_has_a_process_and_their_number_is_bounded():
    Path("running").mkdir()
    policy = write_script(
        f"""touch running/$$; ls running | wc -l >> counts
        while read -r line; do printf '%s\\n' "$line" >> $$.jsonl; {MOVE}; done; rm running/$$"""
    )
    result = run(policy=policy, partner="self", concurrency=4)
    requests = [list(map(json.loads, path.read_text().splitlines())) for path in Path().glob("*.jsonl")]
    owners = [{(request["game"], request["seat"]) for request in lines} for lines in requests]
    assert len(set.union(*owners)) == sum(map(len, owners)) == len(owners) > 10
    assert requests[0][0].keys() == {"seat", "game", "messages", "tools"}
    assert max(map(int, Path("counts").read_text().split())) <= 4
    assert not list(Path("running").iterdir())
    assert result.report()["complete"]
    assert panelbench.verify("run").passed


@pytest.mark.parametrize(
    "call", [{"name": "f", "arguments": {"a": 1}}, {"id": "1", "function": {"name": "f", "arguments": '{"a": 1}'}}]
)
def test_a_move_may_have_tool_calls_and_thinking(call):
    move = json.dumps({"content": "<think>hm</think><selection>", "tool_calls": [call]})
    result = run(policy=write_script(f"while read -r line; do printf '%s\\n' '{move}'; done"))
    row = next(row for row in result.calls() if row["by_agent"])
    assert (row["content"], row["reasoning"]) == ("<selection>", "hm")
    assert [(call["name"], call["arguments"]) for call in row["tool_calls"]] == [("f", '{"a": 1}')]


@pytest.mark.parametrize(
    ("ending", "kind", "expected_message"),
    [
        ("exit 3", "plugin_error", "exited with status 3"),
        ("kill -9 $$", "plugin_error", "exited with status 137"),
        ("echo loading; cat > /dev/null", "plugin_error", "wrote 'loading', expected a JSON object"),
        ("""echo '{"content": 1}'""", "plugin_error", "expected a JSON object"),
        ("""echo '{"tool_calls": [{}]}'""", "plugin_error", "expected a JSON object"),
        ("""printf '{"content": "a"}\\n{"content": "b"}\\n'; cat > /dev/null""", "plugin_error", "more than one line"),
        ("head -c 5000000 /dev/zero", "plugin_error", "limit of 4 MiB"),
        ("cat > /dev/null", "timeout", "did not return within 5 s"),
    ],
)
def test_a_fault_leaves_the_game_unscored_with_the_end_of_stderr(ending, kind, expected_message, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    policy = write_script(f'read -r line; seq 9999 >&2; echo "last words $SEARCH_API_KEY" >&2; {ending}')
    result = run(policy=policy, overrides={"request_seconds": 5} if kind == "timeout" else {})
    assert {game["primary"] for game in result.games()} == {None}
    for failure in list_failures(result):
        assert (failure["kind"], expected_message in failure["message"]) == (kind, True)
        assert failure["message"].endswith("9999\nlast words [redacted]")
        assert len(failure["message"]) < 1500


def test_the_programs_environment_has_a_token_and_no_providers_key(monkeypatch):
    other_key = KEY[::-1]
    variables = {"OPENAI_API_KEY": KEY, "COPY": f"Bearer {KEY}", "OPENROUTER_API_KEY": other_key, "SEARCH_KEY": "kept"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with start_scripted_provider(lambda request: "fine") as server:
        run(policy=write_script(f"env > $$.env; {PLAY}"), agent_model="openai/vendor/model", base_url=server.url)
    texts = [path.read_text() for path in Path().glob("*.env")]
    environments = [dict(line.partition("=")[::2] for line in text.splitlines()) for text in texts]
    assert len({environment["OPENAI_API_KEY"] for environment in environments}) == 10
    assert not any(key in text for key in (KEY, other_key) for text in texts)
    environment = environments[0]
    assert (environment["SEARCH_KEY"], environment["PANELBENCH_MODEL"]) == ("kept", "vendor/model")
    assert environment["OPENAI_BASE_URL"] == f"{environment['ANTHROPIC_BASE_URL']}/v1" != server.url


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt its orphaned descendants")
@pytest.mark.parametrize("mode", ["play", "hang"])
def test_no_process_outlives_a_run_that_ends_or_is_killed(mode):
    Path("agent.py").write_text(STUBBORN)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(60)
        policy = f"{PYTHON} agent.py {listener.getsockname()[1]} {mode}"
        command = [sys.executable, "-m", "panelbench", "run", PANEL, "--policy", policy, "--partner", "reference"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            connections = [stack.enter_context(listener.accept()[0]) for _ in range(20)]
            if mode == "hang":
                process.kill()
        assert process.returncode == (0 if mode == "play" else -9)
        for connection in connections:
            connection.settimeout(0 if mode == "play" else 60)
            assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("src/main.py", {"src/main.py": "import util", "src/util.py": "from lib import deep", "src/lib/deep.py": ""}),
        ("-m app", {"app/__init__.py": "", "app/__main__.py": "from . import util", "app/util.py": ""}),
        (
            "main.mjs",
            {"main.mjs": 'import x from "./lib/util.mjs"', "lib/util.mjs": 'require("../deep")', "deep.js": ""},
        ),
    ],
)
def test_an_edit_of_an_imported_file_is_refused_but_not_one_of_a_log(arguments, files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    policy = f"{write_script(f'echo started >> agent.log; {PLAY}')} agent.log {arguments}"
    run(policy=policy)
    run(policy=policy)
    Path(list(files)[-1]).write_text("changed")
    with pytest.raises(SetupError, match=r"the code of .* has changed"):
        run(policy=policy)


def test_another_command_version_or_model_is_refused():
    policy = write_script(PLAY)
    run(policy=policy, policy_version="1")
    for changes in ({"policy": f"{policy} --fast"}, {"policy_version": "2"}, {"agent_model": "reference"}):
        with pytest.raises(SetupError, match=r"its policy is|has changed"):
            run(**{"policy": policy, "policy_version": "1"} | changes)


@pytest.mark.parametrize(
    ("policy", "expected_message"),
    [("cmd: ", "needs a command"), ("cmd:sh 'open", "No closing quotation"), ("cmd:./absent", "not an executable")],
)
def test_a_bad_command_is_refused_before_anything_is_written(policy, expected_message):
    with pytest.raises(SetupError, match=expected_message):
        run(policy=policy)
    assert not Path("run").exists()


def test_a_study_names_the_agents_model():
    Path("study.toml").write_text(
        f'selectors = ["{PANEL}"]\npolicy = "{write_script(PLAY)}"\nagent_model = "reference"\npartner = "reference"'
    )
    assert "cmd:sh agent.sh on reference" in panelbench.run("study.toml").describe()


def test_a_program_can_be_the_partner_in_an_environment():
    with panelbench.env(PANEL, partner=write_script(f"{PLAY}; touch $$.ended")) as env:
        for _ in range(2):
            env.reset()
            env.step("hello")
    assert len(list(Path().glob("*.ended"))) == 2


def test_a_programs_stderr_cannot_control_the_terminal(cli):
    policy = write_script(r"printf 'red\033[31m' >&2")
    output = cli("run", PANEL, "--policy", policy, "--partner", "reference", status=1)
    assert "[31m" in output.stdout
    assert "\033" not in output.stdout + output.stderr
