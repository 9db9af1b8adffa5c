"""Derives a match's RNG seeds and its assignment of learners and anchors to traders."""

import hashlib
from random import Random
from typing import NamedTuple

from panelbench import Case
from panelbench_barterbench.generator import shuffle_copy

LEARNER, ANCHOR = "learner", "random"


class SeatAssignment(NamedTuple):
    """`models[i]` is LEARNER or ANCHOR for trader i. The field names are the keys of the `start` event."""

    source_seed: int
    engine_seed: int
    models: list[str]

    @property
    def learners(self) -> list[int]:
        return [trader for trader, model in enumerate(self.models) if model == LEARNER]


def format_seat_name(trader: int) -> str:
    return f"trader{trader}"


def assign_seats(case: Case, seed: int) -> SeatAssignment:
    """Randomly assign one learner and one anchor to each pair of adjacent traders."""
    seed_key = f"barterbench:{case.data['variant']}:{case.data['match']}:{seed}"
    source_seed, engine_seed = (
        int.from_bytes(hashlib.sha256(f"{seed_key}:{label}".encode()).digest()[:4]) for label in ("source", "engine")
    )
    rng, models = Random(source_seed), []
    for _ in case.data["scenario"]["agents"][::2]:
        models += shuffle_copy([LEARNER, ANCHOR], rng)
    return SeatAssignment(source_seed, engine_seed, models)
