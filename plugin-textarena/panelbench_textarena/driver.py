"""Plays one episode with TextArena's own loop, within two limits on the number of calls."""

from panelbench import Case, GameFailed, Table
from panelbench_textarena.game_spec import GameSpec
from panelbench_textarena.library import Environment

MAX_CONSECUTIVE_INVALID_MOVES = 12
"""Some games ask forever after invalid moves. The others end, or move on to another seat, well before this many."""


async def play_episode(spec: GameSpec, table: Table, case: Case, seed: int) -> None:
    """Play `case`. Raise `GameFailed` at a limit, because TextArena has no reward for an unfinished episode."""
    with table.isolated_random(numpy=spec.uses_numpy_random):
        environment = Environment(spec, case.data["env_id"], case.data["seed"])
        consecutive_invalid_count = 0
        for _ in range(spec.max_calls):
            turn = environment.observe()
            reply = await table.ask(turn.seat, turn.messages)
            is_done, rejection = environment.step(reply.content or "")
            if rejection is not None:
                table.log("invalid_move", seat=turn.seat, reason=rejection)
            if is_done:
                table.log("end", **{seat: result._asdict() for seat, result in environment.close().items()})
                return
            consecutive_invalid_count = 0 if rejection is None else consecutive_invalid_count + 1
            if consecutive_invalid_count == MAX_CONSECUTIVE_INVALID_MOVES:
                raise GameFailed(
                    "episode_cap",
                    f"TextArena did not end the episode after {consecutive_invalid_count} invalid moves in a row",
                )
    raise GameFailed("episode_cap", f"TextArena did not end the episode within {spec.max_calls:,} calls")
