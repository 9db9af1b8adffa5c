from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelbench_openspiel.games import (
    BREAKTHROUGH,
    CHESS,
    CONNECT_FOUR,
    DOTS_AND_BOXES,
    KUHN_POKER,
    NIM,
    RULES_BY_GAME,
)
from panelbench_openspiel.parsing import parse_move
from panelbench_openspiel.position import Position

DEAL = (0, 2, 4)
ITALIAN_OPENING = "e4 e5 Nf3 Nc6 Bc4 Nf6 Nc3 Bb4"
BISHOP_OR_PAWN_CAPTURES = "d4 e5 Bd2 Bb4 Nc3 Bxc3"


@pytest.mark.parametrize(
    "reply_text",
    [
        "3",
        "**3**\n",
        "I play column 3.",
        "Column 2 loses, and 4 is full.\nFinal answer: 3",
        "I must not play 2. Final Answer: 3",
        "**Final Answer:** `3`",
        "### Final Answer\n\n**Column 3**",
        "Final answer:\n```\n3\n```",
        "Final answer: [3]",
        "FINAL ANSWER: <3>",
        "Final answer: 3 (it blocks 4)",
        "Final answer: 3. Because 4 loses.",
        "Final answer: 3 to block the threat",
        "Final answer: 3\n\nNext I would play 5. That is my final answer",
        "Final answer: 2\nWait, that loses.\nFinal answer: 3",
        "Final answer: 3\nMove: 5 would come next",
        "The final answer is $\\boxed{3}$.",
        "Options: 1, 2\n\\[\n\\boxed{\\text{3}}\n\\]",
        "Hmm, 2 or 3.\n<answer>3</answer>",
        '```json\n{\n  "reason": "blocks 4",\n  "move": "3"\n}\n```',
        "Final answer: (3)",
        "Final answer - 3",
        "Final answer: I will play column <b>3</b>",
        "Final answer: 3, blocking column 4",
        "## Final Answer\r\n3",
        "<final_answer>3</final_answer>",
        "Final answer: 3\nI hope the final answer is correct.",
        "Final answer: 2\nWait, no. So the final answer is 3.",
        "Final answer: 2\nWait, no.\n\\boxed{3}",
        "If my final move is 2, I lose. So \\boxed{3}",
        'I must end with "Final answer: MOVE".\n\\boxed{3}',
        "<think>Final answer: 2</think>\n3",
        "Final answer: 2, I think\n</think>Final answer: 3",
    ],
)
def test_the_answer_is_parsed_despite_reasoning_and_markup(reply_text):
    assert parse_move(Position(CONNECT_FOUR), reply_text) == "3"


@pytest.mark.parametrize(
    ("reply_text", "reason"),
    [
        ("I must not play 2. Final Answer: 9", "illegal_move"),
        ("Final answer: 3\nNo. Final answer: 9", "illegal_move"),
        *((f"Final answer: {answer}", "illegal_move") for answer in ("12", "-1", "1.5", "MOVE", "not 2", "2 loses")),
        *((f"Final answer: 2{rest}", "illegal_move") for rest in (" or 3", ", 3", " (or 3)", ", no, 3", "/3", " 3")),
        *((f"Final answer: 2{rest}", "illegal_move") for rest in (", column 3", ", and 3", "; maybe 3", "\n3")),
        ("Final answer: 2. Hmm, actually 3", "illegal_move"),
        ("Final answer: 2 (column 3 is better)", "illegal_move"),
        ("\\boxed{2} or \\boxed{3}", "illegal_move"),
        ("Final answer:\n1. Look at the board", "no_answer"),
        ("Move: 1 loses\nMove: 2\nMove: 3", "no_answer"),
        ("If my final move is 2, I lose.", "no_answer"),
        ("", "no_answer"),
        ("Final answer:", "no_answer"),
        ("I should probably not play 2", "no_answer"),
        ("1. Look at the board", "no_answer"),
        ("The legal moves are:\n1\n2", "no_answer"),
        ("<think>Perhaps. Final answer: 2", "no_answer"),
        ("<think>Final answer: 2</think>", "no_answer"),
    ],
)
def test_an_unclear_or_illegal_answer_is_rejected(reply_text, reason):
    assert parse_move(Position(CONNECT_FOUR), reply_text).reason == reason


@pytest.mark.parametrize(
    ("rules", "history", "answers", "expected_move"),
    [
        (CHESS, "", ["Nf3", "g1f3", "G1F3", "Ng1-f3", "Ngf3", "1. Nf3", "Nf3!"], "Nf3"),
        (CHESS, "e4", ["1...e5", "e7-e5", "e5 (the open game)"], "e5"),
        (CHESS, ITALIAN_OPENING, ["O-O", "0-0", "e1g1", "5. O-O"], "O-O"),
        (CHESS, ITALIAN_OPENING, ["Bxf7+", "Bxf7", "Bf7"], "Bxf7+"),
        (CHESS, BISHOP_OR_PAWN_CAPTURES, ["Bxc3", "d2c3"], "Bxc3"),
        (CHESS, BISHOP_OR_PAWN_CAPTURES, ["bxc3", "b2xc3"], "bxc3"),
        (CHESS, "a4 b5 axb5 h6 b6 h5 bxa7 h4", ["axb8=Q", "axb8Q", "a7b8q"], "axb8=Q"),
        (BREAKTHROUGH, "", ["A5-A4", "a5 to a4", "a5 -> a4"], "a5a4"),
        (DOTS_AND_BOXES, "", ["b1a1", "a1-b1"], "a1b1"),
        (NIM, "", ["c2", "C 2"], "C2"),
        (KUHN_POKER, "bet", ["Call.", "I call", "call 1 chip"], "call"),
    ],
)
def test_other_notations_name_the_same_move(rules, history, answers, expected_move):
    position = Position(rules, DEAL, history.split())
    assert {parse_move(position, f"Final answer: {answer}") for answer in answers} == {expected_move}


def test_an_ambiguous_chess_move_is_illegal():
    position = Position(CHESS, moves=["d4", "d5", "Nf3", "e6"])
    assert parse_move(position, "Final answer: Nd2").reason == "illegal_move"


@given(st.sampled_from(list(RULES_BY_GAME.values())), st.integers(), st.text(st.characters(exclude_characters="<")))
def test_every_legal_move_is_parsed_unchanged_after_any_reasoning(rules, seed, reasoning):
    position, random = Position(rules, DEAL), Random(seed)
    while not position.is_over and len(position.moves) < 20:
        move = random.choice(position.list_legal_moves())
        assert parse_move(position, f"{reasoning}\n**Final answer: {move}.**") == move
        position.apply_move(move)
