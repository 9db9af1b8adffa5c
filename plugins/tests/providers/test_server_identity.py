"""A run on the user's own server is tied to its address and to the weights that the server reports."""

from functools import partial

import pytest

import panelbench
from panelbench import RunStopped, SetupError
from tools.scripted_provider import ScriptedResponse, start_scripted_provider


def build_model_listing(weights_path):
    entry = {"id": "model", "root": weights_path, "max_model_len": 100_000}
    return {"/v1/models": ScriptedResponse({"data": [entry]})} if weights_path else {}


def list_moves(run):
    return {call["content"] for call in run.calls()}


@pytest.mark.parametrize(
    "weights_paths", [(None, None), ("/ckpt/1", "/ckpt/2"), ("/ckpt/1", None), (None, "/ckpt/2"), ("model", "model")]
)
def test_another_checkpoint_behind_the_same_name_and_address_gets_its_own_run(serve, play, weights_paths):
    server = serve(lambda request: "old", build_model_listing(weights_paths[0]))
    old_run = play(server, out=None)
    server.script, server.pages = lambda request: "new", build_model_listing(weights_paths[1])
    assert (list_moves(play(server, out=None)), list_moves(old_run)) == ({"new"}, {"old"})


def test_a_finished_run_is_reused_for_the_same_weights(serve, play):
    server, runs = serve(), []
    for path in ("/ckpt/1", "/ckpt/2", "/ckpt/1", "/ckpt/2"):
        server.pages = build_model_listing(path)
        runs.append(play(server, out=None))
    assert runs[:2] == runs[2:]
    assert runs[0] != runs[1]


def test_a_checkpoint_that_is_overwritten_in_place_gets_its_own_run(serve, play, tmp_path):
    weights_file, runs = tmp_path / "latest" / "model.safetensors", []
    weights_file.parent.mkdir()
    server = serve(pages=build_model_listing(str(weights_file.parent)))
    for fill_byte in (b"a", b"b", b"a"):
        weights_file.write_bytes(bytes(2_000_000) + fill_byte * 50_000)
        runs.append(play(server, out=None))
    assert runs[0] == runs[2] != runs[1]
    weights_file.unlink()
    assert play(server, out=runs[0].folder, repeats=2).report()["labels"] == {}


@pytest.mark.parametrize("out", ["run", None])
def test_other_weights_do_not_resume_a_run(serve, play, out):
    server = serve(pages=build_model_listing("/ckpt/1"))
    resume = partial(play, server, turns=3, out=out)
    with pytest.raises(RunStopped):
        resume(token_budget=1)
    server.pages = build_model_listing("/ckpt/2")
    with pytest.raises(SetupError, match=r"weights of its policy openai/model have changed \(root from /ckpt/1 to"):
        resume()
    report = resume(accept_changes=True).report()
    assert "/ckpt/2" in report["labels"]["accepted changes"]
    assert [start["policies"][0]["weights"]["root"] for start in report["starts"]] == ["/ckpt/1", "/ckpt/2"]


@pytest.mark.parametrize(
    "weights_paths",
    [(None, None), ("/ckpt/1", "/ckpt/2"), ("/ckpt/1", None), ("model", "model"), ("/ckpt/1", "/ckpt/1")],
)
@pytest.mark.parametrize("role", ["policy", "partner"])
def test_another_address_is_a_change_unless_it_reports_the_same_weights(serve, play, weights_paths, role):
    first_server, second_server = (serve(pages=build_model_listing(path)) for path in weights_paths)
    resume = partial(play, turns=3, **{"policy": lambda request: "hello", role: "openai/model"})
    resume(first_server)
    if weights_paths == ("/ckpt/1", "/ckpt/1"):
        assert "accepted changes" not in resume(second_server, repeats=2).report()["labels"]
    else:
        with pytest.raises(SetupError, match=f"address of its {role} openai/model has changed from {first_server.url}"):
            resume(second_server, repeats=2)


def test_a_start_without_the_server_keeps_the_stored_weights(play):
    with start_scripted_provider(lambda request: "hello", build_model_listing("/ckpt/1")) as server:
        play(server)
    report = play(server).report()
    assert (report["complete"], report["labels"]) == (True, {})
    with start_scripted_provider(lambda request: "hello", build_model_listing("/ckpt/1")) as moved_server:
        assert play(moved_server).report()["labels"] == {}


def test_runs_with_different_partner_weights_cannot_be_compared(serve, play):
    for out in ("a", "b"):
        play(serve(pages=build_model_listing(f"/ckpt/{out}")), policy=str, partner="openai/model", out=out)
    with pytest.raises(SetupError, match="the partner's weights"):
        panelbench.compare("a", "b")
