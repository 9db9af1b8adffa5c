"""Bad input, and commands that must load nothing."""

import sys
from pathlib import Path

import pytest

from panelbench import SetupError


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("out/checkpoint-5", "For the checkpoint in that directory, use hf/out/checkpoint-5"),
        ("hf/out", "has no config.json or adapter_config.json. Did you mean hf/.*out/checkpoint-5"),
        ("hf/./missing", "./missing is neither a directory nor a Hugging Face id"),
        ("hf/out/checkpoint-5/model.safetensors", "is a file"),
        ("hf/no-template", "has no chat template"),
        ("hf/no-weights", "has no weights"),
        ("hf/corrupt", "config.json is not valid JSON"),
        ("hf/orphan", "base_model_name_or_path in .* is unusable: ./missing is neither"),
        ("hf/prefix", "has peft_type PREFIX_TUNING"),
        ("hf/stacked", "is an adapter too"),
    ],
)
def test_a_bad_checkpoint_is_refused_before_a_server_starts(policy, message, servers, create_checkpoint, create_game):
    for name in ("out/checkpoint-5", "no-weights", "corrupt"):
        create_checkpoint(name)
    Path("no-weights/model.safetensors").unlink()
    Path("corrupt/config.json").write_text("{")
    create_checkpoint("no-template", template="")
    create_checkpoint("orphan", base="./missing")
    create_checkpoint("prefix", base="out/checkpoint-5", peft_type="PREFIX_TUNING")
    create_checkpoint("stacked", base="orphan")
    with pytest.raises(SetupError, match=message):
        create_game().run(policy)
    assert servers.read_events() == []


@pytest.mark.parametrize(
    ("variable", "value"), [("PANELBENCH_HF_SERVER", "sglang"), ("PANELBENCH_HF_SERVER_ARGS", "--dtype 'half")]
)
def test_a_bad_variable_is_named(variable, value, servers, create_checkpoint, create_game, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SetupError, match=f"{variable} "):
        create_game().run(create_checkpoint("model"))


def test_a_missing_extra_names_the_install_command(servers, create_checkpoint, create_game, monkeypatch):
    monkeypatch.setenv("PANELBENCH_HF_SERVER", "transformers")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SetupError, match=r"need torch, from panelbench's extra `hf`, or: pip install 'transformers"):
        create_game().run(create_checkpoint("model"))


def test_a_cluster_is_refused(servers, create_checkpoint, create_game):
    with pytest.raises(SetupError, match=r"hf/model is served on this machine's loopback.*openai/MODEL"):
        create_game().run(create_checkpoint("model"), executor="dask", workers=1)


def test_a_dry_run_downloads_and_imports_nothing(servers, cli, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    panel = "practice/clembench/taboo/guesser"
    result = cli("run", panel, "--policy", "hf/acme/model", "--partner", "self", "--dry-run")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "panelbench.checkpoints.hub" in imported
    assert imported.isdisjoint({"torch", "transformers", "huggingface_hub"})
    assert "learner: hf/acme/model" in result.stdout
    assert servers.read_events() == []
