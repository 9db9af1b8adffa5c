"""A game that records its replies, fake checkpoints, and stand-ins for both servers."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

import panelbench
from panelbench import Case, Catalog, Game, Metric, Panel, RosterSeat, Scorer, Settings, hookimpl
from tools import fake_inference_server

TOOL = {"type": "function", "function": {"name": "pass_turn", "parameters": {"type": "object", "properties": {}}}}
LAUNCHER = f"import runpy\nrunpy.run_path({fake_inference_server.__file__!r})['serve_checkpoint']"


class QuestionPlugin:
    """Each seat answers one question. `replies` has the texts so far, also those of played-back episodes."""

    def __init__(self, *, episode_count=1, has_partner=False, has_tools=False, **settings):
        self.replies = []
        self._tools = [TOOL] if has_tools else []
        cases = [Case(str(index), str(index), {}) for index in range(episode_count)]
        self._roster = [RosterSeat("first", "learner"), *[RosterSeat("second", "partner", baseline="x")] * has_partner]
        self._panel = Panel(
            id="question/a",
            game=Game(name="question", play=self._play, prompt_version="1", parser_version="1"),
            size=episode_count,
            load=lambda read: cases,
            roster=tuple(self._roster),
            settings=Settings(**{"temperature": 0, "max_tokens": 6, **settings}),
        )

    async def _play(self, table, case, seed):
        for seat in self._roster:
            messages = [{"role": "user", "content": "Name an animal."}]
            self.replies.append((await table.ask(seat.name, messages, tools=self._tools)).content)

    @hookimpl
    def panelbench_panels(self):
        return [self._panel]

    @hookimpl
    def panelbench_scorers(self):
        metrics = {"answered": Metric(0, 1)}
        return [
            Scorer(game="question", version="1", primary="answered", metrics=metrics, score=lambda _: {"answered": 1})
        ]

    @property
    def catalog(self):
        return Catalog().register(self, "question")

    def run(self, policy, **options):
        return panelbench.run("question/a", policy=policy, catalog=self.catalog, **options)


@pytest.fixture(scope="session")
def create_game():
    return QuestionPlugin


@pytest.fixture
def create_checkpoint():
    """Write a checkpoint whose stand-in server replies with `reply_text`, or an adapter if `base` is given."""

    def create(name, reply_text="cat", *, template="{{ messages }}", base=None, **config):
        directory = Path(name)
        directory.mkdir(parents=True, exist_ok=True)
        if base:
            config = {"peft_type": "LORA", "base_model_name_or_path": base, "r": 8, **config}
            (directory / "adapter_config.json").write_text(json.dumps(config))
            (directory / "adapter_model.safetensors").write_text(reply_text)
        else:
            (directory / "config.json").write_text(json.dumps({"max_position_embeddings": 8192, **config}))
            (directory / "model.safetensors").write_text(reply_text)
            (directory / "chat_template.jinja").write_text(template)
        return f"hf/{name}"

    return create


class FakeServers:
    def __init__(self, log_path):
        self._log_path = log_path

    def read_events(self, event=None):
        lines = self._log_path.read_text().split("\n")[:-1] if self._log_path.exists() else []
        return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]

    def list_live_pids(self):
        return [pid for start in self.read_events("start") for pid in start["pids"] if _is_running(pid)]


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def servers(tmp_path, monkeypatch):
    """Install both stand-ins, so that vLLM is the default."""
    directory = tmp_path / "stand-ins"
    for package in ("transformers", "transformers/cli", "torch", "accelerate", "fastapi", "uvicorn", "peft"):
        (directory / package).mkdir(parents=True)
        (directory / package / "__init__.py").touch()
    (directory / "transformers/cli/transformers.py").write_text(f"{LAUNCHER}('transformers')")
    (directory / "vllm").write_text(f"#!{sys.executable}\n{LAUNCHER}('vllm')")
    (directory / "vllm").chmod(0o755)
    for variable in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(variable, str(directory), prepend=os.pathsep)
    monkeypatch.syspath_prepend(directory)
    monkeypatch.setenv("FAKE_SERVER_LOG", str(tmp_path / "servers.jsonl"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for variable in ("PANELBENCH_HF_SERVER", "PANELBENCH_HF_SERVER_ARGS"):
        monkeypatch.delenv(variable, raising=False)
    return FakeServers(tmp_path / "servers.jsonl")


@pytest.fixture(params=["vllm", "transformers"])
def backend(request, servers, monkeypatch):
    monkeypatch.setenv("PANELBENCH_HF_SERVER", request.param)
    return request.param
