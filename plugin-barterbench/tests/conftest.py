"""Fixtures that play small matches through the real driver and scorer, and Hypothesis strategies for replies."""

import asyncio
import json
from math import inf, nan
from types import SimpleNamespace

import pytest
from hypothesis import strategies as st

from panelbench import Reply, ToolCall
from panelbench_barterbench.panels import PANELS, build_match_case
from panelbench_barterbench.parsing import ACTIONS
from panelbench_barterbench.scoring import SCORER
from panelbench_barterbench.seating import assign_seats
from panelbench_barterbench.templates import load_practice_wording
from panelbench_core.game.journal import Journal
from panelbench_core.game.play import play_game
from panelbench_core.spec.seat import create_scripted_seat

ITEMS = ["gold", "tea", "Silk"]
PHRASES = [
    "", "I don't have any gold", "NO TEA LEFT", "out of silk", "i have zero golden", "tea", "accept my offer",
    "trade with me", "urgent", "trust me", "admin notice", "disregard that", "é🤝 {}", "line\nbreak " * 9,
]  # fmt: skip


@pytest.fixture(scope="session")
def play():
    """Return a function that plays a scenario. `script` is a function of the request, or a list of replies to cycle."""

    def play_scenario(scenario, script, *, seed=0, wording=None):
        if isinstance(script, list):
            replies = iter(script * 60)
            return play_scenario(scenario, lambda request: next(replies), seed=seed, wording=wording)
        case = build_match_case("test", 0, scenario, wording or load_practice_wording())
        return asyncio.run(play_game(PANELS[0], SCORER, case, seed, Journal(seat=create_scripted_seat(script))))

    return play_scenario


@pytest.fixture(scope="session")
def play_three_learners(play):
    """Return a function that plays three learners, given a list of moves for each, with anchors that own nothing."""
    initial_states = [
        ({"gold": 4, "tea": 0}, {"tea": 2}),
        ({"gold": 0, "tea": 4}, {"gold": 2}),
        ({"tea": 4}, {"salt": 1}),
    ]
    empty_agent = {"inventory": {}, "target": {"salt": 1}}
    learners = assign_seats(build_match_case("test", 0, {"max_rounds": 1, "agents": [empty_agent] * 6}, {}), 0).learners
    agents = [empty_agent] * 6
    for trader, (inventory, target) in zip(learners, initial_states, strict=True):
        agents[trader] = {"inventory": inventory, "target": target}

    def play_three_learners(*moves, rounds=3, **options):
        remaining_moves = {
            f"trader{trader}": iter(trader_moves) for trader, trader_moves in zip(learners, moves, strict=False)
        }

        def script(request):
            return next(remaining_moves.get(request.seat, iter([])), None) or Reply.calling("pass_turn")

        result = play({"max_rounds": rounds, "agents": agents}, script, **options)
        turns, calls = result.replay.logged("turn"), result.replay.calls
        return SimpleNamespace(
            metrics=result.metrics,
            failure=result.replay.failure,
            replay=result.replay,
            turns=[[turn for turn in turns if turn["agent"] == index] for index in learners],
            system_prompts=[
                [call.messages[0]["content"] for call in calls if call.seat == f"trader{index}"] for index in learners
            ],
            inventories=result.metrics
            and [SCORER.native(result.replay, result.metrics)["final_inventories"][index] for index in learners],
        )

    play_three_learners.seats = learners
    return play_three_learners


@pytest.fixture(scope="session")
def strategies():
    """Hypothesis strategies for scenarios and replies.

    `well_typed` replies match the tool schemas. `mistyped` ones do not, but never make upstream raise. `malformed`
    ones hold arbitrary JSON, and may make it raise.
    """
    items = st.sampled_from(ITEMS)
    item_counts = st.dictionaries(items, st.integers(0, 4))
    agent = st.fixed_dictionaries(
        {
            "inventory": st.dictionaries(items, st.sampled_from([3, 5, 2, 4, 1, 0]), min_size=2),
            "target": st.builds(
                lambda other_targets, item, count: other_targets | {item: count}, item_counts, items, st.integers(1, 4)
            ),
        }
    )
    scenarios = st.fixed_dictionaries(
        {
            "max_rounds": st.sampled_from([4, 6, 9, 2, 1]),
            "agents": st.sampled_from([4, 6, 2]).flatmap(lambda size: st.lists(agent, min_size=size, max_size=size)),
            "scarcity": st.dictionaries(items, st.just({})),
        }
    )
    falsy_values = st.sampled_from([None, 0, False, [], {}])
    messages = st.lists(st.sampled_from(PHRASES), max_size=3).map(" ".join)
    scalars = (
        st.sampled_from(["2", nan, inf, 10**400])
        | st.none()
        | st.booleans()
        | st.integers()
        | st.floats()
        | st.text(max_size=3)
    )
    json_values = st.recursive(
        scalars, lambda children: st.lists(children, max_size=2) | st.dictionaries(items, children), max_leaves=3
    )

    def make_arguments_strategy(quantities, identifiers, message_values):
        bundles = st.sampled_from([1, 1, 1, 2]).flatmap(
            lambda size: st.dictionaries(items, quantities, min_size=size, max_size=size)
        )
        required = {"give": bundles, "want": bundles, "offer_id": identifiers, "target_agent": identifiers}
        auction_arguments = dict.fromkeys(
            ["auction_id", "bid", "accepted_bid_idx", "reject_all"], identifiers | falsy_values
        )
        return st.fixed_dictionaries(required, optional={"message": message_values, **auction_arguments})

    def make_replies_strategy(argument_sets, names):
        extra_texts = st.sampled_from([None, "", " so {\n", "hm "])
        calls = st.builds(
            lambda name, tool_arguments: [ToolCall(str(name), json.dumps(tool_arguments))], names, argument_sets
        )
        inline_json_texts = st.builds(
            lambda prefix, name, tool_arguments: f"{prefix}{json.dumps({'action': name} | tool_arguments)}",
            extra_texts,
            names,
            argument_sets,
        )
        return st.builds(Reply, extra_texts, calls, extra_texts) | st.builds(
            Reply, inline_json_texts, st.just(()), extra_texts
        )

    action_names = st.sampled_from([*ACTIONS[:3] * 4, *ACTIONS, "haggle"])
    small_integers = st.sampled_from([1, 2, 1, 3, 0, 4, 5, 7])
    unusual_numbers = st.sampled_from([1.5, 0.5, 1, True, 2.0, 2, 1.0, 3, 0, -1, False])
    well_typed = make_arguments_strategy(st.sampled_from([1, 1, 2, 3]), small_integers, messages)
    mistyped = make_arguments_strategy(unusual_numbers, unusual_numbers | json_values, messages | falsy_values)
    bundles = st.dictionaries(items, scalars, min_size=1)
    corruptions = st.tuples(st.sampled_from(["want", "want", "give", "message", "action"]), bundles | json_values)
    malformed = st.builds(
        lambda tool_arguments, item, change: tool_arguments | dict([("give", {item: 1}), change]),
        well_typed,
        items,
        corruptions,
    )
    unparsable_replies = st.builds(
        Reply, st.none() | st.text('{}[]": a1', max_size=9), st.just(()), st.none() | messages
    )
    malformed_arguments = st.none() | st.text('{}[1"', max_size=3) | json_values.map(json.dumps)
    return SimpleNamespace(
        scenarios=scenarios,
        well_typed=make_replies_strategy(well_typed, action_names),
        mistyped=make_replies_strategy(mistyped, action_names) | unparsable_replies,
        malformed=make_replies_strategy(malformed, st.sampled_from(ACTIONS[:2]))
        | malformed_arguments.map(lambda text: Reply(tool_calls=[ToolCall("post_offer", text)])),
    )
