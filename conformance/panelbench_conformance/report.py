"""The results of the conformance checks."""

from collections.abc import Mapping
from typing import Any

from attrs import asdict, field, frozen

CHECKS = (
    "declarations", "coverage", "controls", "repeat", "concurrency", "process",
    "storage", "resume", "leaks", "thinking", "failures", "replies", "ranges", "reasons",
)  # fmt: skip
NOT_RUN = "not run, since the panel cannot be played"


class ConformanceError(Exception):
    """Raised by a check, with the first violation that it found."""


class CheckSkipped(Exception):
    """Raised by a check that the plugin declares impossible, with the plugin's reason."""


@frozen
class CheckResult:
    """The result of one check of one panel. `detail` describes what was compared, or the violation.

    A `skipped` check neither passed nor failed: `passed` is false, and `detail` has the plugin's reason.
    """

    panel: str
    check: str
    passed: bool
    detail: str
    skipped: bool = False

    @property
    def failed(self) -> bool:
        """Whether the check ran and did not pass."""
        return not (self.passed or self.skipped)


@frozen
class Conformance:
    """The `results` of every check of every selected panel. `unloaded` maps plugin names to their load errors."""

    results: tuple[CheckResult, ...]
    unloaded: Mapping[str, str] = field(factory=dict)

    @property
    def failures(self) -> list[CheckResult]:
        """The results of the checks that failed."""
        return [result for result in self.results if result.failed]

    @property
    def skipped(self) -> list[CheckResult]:
        """The results of the checks that were skipped."""
        return [result for result in self.results if result.skipped]

    @property
    def passed(self) -> bool:
        """Whether every plugin loaded and no check failed. See `skipped` for what was not checked."""
        return not (self.failures or self.unloaded)

    def as_json(self) -> dict[str, Any]:
        """Return what `panelbench conformance --json` prints. A result has the key `skipped` only if that is true."""
        results = [asdict(result, filter=lambda key, value: key.name != "skipped" or value) for result in self.results]
        return {"passed": self.passed, "unloaded": dict(self.unloaded), "results": results}
