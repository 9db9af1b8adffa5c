"""A run is tied to the contents of its checkpoint's files."""

from pathlib import Path

import pytest

from panelbench import SetupError


@pytest.mark.parametrize(
    "changed_file", ["adapter/adapter_model.safetensors", "base/model.safetensors", "base/chat_template.jinja"]
)
def test_changed_files_are_not_resumed(changed_file, servers, create_checkpoint, create_game):
    create_checkpoint("base")
    policy, game = create_checkpoint("adapter", base="base"), create_game()
    game.run(policy, out="run")
    Path(changed_file).write_text("dog")
    with pytest.raises(SetupError, match="the weights of its policy hf/adapter have changed"):
        game.run(policy, out="run", repeats=2)
    assert len(servers.read_events("start")) == 1


def test_training_state_is_not_part_of_the_identity(servers, create_checkpoint, create_game):
    policy, game = create_checkpoint("model"), create_game()
    game.run(policy, out="run")
    for name in ("optimizer.pt", "optimizer.safetensors", "trainer_state.json", "training_args.bin", "train.py"):
        Path("model", name).write_text("state")
    game.run(policy, out="run", repeats=2)
    assert len(servers.read_events("request")) == 2


def test_new_weights_get_a_new_default_directory(servers, create_checkpoint, create_game):
    game = create_game()
    for reply_text in ("cat", "dog", "cat"):
        game.run(create_checkpoint("model", reply_text))
    assert (game.replies, len(list(Path("runs").iterdir()))) == (["cat", "dog"], 2)


def test_server_arguments_are_part_of_the_identity(servers, create_checkpoint, create_game, monkeypatch):
    policy, game = create_checkpoint("model"), create_game()
    game.run(policy, out="run")
    monkeypatch.setenv("PANELBENCH_HF_SERVER_ARGS", "--dtype float16")
    with pytest.raises(SetupError, match="PANELBENCH_HF_SERVER_ARGS from none to"):
        game.run(policy, out="run", repeats=2)


def test_weights_that_are_overwritten_before_their_turn_are_not_played(servers, create_checkpoint, create_game):
    def overwrite_weights(request):
        Path("b/model.safetensors").write_text("new")
        return "done"

    policies, game = [create_checkpoint("a"), create_checkpoint("b")], create_game(has_partner=True)
    with pytest.raises(SetupError, match="the files of hf/b changed"):
        game.run(policies, partner=overwrite_weights)
    assert game.replies == ["cat", "done"]
