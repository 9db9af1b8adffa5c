"""The policies `control/NAME` and `reference`, which run a game's scripted players."""

from functools import partial

from panelbench_core.errors import SetupError
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.policy import Policy, SeatOptions
from panelbench_core.spec.seat import Seat, create_scripted_seat


class ControlPolicy(Policy):
    kind = "control"

    def __init__(self, name: str, options: SeatOptions) -> None:
        self.name = name
        self._control = name.removeprefix("control/")

    def check(self, panel: Panel) -> None:
        if self._control not in panel.game.controls:
            known = ", ".join(f"control/{name}" for name in panel.game.controls) or "none"
            raise SetupError(f"{panel.id} has no {self.name}. Its controls are: {known}.")

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        assert case is not None
        return create_scripted_seat(partial(panel.game.controls[self._control].reply, case))


class ReferencePolicy(Policy):
    kind = "reference"

    def __init__(self, name: str, options: SeatOptions) -> None:
        self.name = name

    def check(self, panel: Panel) -> None:
        if panel.game.reference is None:
            raise SetupError(f"{panel.id} has no reference player")

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        assert panel.game.reference is not None
        return create_scripted_seat(panel.game.reference)
