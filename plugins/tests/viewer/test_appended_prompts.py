"""A prompt that extends the seat's previous prompt is shown as its new text."""

import pytest
from playwright.sync_api import expect

import panelbench
from plugins.tests.viewer.pages import build_episode_fragment

PANEL_ID = "train/textarena/TicTacToe-v0/player0"


@pytest.mark.parametrize(("seat", "expected_count"), [("", 3), ("player0", 2)])
def test_a_growing_prompt_shows_only_the_appended_text(open_site, seat, expected_count):
    moves = iter(["[0]", "[3]", "[1]", "[4]", "[2]"])

    def send_move(request):
        return next(moves)

    run = panelbench.run(PANEL_ID, policy=send_move, partner=send_move, games=1, out="run")

    appended_texts = open_site(panelbench.view(run), build_episode_fragment(PANEL_ID, seat=seat)).locator(".appended")

    expect(appended_texts).to_have_count(expected_count)
    expect(appended_texts.last).to_contain_text("[Player 1] [4]")
    expect(appended_texts.last).not_to_contain_text("[Player 1] [3]")
