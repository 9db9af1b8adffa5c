"""Reads `fleet.json`, the frozen declarations of the official panels. This needs neither plugins nor sources."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

FLEET_FILE = Path(__file__).with_name("fleet.json")
OFFICIAL_BENCHMARKS = ("dealnodeal", "barterbench", "clembench", "textarena", "openspiel")
PLUGIN_NAMES_BY_PREFIX = {"clembench-v3": "clembench"}
"""The plugin name for each official id prefix that differs from it."""
SUPERSEDED_DIGESTS: Mapping[str, tuple[str, ...]] = {
    "clembench-v3/dond": ("9d6014587fc1955b7f841e79c9e3fe504783e84d25eb7868d14a548da3a70d29",),
}
"""The former digests of each panel whose cases were revised, newest first. A resumed run plays such a panel again."""


@cache
def load_frozen_panels() -> Mapping[str, Mapping[str, Any]]:
    """Return the entries of `fleet.json`, by panel id."""
    return {entry["declaration"]["id"]: entry for entry in json.loads(FLEET_FILE.read_bytes())["panels"]}


@cache
def list_frozen_benchmarks() -> frozenset[str]:
    return frozenset(map(get_benchmark_name, load_frozen_panels()))


def get_benchmark_name(panel_id: str) -> str:
    """Return the benchmark name of `panel_id`. For an official panel, that is also its plugin's name."""
    prefix = panel_id.partition("/")[0].lower()
    return PLUGIN_NAMES_BY_PREFIX.get(prefix, prefix)
