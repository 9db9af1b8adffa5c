"""Hugging Face checkpoints and LoRA adapters, served on loopback while a run plays."""

from panelbench_core.hookspecs import hookimpl
from panelbench_core.spec.policy import SeatKind, create_lazy_builder


@hookimpl
def panelbench_seats() -> list[SeatKind]:
    return [SeatKind("hf/", "hf/PATH_OR_ID", create_lazy_builder(f"{__name__}.policy:CheckpointPolicy"))]
