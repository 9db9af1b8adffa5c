"""Partitions arbitrary runs into leagues, and compares the runs within each."""

from collections.abc import Sequence

from attrs import frozen

from panelbench.results.comparison.builder import build_comparison
from panelbench.results.comparison.cross_play import match_cross_play
from panelbench.results.comparison.leagues import RunsByName, find_league_mismatch
from panelbench.results.comparison.schema import Comparison
from panelbench.results.run_results import RunResults
from panelbench_core.errors import SetupError


@frozen
class UnmatchedRun:
    """A run that is in no comparison, and the reason."""

    run: str
    why: str


def compare_by_league(runs: RunsByName) -> tuple[Sequence[Comparison], Sequence[UnmatchedRun]]:
    """Return a comparison for each league or cross-play with several of `runs`, largest first, and the other runs."""
    comparisons, unmatched_runs = [], []
    for league in _partition_runs(runs):
        try:
            if len(league) > 1:
                comparisons.append(build_comparison(league))
                continue
            mismatches = (
                find_league_mismatch({name: run} | league) for name, run in runs.items() if name not in league
            )
            reason = min(filter(None, mismatches), key=len, default="it shares no panel with all the others")
        except SetupError as error:
            reason = str(error)
        unmatched_runs += [UnmatchedRun(name, reason) for name in league]
    return comparisons, unmatched_runs


def _partition_runs(runs: RunsByName) -> list[dict[str, RunResults]]:
    leagues: list[dict[str, RunResults]] = []
    for name, run in runs.items():
        league = next((league for league in leagues if not find_league_mismatch(league | {name: run})), None)
        if league is None:
            leagues.append(league := {})
        league[name] = run
    # A cross-play spans several leagues, which share their games and seed.
    cross_play = max((_select_cross_play_candidates(runs, league) for league in leagues), key=len)
    if len(cross_play) > 1 and find_league_mismatch(cross_play) and match_cross_play(cross_play):
        remainders = [{name: run for name, run in league.items() if name not in cross_play} for league in leagues]
        leagues = [cross_play, *remainders]
    return sorted(filter(None, leagues), key=len, reverse=True)


def _select_cross_play_candidates(runs: RunsByName, league: RunsByName) -> dict[str, RunResults]:
    """Return the `runs` that have the games and seed of `league`, and the learner of some run as their partner."""
    learner_names, member = {run.identity.learner.title for run in runs.values()}, next(iter(league.values()))
    return {
        name: run
        for name, run in runs.items()
        if any(panel.partner in learner_names for panel in run.identity.panels)
        and not find_league_mismatch({"member": member, "candidate": run}, ignore_partners=True)
    }
