"""The rules of clembench's Deal or No Deal, on fixed items and values.

There is a candy, a glue and 3 canvases, worth 1, 0 and 3 each to the opener, and 1, 3 and 2 to the responder.
"""

import pytest

from panelbench_clembench.games.dond.declaration import GAME

PANEL = "clembench-v3/dond"
MEGABYTE = 2**20
CASE_DATA = {
    "cooperative": True,
    "items": [["candy", "candies", 1], ["glue", "glues", 1], ["canvas", "canvases", 3]],
    "values": {"opener": [1, 0, 3], "responder": [1, 3, 2]},
}

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture
def play_dond(play):
    return lambda replies, **overrides: play(PANEL, replies, **(CASE_DATA | overrides))


def get_reason_and_score(result):
    return GAME.implementation.reasons.outcome(result.replay).reason, result.metrics["main_score"]


def list_prompts(result):
    return [call.messages[-1]["content"] for call in result.replay.calls]


@pytest.mark.parametrize(
    "proposal",
    [
        "[Proposal: 1 candy, 3 canvases]",
        "So: [ PROPOSAL:3 canvas , 1 Candies, ] [sic]",
        "[proposal: 3 canvas, 1 candied]",
    ],
)
def test_a_proposal_is_parsed_leniently(play_dond, proposal):
    assert get_reason_and_score(play_dond([proposal, "[Proposal: 1 glue]"])) == ("best_deal", 100)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Hello [waves]", "not_a_proposal"),
        ("[Proposal: one candy]", "not_count_and_name"),
        ("[Proposal: 1 big candy]", "not_count_and_name"),
        ("[Proposal: 1 hat]", "unknown_item"),
        ("[Proposal: 1 canvas, 2 canvases]", "repeated_item"),
        ("[Proposal: 4 canvases]", "more_than_available"),
        ("[Proposal: \u00bd candy]", "unreadable_number"),
        pytest.param(f"[Proposal: 1 {'ay' * (MEGABYTE // 2)}]", "unknown_item", id="a word that is slow to stem"),
    ],
)
def test_an_invalid_proposal_aborts_the_episode(play_dond, reply, reason):
    assert get_reason_and_score(play_dond([reply])) == (reason, None)


@pytest.mark.parametrize("message", ["[Proposal:\n1 candy]", "[" * MEGABYTE], ids=["two lines", "never closed"])
def test_brackets_that_do_not_close_on_their_line_are_forwarded_as_a_message(play_dond, message):
    assert list_prompts(play_dond([message, "[Proposal:]", "[Proposal:]"]))[1].endswith(message)


@pytest.mark.parametrize("replies", [["[Proposal:]", "Wait."], ["Hello."] * 11], ids=["after a proposal", "at the end"])
def test_a_message_when_a_proposal_is_due_aborts_the_episode(play_dond, replies):
    result = play_dond(replies)
    assert (get_reason_and_score(result), len(result.replay.calls)) == (("no_proposal", None), len(replies))


def test_proposals_that_overlap_score_zero(play_dond):
    assert get_reason_and_score(play_dond(["[Proposal: 2 canvases]"] * 2)) == ("conflict", 0)


def test_taking_everything_is_optimal_only_in_semi_competitive_mode(play_dond):
    replies = (
        ["[Proposal: 1 candy, 3 canvases]", "[Proposal: 1 glue]"],
        ["[Proposal:]", "[Proposal: 1 candy, 1 glue, 3 canvases]"],
    )
    assert [play_dond(episode_replies).primary for episode_replies in replies] == pytest.approx([100, 100 * 10 / 13])
    assert [play_dond(episode_replies, cooperative=False).primary for episode_replies in replies] == [100, 100]


def test_only_the_openers_empty_reply_is_replaced_by_the_silence_text(play_dond):
    result = play_dond(["", "", "[Proposal:]", "[Proposal:]"])
    first, second, third, _ = list_prompts(result)
    assert second.endswith(result.replay.case.data["silence"])
    assert third == first


def test_a_seats_drawing_has_only_its_own_values_and_proposal(play_dond):
    replay = play_dond(["[Proposal: 2 canvases]", "[Proposal: 3 canvases]"]).replay
    assert GAME.implementation.draw_for(replay, "opener")[0].rows[2] == ["canvas", 3, 3, 2]
    assert GAME.implementation.draw(replay)[0].rows[2][2:] == [3, 2, 2, 3]
