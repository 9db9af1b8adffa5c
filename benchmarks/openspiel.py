"""OpenSpiel: each opponent against the one below it, the statistical power of blunder rate, and event loop stalls."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, sqrt
from random import Random
from statistics import NormalDist, fmean, stdev, variance
from time import perf_counter
from typing import Any

import panelbench
from benchmarks.context import BenchmarkContext, ResultRow
from panelbench_openspiel.analysis import evaluate_decision
from panelbench_openspiel.games import RULES_BY_GAME
from panelbench_openspiel.players import get_player
from panelbench_openspiel.position import Position
from panelbench_openspiel.rules import SEATS, Rules

RANDOM_MOVE_RATES = (0.3, 0.5)
POWER_PAIR_COUNT = 2_500
MAX_STALL_SECONDS = 0.2
LADDER_EPISODES_PER_SEAT = {"kuhn_poker": 4_000, "leduc_poker": 1_500}
Z_SUM = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
"""For a two-sided test at 5%, with 80% power."""


def run_benchmark(context: BenchmarkContext) -> Iterator[ResultRow]:
    yield measure_stall(context)
    for rules in RULES_BY_GAME.values():
        yield from (measure_power(rules, opponent) for opponent in rules.opponents if rules.is_solved)
        yield from measure_ladder(context, rules)


def measure_stall(context: BenchmarkContext) -> ResultRow:
    """Measure wall time, which includes waiting for the GIL. Call this first, while the solvers' caches are empty."""

    async def measure_longest_gap(rules: Rules) -> float:
        selector = f"train/openspiel/{rules.name}/{rules.opponents[-1]}"
        options: dict[str, Any] = {"policy": "openspiel/random", "games": 4, "out": context.make_directory()}
        run = asyncio.create_task(panelbench.run_async(selector, **options))
        timestamps = []
        while not run.done():
            await asyncio.sleep(0.005)
            timestamps.append(perf_counter())
        await run
        return max(end - start for start, end in pairwise(timestamps))

    # Import the library and the runner, so that the search time excludes imports.
    panelbench.run("train/openspiel/hex/random", policy="openspiel/random", games=1, out=context.make_directory())
    seconds, name = max((asyncio.run(measure_longest_gap(rules)), rules.name) for rules in RULES_BY_GAME.values())
    return ResultRow(
        "OpenSpiel: longest event loop stall against the strongest opponents",
        f"{seconds:.3f} s, in {name}",
        f"{MAX_STALL_SECONDS} s or less",
        seconds <= MAX_STALL_SECONDS,
    )


def measure_ladder(context: BenchmarkContext, rules: Rules) -> Iterator[ResultRow]:
    default_count = 100 if rules.is_solved else 2 * rules.episodes_per_seat
    episode_count = LADDER_EPISODES_PER_SEAT.get(rules.name, default_count)
    for weaker, stronger in pairwise(rules.opponents):
        selector, directory = f"train/openspiel/{rules.name}/{weaker}", context.make_directory()
        episodes = panelbench.run(selector, policy=f"openspiel/{stronger}", games=episode_count, out=directory).games()
        scores_by_component = defaultdict(list)
        for episode in episodes:
            scores_by_component[episode["component"]].append(episode["primary"])
        scores = list(map(fmean, scores_by_component.values()))
        even_score = 0 if rules.name in LADDER_EPISODES_PER_SEAT else 0.5
        margin = NormalDist().inv_cdf(0.975) * stdev(scores) / sqrt(len(scores))
        yield ResultRow(
            f"OpenSpiel {rules.name}: {stronger} against {weaker}, {len(episodes):,} episodes",
            f"{fmean(scores):.3f} +/- {margin:.3f}",
            f"over {even_score}",
            fmean(scores) - margin > even_score,
        )


def measure_power(rules: Rules, opponent: str) -> ResultRow:
    """Estimate the episodes per player that tell two noisy perfect players apart, by blunder rate and by points."""
    random = Random(0)
    samples = [
        [_simulate_episode_pair(rules, opponent, rate, random) for _ in range(POWER_PAIR_COUNT)]
        for rate in RANDOM_MOVE_RATES
    ]
    by_blunders, by_points = (
        _count_required_episodes([_estimate_ratio(pairs, *names) for pairs in samples])
        for names in (("blunders", "critical_moves"), ("returns", "episodes"))
    )
    label = f"OpenSpiel {rules.name} against {opponent}: episodes to tell 30% from 50% random moves"
    value = f"{by_blunders:,} by blunder rate, {by_points:,} by points"
    # A stronger opponent punishes more blunders, so its results carry more of the same information.
    if opponent != "random":
        return ResultRow(label, value)
    return ResultRow(label, value, "at most half as many", 2 * by_blunders <= by_points)


def _simulate_episode_pair(rules: Rules, opponent: str, random_move_rate: float, random: Random) -> Counter[str]:
    """Return the learner's totals over one episode in each seat. This skips prompts and storage, for speed."""
    totals = Counter(episodes=len(SEATS))
    for learner in range(len(SEATS)):
        position = Position(rules)
        while not position.is_over:
            learner_name = "random" if random.random() < random_move_rate else "perfect"
            player = get_player(learner_name if position.player == learner else opponent)
            move = rules.format_move(position.state, player(rules, position.state, random))
            if position.player == learner:
                decision = evaluate_decision(position, move)
                totals.update(blunders=decision.is_blunder, critical_moves=decision.is_critical)
            position.apply_move(move)
        totals["returns"] += round(position.list_returns()[learner])
    return totals


def _estimate_ratio(pairs: Sequence[Counter[str]], numerator: str, denominator: str) -> tuple[float, float]:
    """Return (ratio of the two totals, its variance per episode) by the delta method."""
    mean_denominator = fmean(pair[denominator] for pair in pairs)
    ratio = fmean(pair[numerator] for pair in pairs) / mean_denominator
    residuals = [(pair[numerator] - ratio * pair[denominator]) / mean_denominator for pair in pairs]
    return ratio, variance(residuals) * len(SEATS)


def _count_required_episodes(estimates: Sequence[tuple[float, float]]) -> int:
    (value, value_variance), (other_value, other_variance) = estimates
    return ceil(Z_SUM**2 * (value_variance + other_variance) / (value - other_value) ** 2)
