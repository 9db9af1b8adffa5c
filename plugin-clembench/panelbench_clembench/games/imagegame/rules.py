"""The driver of Imagegame. In each round the giver sends a command, and the follower replies with the whole grid."""

import re

from panelbench import Case, Table
from panelbench_clembench.dialogue import Speaker
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.imagegame import FOLLOWER, GIVER


async def play(table: Table, case: Case, seed: int) -> None:
    data, giver, follower = case.data, Speaker(GIVER), Speaker(FOLLOWER)
    for round_index in range(data["max_rounds"]):
        instructions = "" if round_index else f"{data['giver_prompt']}\n{data['target']}\n"
        command = await giver.ask(table, instructions + data["question"])
        if re.match(data["done_pattern"], command, re.IGNORECASE):
            table.log("done")
            return
        if not re.match(data["command_pattern"], command, re.IGNORECASE):
            giver.log_fault(table, "not_a_command", reply=quote_text(command))
            return

        grid = await follower.ask(table, command if round_index else f"{data['follower_prompt']}\n\n{command}")
        if not re.match(data["grid_pattern"], grid):
            follower.log_fault(table, "not_a_grid", reply=quote_text(grid))
            return
        table.log("round", command=command, grid=grid)
