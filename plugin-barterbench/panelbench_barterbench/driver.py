"""The turn loop of one match."""

from random import Random

from panelbench import Case, Table
from panelbench_barterbench.anchor import choose_anchor_move
from panelbench_barterbench.generator import shuffle_copy
from panelbench_barterbench.market import Market
from panelbench_barterbench.parsing import parse_move
from panelbench_barterbench.prompts import PromptBuilder
from panelbench_barterbench.seating import ANCHOR, assign_seats, format_seat_name


async def play(table: Table, case: Case, seed: int) -> None:
    scenario, wording = case.data["scenario"], case.data["wording"]
    assignment = assign_seats(case, seed)
    table.log("start", **assignment._asdict())
    market, prompt_builder = Market(scenario["agents"]), PromptBuilder(wording, scenario["max_rounds"])
    traders, turn_order_rng = list(enumerate(assignment.models)), Random(assignment.engine_seed)
    anchor_rngs = {trader: Random(assignment.source_seed + trader) for trader, model in traders if model == ANCHOR}

    for round_index in range(scenario["max_rounds"]):
        for trader, model in shuffle_copy(traders, turn_order_rng):
            observation = market.observe(trader)
            if model == ANCHOR:
                move = choose_anchor_move(observation, anchor_rngs[trader], wording)
            else:
                reply = await table.ask(
                    format_seat_name(trader),
                    prompt_builder.build_messages(observation, round_index),
                    tools=prompt_builder.tools,
                )
                move = parse_move(reply, wording)
                prompt_builder.record_move(trader, move, round_index)
            table.log(
                "turn",
                round=round_index,
                agent=trader,
                model=model,
                contestant=model,
                action=move.action,
                message=move.message,
                reasoning=move.reasoning,
                **market.apply(trader, move, round_index),
            )
        if market.all_targets_met:
            break
