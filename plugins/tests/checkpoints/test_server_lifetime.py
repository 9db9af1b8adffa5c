"""When a server runs, and that none of its processes outlives the run."""

import signal
import subprocess
import sys

import pytest
from tenacity import retry, retry_if_not_result, stop_after_delay, wait_fixed

import panelbench
from panelbench import RunStopped, SetupError


def wait_until(condition):
    retry(retry=retry_if_not_result(bool), stop=stop_after_delay(90), wait=wait_fixed(0.05))(condition)()


def test_checkpoints_are_served_in_turn_and_a_finished_run_starts_no_server(servers, create_checkpoint, create_game):
    policies, game = [create_checkpoint("a"), create_checkpoint("b", "dog")], create_game(episode_count=2)
    for _ in range(2):
        game.run(policies)
        assert [event["event"] for event in servers.read_events()] == ["start", "request", "request"] * 2
    assert game.replies == ["cat", "cat", "dog", "dog"]
    assert [start["other_server_count"] for start in servers.read_events("start")] == [0, 0]
    wait_until(lambda: not servers.list_live_pids())


def test_a_server_that_fails_to_start_reports_its_log(servers, create_checkpoint, create_game):
    with pytest.raises(SetupError, match=r"(?s)vLLM for hf/model exited with status 1 before.*OutOfMemoryError"):
        create_game().run(create_checkpoint("model", "fail to load"))
    wait_until(lambda: not servers.list_live_pids())


def test_a_crash_stops_the_run_and_fails_no_episode(servers, create_checkpoint, create_game):
    with pytest.raises(RunStopped, match=r"(?s)exited with status 3.*device-side assert"):
        create_game().run(create_checkpoint("model", "crash"), out="run")
    assert [row["status"] for row in panelbench.load("run").games()] == ["pending"]
    wait_until(lambda: not servers.list_live_pids())


@pytest.mark.parametrize(
    ("signal_number", "fault", "event"),
    [(signal.SIGKILL, "hang", "request"), (signal.SIGINT, "load forever", "start")],
)
def test_no_process_outlives_a_signal(signal_number, fault, event, servers, create_checkpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # SIGKILL leaves the directory of symbolic links behind.
    policy = create_checkpoint("model", fault)
    command = [sys.executable, "-m", "panelbench", "run", "practice/clembench/taboo/guesser", "--policy", policy]
    with subprocess.Popen([*command, "--partner", "reference"], stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: servers.read_events(event))
            assert len(servers.list_live_pids()) == 3
        finally:
            process.send_signal(signal_number)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not servers.list_live_pids())
