"""Registers the built-in policies other than hosted models, through the same hook as third-party plugins."""

from panelbench_core.hookspecs import hookimpl
from panelbench_core.spec.policy import SeatKind, create_lazy_builder


@hookimpl
def panelbench_seats() -> list[SeatKind]:
    return [
        SeatKind("python:", "python:MODULE:CALLABLE", create_lazy_builder(f"{__name__}.python:import_policy")),
        SeatKind("cmd:", "cmd:COMMAND", create_lazy_builder(f"{__name__}.command.policy:CommandPolicy")),
        SeatKind("human", "human", create_lazy_builder(f"{__name__}.human:HumanPolicy")),
        SeatKind("control/", "control/NAME", create_lazy_builder(f"{__name__}.scripted:ControlPolicy")),
        SeatKind("reference", "reference", create_lazy_builder(f"{__name__}.scripted:ReferencePolicy")),
    ]
