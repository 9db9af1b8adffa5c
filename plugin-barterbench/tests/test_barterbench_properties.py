"""Invariants of every match, for arbitrary learner replies."""

import json
import re
from collections import Counter
from itertools import combinations, product

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from panelbench_barterbench.inventory import compute_completion
from panelbench_barterbench.scoring import SCORER
from panelbench_barterbench.view import draw_match


def play_generated_match(data, play, strategies, replies):
    scenario, script = data.draw(strategies.scenarios), data.draw(st.lists(replies, min_size=3, max_size=8))
    return scenario, play(scenario, script, seed=data.draw(st.integers(0, 99)))


def sum_inventories(inventories):
    return sum(map(Counter, inventories), Counter())


@settings(max_examples=100)
@given(st.data())
def test_items_are_conserved_and_no_inventory_goes_negative(play, strategies, data):
    scenario, result = play_generated_match(data, play, strategies, strategies.well_typed | strategies.mistyped)
    prompt_inventories = [
        json.loads(re.search("You hold: (.*)", call.messages[0]["content"])[1]) for call in result.replay.calls
    ]
    final_inventories = SCORER.native(result.replay, result.metrics)["final_inventories"]
    assert sum_inventories(final_inventories) == sum_inventories(agent["inventory"] for agent in scenario["agents"])
    assert min(count for inventory in prompt_inventories + final_inventories for count in inventory.values()) >= 0


@settings(max_examples=20, suppress_health_check=[HealthCheck.filter_too_much, HealthCheck.too_slow])
@given(st.data())
def test_no_request_shows_a_private_offer_between_other_traders(play, strategies, data):
    _, result = play_generated_match(data, play, strategies, strategies.well_typed)
    private_offers = [turn for turn in result.replay.logged("turn") if turn.get("private") and "offer_id" in turn]
    third_party_calls = [
        (call, offer)
        for call, offer in product(result.replay.calls, private_offers)
        if int(call.seat.removeprefix("trader")) not in (offer["agent"], offer["target_agent"])
    ]
    assume(third_party_calls)
    for call, offer in third_party_calls:
        assert f"[#{offer['offer_id']}]" not in call.messages[0]["content"]


@given(st.data())
def test_a_request_shows_its_own_target_and_no_other(play, strategies, data):
    scenario = data.draw(strategies.scenarios)
    for trader, agent in enumerate(scenario["agents"]):
        agent["target"] |= {f"secret{trader}": 1}
    result = play(scenario, data.draw(st.lists(strategies.well_typed, min_size=1, max_size=4)))
    learners = {call.seat.removeprefix("trader") for call in result.replay.calls}
    assert len(learners) == len(scenario["agents"]) // 2
    for call in result.replay.calls:
        # An anchor's target may appear only in the offers and trades in which it requests that item.
        prompt_without_offers = re.sub(
            r'(asks|got) \{"secret\d": 1\}', "", json.dumps(call.messages).replace('\\"', '"')
        )
        assert set(re.findall(r"secret(\d)", prompt_without_offers)) == {call.seat.removeprefix("trader")}
        assert len(learners & set(re.findall(r"secret(\d)", json.dumps(call.messages)))) == 1


@settings(max_examples=150)
@given(st.data())
def test_any_json_ends_in_a_move_or_a_native_error_and_can_be_drawn(play, strategies, data):
    _, result = play_generated_match(
        data, play, strategies, strategies.well_typed | strategies.mistyped | strategies.malformed
    )
    if result.metrics:
        assert all(metric.low <= result.metrics[name] <= metric.high for name, metric in SCORER.metrics.items())
    else:
        assert result.replay.failure.kind == "native_error"
    assert len(draw_match(result.replay)) == 6


def compute_welfare_by_brute_force(inventories, targets):
    def iter_swaps():
        for first_trader, second_trader in combinations(range(len(inventories)), 2):
            for sold_item, bought_item in product(
                sorted(inventories[first_trader]), sorted(inventories[second_trader])
            ):
                for sold_index, bought_index in product(
                    range(inventories[first_trader][sold_item]),
                    range(inventories[second_trader][bought_item] * (sold_item != bought_item)),
                ):
                    swapped_inventories = list(map(Counter, inventories))
                    swapped_inventories[first_trader].update(
                        {sold_item: -sold_index - 1, bought_item: bought_index + 1}
                    )
                    swapped_inventories[second_trader].update(
                        {sold_item: sold_index + 1, bought_item: -bought_index - 1}
                    )
                    yield swapped_inventories

    def compute_welfare(state):
        return round(sum(map(compute_completion, state, targets, strict=False)), 9)

    while (best_inventories := max([inventories, *iter_swaps()], key=compute_welfare)) is not inventories:
        inventories = best_inventories
    return compute_welfare(inventories)


@settings(max_examples=25)
@given(st.data())
def test_max_welfare_equals_a_brute_force_search(play, strategies, data):
    scenario = data.draw(strategies.scenarios)
    inventories, targets = ([agent[part] for agent in scenario["agents"]] for part in ("inventory", "target"))
    max_welfare = play(scenario, ["no move"]).metrics["solvability"]["max_welfare"]
    assert abs(max_welfare - compute_welfare_by_brute_force(inventories, targets)) < 1e-4
