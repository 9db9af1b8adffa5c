"""The results of verifying a run."""

from typing import Any

from attrs import asdict, frozen


@frozen
class Mismatch:
    """A stored value that replaying does not reproduce. `subject` is the id of a panel or a summary."""

    subject: str
    message: str
    game: int | None = None
    case: str | None = None
    call: int | None = None

    def __str__(self) -> str:
        game = "" if self.game is None else f", game {self.game} ({self.case})"
        call = "" if self.call is None else f", call {self.call}"
        return f"{self.subject}{game}{call}: {self.message}"


@frozen
class Verification:
    """The result of `verify`, with the `mismatches` that it found.

    `games`, `calls` and `aggregates` count what was recomputed, and `unscored` counts the selected episodes that have
    no score.
    """

    games: int
    calls: int
    aggregates: int
    unscored: int
    mismatches: tuple[Mismatch, ...]

    @property
    def passed(self) -> bool:
        """Whether there is no mismatch. An incomplete run can pass."""
        return not self.mismatches

    def as_json(self) -> dict[str, Any]:
        """Return what `panelbench verify --json` prints."""
        return {"passed": self.passed, **asdict(self)}
