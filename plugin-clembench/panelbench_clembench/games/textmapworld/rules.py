"""The driver that all three Textmapworld variants share, and the base variant's scores."""

import re
from collections.abc import Callable

from attrs import field, frozen

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker, fill_template
from panelbench_clembench.games.textmapworld import GUESSER, MAX_REPLIES
from panelbench_clembench.games.textmapworld.maps import find_efficient_steps, get_seen_rooms
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, ScoreMap, build_outcome_scores, compute_harmonic_mean


@frozen
class Go:
    """A move. `details` is added to the `move` event if the room has an exit in `direction`."""

    direction: str
    details: Json = field(factory=dict)


@frozen
class Stop:
    pass


@frozen
class InvalidReply:
    """A reply that aborts the episode by violating `rule`."""

    rule: str


Action = Go | Stop | InvalidReply


def parse_action(data: Json, reply_text: str) -> Action:
    if re.search(data["stop_pattern"], reply_text, re.IGNORECASE):
        return Stop()
    move = re.search(data["move_pattern"], reply_text, re.IGNORECASE)
    return Go(move[1].lower()) if move else InvalidReply("format")


async def play(
    table: Table, case: Case, seed: int, *, parse_reply: Callable[[Json, str], Action] = parse_action
) -> None:
    data, guesser = case.data, Speaker(GUESSER)
    exits, room = data["exits"], data["start"]
    prompt = fill_template(data["prompt"], INITIAL_ROOM=room, INITIAL_DIRECTIONS=", ".join(exits[room]))

    for reply_number in range(1, MAX_REPLIES + 1):
        match parse_reply(data, await guesser.ask(table, prompt)):
            case Stop():
                table.log("stop")
                return
            case InvalidReply(rule):
                guesser.log_fault(table, rule)
                return
            case Go() if reply_number == MAX_REPLIES:
                table.log("turns_limit")
            case Go(direction, details) if direction in exits[room]:
                room = exits[room][direction]
                table.log("move", direction=direction, room=room, **details)
                prompt = fill_template(data["moved"], DIRECTIONS=", ".join(exits[room]), ANOTHER_ROOM=room)
            case Go():
                guesser.log_fault(table, "no such exit")
                prompt = fill_template(data["blocked"], DIRECTIONS=", ".join(exits[room]), SAME_ROOM=room)


def get_path(replay: Replay) -> list[str]:
    return [replay.case.data["start"], *(move["room"] for move in replay.logged("move"))]


def classify_move_efficiency(replay: Replay) -> list[bool]:
    exits, path = replay.case.data["exits"], get_path(replay)
    return [path[index] in find_efficient_steps(exits, path[:index]) for index in range(1, len(path))]


def ends_with_loop(rooms: list[str]) -> bool:
    return len(rooms) >= 4 and len(set(rooms[-4:])) < 3


def compute_path_scores(replay: Replay, efficiency_flags: list[bool]) -> ScoreMap:
    """Return the path's scores. Blocked moves are not counted, so upstream's `invalid_moves` is always 0."""
    exits, path = replay.case.data["exits"], get_path(replay)
    efficiency = sum(efficiency_flags) / len(efficiency_flags) * 100 if efficiency_flags else 0
    exploration = len(set(path)) / len(exits) * 100
    return {
        "Main Score": compute_harmonic_mean(efficiency, exploration),
        "efficiency": efficiency,
        "exploration": exploration,
        "moves": len(efficiency_flags),
        "valid_moves": len(efficiency_flags),
        "invalid_moves": 0,
        "stopped": 1,
        "turns_limit": 0,
        "loops": sum(ends_with_loop(path[: index + 1]) for index in range(len(path))),
        "number_visited": len(set(path)),
        "seen": len(get_seen_rooms(exits, set(path))),
    }


def build_episode_scores(replay: Replay, path_scores: ScoreMap, *, won: bool) -> ScoreMap:
    """Add the outcome to `path_scores`. An episode without a stop is aborted, and its path scores are all None."""
    stopped = bool(replay.logged("stop"))
    return {
        **build_outcome_scores(aborted=not stopped, won=won),
        **(path_scores if stopped else dict.fromkeys(path_scores)),
    }


def compute_native_scores(replay: Replay) -> NativeScores:
    efficiency_flags = classify_move_efficiency(replay)
    path_scores = compute_path_scores(replay, efficiency_flags)
    turns = [{"efficient_move": int(is_efficient)} for is_efficient in efficiency_flags]
    return NativeScores(build_episode_scores(replay, path_scores, won=path_scores["exploration"] == 100), turns)
