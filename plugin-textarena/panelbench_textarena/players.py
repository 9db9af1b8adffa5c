"""The scripted players. They exercise the games and know no strategy."""

import random
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module

from panelbench import Case, Control, Message, Metrics, Request
from panelbench_textarena.game_spec import GameSpec
from panelbench_textarena.library import Environment

INVALID_REPLY = "?"
RECENT_MOVE_COUNT = 12
MAX_OBSERVATION_LENGTH = 6_000
_BRACKETED_MOVE = re.compile(r"\[(?!GAME\]|Player)[^\[\]\n]{1,60}\]")
_ECHOED_REPLY = re.compile(r"^\[(?!GAME\])[\w ]+\] \[", re.MULTILINE)


def reply_as_reference(spec: GameSpec, request: Request) -> str:
    """Return one of the last moves that the observation shows, chosen by its hash. The move may be invalid.

    Aimless play may never end, so this forfeits once the observation is long. A game that does not score a forfeit
    gets the control's replies instead.
    """
    observation = request.messages[-1]["content"]
    moves: list[str] = _BRACKETED_MOVE.findall(observation)[-RECENT_MOVE_COUNT:]
    if spec.scripted_replies or not moves or len(observation) > MAX_OBSERVATION_LENGTH:
        return _reply_as_control(spec, request.messages)
    return moves[zlib.crc32(observation.encode(errors="replace")) % len(moves)]


def create_controls(spec: GameSpec) -> dict[str, Control]:
    """Return the control `fixed`, which must get the same rewards at a table as without one."""
    return {
        "fixed": Control(
            lambda case, request: _reply_as_control(spec, request.messages), partial(_play_without_table, spec)
        )
    }


def _reply_as_control(spec: GameSpec, messages: list[Message]) -> str:
    replies = spec.scripted_replies or (INVALID_REPLY,)
    return replies[len(_ECHOED_REPLY.findall(messages[-1]["content"])) % len(replies)]


def _play_without_table(spec: GameSpec, case: Case, seed: int) -> Metrics:
    """Return the rewards that the library gives the control, without the driver, the journal or the scorer."""
    with _preserve_global_random():
        environment = Environment(spec, case.data["env_id"], case.data["seed"])
        while not environment.step(_reply_as_control(spec, environment.observe().messages)).is_done:
            pass
        rewards = {seat: result.reward for seat, result in environment.close().items()}
    return {"reward": rewards[case.data.get("learner_seat", spec.seats[0])], "seat_scores": rewards}


@contextmanager
def _preserve_global_random() -> Iterator[None]:
    numpy_random = import_module("numpy.random")
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(numpy_random.set_state, numpy_random.get_state())
        yield
