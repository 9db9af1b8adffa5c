"""The reasons for scores. They are derived from the stored replay, and never change a score."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from attrs import field, frozen

from panelbench_core.spec.replay import Replay

Verdict = Literal["won", "partial", "lost", "aborted"]
"""`won` is the best score that the game allowed, `partial` is less, and `lost` and `aborted` are the lowest."""


@frozen
class Reason:
    """A kind of ending, with its `verdict`. `about` is a short description that must not reveal any seat's secret."""

    verdict: Verdict
    about: str


@frozen
class Outcome:
    """How one scored episode ended.

    Attributes:
        reason: A key of `Reasons.endings`.
        text: A one-sentence description.
        seat: The seat at fault, if any.
    """

    reason: str
    text: str
    seat: str | None = None


@frozen
class InvalidMove:
    """A reply that broke a rule.

    Attributes:
        reason: A key of `Reasons.faults`.
        text: A one-sentence description.
        call: The index of the call in `Replay.calls`.
    """

    reason: str
    text: str
    call: int


@frozen(kw_only=True)
class Reasons:
    """A game's kinds of ending and of invalid move, and the functions that classify a scored replay.

    Attributes:
        endings: Each kind of ending, by code.
        outcome: Returns the `Outcome` of a replay.
        faults: The description of each kind of invalid move, by code.
        invalid_moves: Returns the invalid moves in a replay.
    """

    endings: Mapping[str, Reason]
    outcome: Callable[[Replay], Outcome]
    faults: Mapping[str, str] = field(factory=dict)
    invalid_moves: Callable[[Replay], Sequence[InvalidMove]] = lambda replay: ()
