"""The cost of BarterBench's own `eval.py` on ten Spice Wars matches, five learners against five anchors."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.measurement import Cost, measure_command

MATCH_COUNT = 10
_ARGUMENTS = (
    "--eval",
    "spice_wars",
    "--models",
    "local/learner:5,random:5",
    "--runs",
    MATCH_COUNT,
    "--parallel",
    MATCH_COUNT,
)

# Upstream hard-codes OpenRouter's URL, so the client's base_url is patched before its code is imported.
_LAUNCHER = """
import runpy, sys
import openai

url, Client = sys.argv.pop(1), openai.OpenAI
openai.OpenAI = lambda **options: Client(**options | {"base_url": url, "api_key": "unused"})
runpy.run_module("eval", run_name="__main__")
"""


def measure_upstream(checkout: Path, provider_url: str, scratch_directory: Path) -> Cost:
    """Run `eval.py` from symlinks under `scratch_directory`, because it writes its results next to its source."""
    working_directory = scratch_directory / "barterbench-peer"
    working_directory.mkdir(parents=True)
    for path in [*checkout.glob("*.py"), checkout / "scenarios"]:
        (working_directory / path.name).symlink_to(path.resolve(strict=True))
    cost = measure_command(
        [sys.executable, "-c", _LAUNCHER, provider_url, *_ARGUMENTS], working_directory, {"no_proxy": "*"}
    )

    # Upstream exits with status 0 even if matches raised or calls failed.
    matches = json.loads((working_directory / "results.json").read_bytes())
    complete_matches = [match for match in matches if "error" not in match and _is_fully_answered(match)]
    if len(complete_matches) != MATCH_COUNT:
        raise RuntimeError(
            f"upstream completed only {len(complete_matches)} of {MATCH_COUNT} matches: see {working_directory}"
        )
    return cost


def _is_fully_answered(match: dict[str, Any]) -> bool:
    """Upstream records one latency per successful call, so their count must equal the turn count."""
    return sum(int(agent["num_turns"]) for agent in match["agent_latencies"]) == len(match["history"])
