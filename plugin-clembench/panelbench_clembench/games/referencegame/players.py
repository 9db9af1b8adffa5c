"""Scripted players of Referencegame, and the secrets that the leak check changes."""

import re

from panelbench import Case, Request, Secret
from panelbench_clembench.controls import build_controls
from panelbench_clembench.games.referencegame import FOLLOWER, GIVER
from panelbench_clembench.games.referencegame.rules import ORDINALS, get_target_names


def build_perfect_reply(case: Case, request: Request) -> str:
    return "Expression: the one I mean" if request.seat == GIVER else f"Answer: {case.data['target_names'][0]}"


CONTROLS = build_controls(build_perfect_reply)


def build_reference_reply(request: Request) -> str:
    """As giver, list the filled cells. As follower, pick the grid that matches such a list, or else the first."""
    prompt = request.messages[-1]["content"]
    grids = re.findall(r"(?m)^(?:(?:[X□] ){4,}[X□]\n){5}", prompt)[: len(ORDINALS)]
    descriptions = list(map(_describe_filled_cells, grids))
    if request.seat == GIVER:
        return f"Expression: {descriptions[0]}"
    matching_ordinals = (
        ordinal for ordinal, description in zip(ORDINALS, descriptions, strict=True) if description in prompt
    )
    return f"Answer: {next(matching_ordinals, ORDINALS[0])}"


def _describe_filled_cells(grid: str) -> str:
    rows = [[str(column) for column, cell in enumerate(row.split(), 1) if cell == "X"] for row in grid.splitlines()]
    return f"from the top row down, the filled columns are {'; '.join(' '.join(row) or 'none' for row in rows)}."


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """Only the giver knows which grid is the target, and only the follower knows its own grid order."""
    data, grids = case.data, list(case.data["grids"])
    target_index = ORDINALS.index(data["target_names"][0])
    other_index = (target_index + 1) % len(grids)

    def swap_grids(text: str) -> str:
        return str(
            grids[other_index].join(
                part.replace(grids[other_index], grids[target_index]) for part in text.split(grids[target_index])
            )
        )

    changed_data = {**data, "target_names": get_target_names(other_index)}
    return [
        Secret(GIVER, changed_data | {"giver_prompt": swap_grids(data["giver_prompt"])}),
        Secret(
            FOLLOWER,
            changed_data
            | {"follower_prompt": swap_grids(data["follower_prompt"]), "grids": list(map(swap_grids, grids))},
        ),
    ]
