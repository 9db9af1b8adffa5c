"""Properties that hold for every game of clembench-v3."""

from collections import Counter
from functools import partial
from itertools import count
from random import Random

import pytest
from attrs import evolve

import panelbench
from panelbench import Reply
from panelbench_clembench.games import GAMES

SUMMARY = "clembench-v3/clemscore"
NOISE = ["\u0130", "\x00", "\ud800", "{}", "\n\n", "0"]
HUGE_REPLY_LENGTH = 60_000
FILLER_UNITS = [
    "y",
    " ",
    "\n",
    "a ",
    "9",
    "\t,",
    "[",
    "{",
    "(",
    '"',
    "'a', ",
    ":",
    "-",
    "\u0130",
    "\ud800",
    '], "edges": {',
]

parametrize_games = pytest.mark.parametrize("name", GAMES)


@pytest.fixture(scope="session")
def cases(catalog, read_source):
    return {name: catalog.panels[f"clembench-v3/{name}"].load(read_source) for name in GAMES}


def test_the_suite_is_813_episodes_of_self_play(catalog):
    panels = [catalog.panels[name] for name in catalog.summaries[SUMMARY].panels]
    assert (len(panels), catalog.summaries[SUMMARY].games) == (17, 813)
    assert {seat.role for panel in panels for seat in panel.roster} == {"learner", "program"}


def test_cases_from_one_prompt_or_map_share_a_component(cases):
    sizes = {name: set(Counter(case.component for case in game_cases).values()) for name, game_cases in cases.items()}
    assert sizes["referencegame"] == sizes["textmapworld_specificroom"] == {3}


@pytest.mark.parametrize(
    ("names", "shared_key"),
    [
        (["wordle", "wordle_withclue", "wordle_withcritic"], "target"),
        (["textmapworld", "textmapworld_graphreasoning"], "exits"),
    ],
)
def test_games_that_reuse_an_instance_share_its_component(cases, names, shared_key):
    pairs = {(case.component, repr(case.data[shared_key])) for name in names for case in cases[name]}
    assert len(pairs) == len(dict(pairs)) == len(cases[names[0]])


@parametrize_games
def test_case_data_is_under_40000_characters(cases, name):
    assert max(len(repr(case.data)) for case in cases[name]) < 40_000


@parametrize_games
def test_fuzzed_episodes_are_scored_and_explained(catalog, cases, play_case, create_fuzzer, check_explanations, name):
    panel, random = catalog.panels[f"clembench-v3/{name}"], Random(name)
    for case in random.choices(cases[name], k=40):
        result = play_case(panel, case, create_fuzzer(panel, case, random, NOISE))
        assert result.replay.failure is None
        check_explanations(result)


def build_mutating_player(replies, mutated_index, mutate):
    """Return a player that repeats `replies`, applying `mutate` to the one at `mutated_index`.

    After the last reply, it repeats the original at `mutated_index`.
    """
    indices = count()

    def answer_request(request):
        index = next(indices)
        return Reply(
            mutate(replies[mutated_index])
            if index == mutated_index
            else replies[index if index < len(replies) else mutated_index]
        )

    return answer_request


@parametrize_games
def test_no_huge_reply_hangs_or_crashes_an_episode(catalog, cases, play_case, check_explanations, name):
    panel, random = catalog.panels[f"clembench-v3/{name}"], Random(name)
    for filler_unit in FILLER_UNITS:
        case = random.choice(cases[name])
        valid_result = play_case(panel, case, partial(panel.game.controls["scripted-valid"].reply, case))
        replies, filler = (
            [call.reply.content for call in valid_result.replay.calls],
            filler_unit * (HUGE_REPLY_LENGTH // len(filler_unit)),
        )
        mutated_index = random.randrange(len(replies))
        offset = random.randrange(len(replies[mutated_index]) + 1)
        for mutate in (
            lambda text, offset=offset, filler=filler: text[:offset] + filler + text[offset:],
            lambda text, offset=offset, filler=filler: text[:offset] + filler + "!",
            lambda text, offset=offset: (text[:offset] or "x") * (HUGE_REPLY_LENGTH // (offset or 1)),
        ):
            result = play_case(panel, case, build_mutating_player(replies, mutated_index, mutate))
            assert result.replay.failure is None
            check_explanations(result)


@parametrize_games
def test_a_seats_drawing_does_not_depend_on_anothers_secret(catalog, cases, play_case, name):
    """Change a secret and keep the replies fixed. A seat whose requests are unchanged must get the same drawing."""
    panel, random, comparison_count = catalog.panels[f"clembench-v3/{name}"], Random(name), 0
    view = catalog.views[panel.game.name]

    def build_truncated_player(replies):
        remaining_replies = iter(replies)

        def answer_request(request):
            if (reply := next(remaining_replies, None)) is None:
                raise panelbench.GameFailed("transport", "cut off")
            return reply

        return answer_request

    def list_requests(replay, seat):
        return [call.messages for call in replay.calls if call.seat == seat]

    for case in random.sample(cases[name], 4):
        for control in panel.game.controls.values():
            replies = [call.reply for call in play_case(panel, case, partial(control.reply, case)).replay.calls]
            for secret in panel.game.secrets(case, 0):
                for reply_count in {0, 1, 2, 3, len(replies) // 2, len(replies)}:
                    original_result, changed_result = (
                        play_case(panel, variant, build_truncated_player(replies[:reply_count]))
                        for variant in (case, evolve(case, data=secret.data))
                    )
                    # A drawing may show a seat the episode's outcome.
                    same_outcome = original_result.metrics == changed_result.metrics
                    for seat in set(GAMES[name].roles) - {secret.seat}:
                        if same_outcome and list_requests(original_result.replay, seat) == list_requests(
                            changed_result.replay, seat
                        ):
                            assert view.draw_for(original_result.replay, seat) == view.draw_for(
                                changed_result.replay, seat
                            )
                            comparison_count += 1
    assert comparison_count > 0


def test_the_report_has_the_leaderboards_table(cli, mirror):
    run = panelbench.run("clembench-v3", policy="control/invalid-format", out="run")
    [summary] = run.report()["summaries"]
    assert (summary["id"], summary["complete"]) == (SUMMARY, True)
    assert "% played" in cli("report", "run").stdout
