"""Cross-play: the matrix of every policy's score with every other as its partner, and a rating for each policy."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from panelbench.results.comparison.leagues import RunsByName, list_shared_panels
from panelbench.results.comparison.pairing import PairedGroup, describe_paired_group, get_first_group, list_run_labels
from panelbench.results.comparison.schema import CrossPlay, CrossPlayMatrix, MatrixCell, PolicyEntry, Rating
from panelbench.results.labels import LabelName, LabelSet
from panelbench.results.statistics.contrasts import Contrast
from panelbench.results.statistics.measurements import NoIntervalReason, ScoreWithInterval
from panelbench_core.store.records import PolicyRecord

type PolicyPair = tuple[str, str]
"""The names of a policy and its partner."""


def match_cross_play(runs: RunsByName) -> dict[PolicyPair, str] | None:
    """Return the run name of each pair, or None unless every policy in `runs` is both a learner and a partner."""
    run_names: dict[PolicyPair, str] = {}
    policies: dict[str, PolicyRecord] = {}
    panel_ids = list_shared_panels(runs)
    for name, run in runs.items():
        learner = run.identity.learner
        partners = [partner for panel_id in panel_ids for partner in run.panel_records[panel_id].partners.values()]
        if not partners or any(partner != partners[0] for partner in partners):
            return None
        if any(
            any(policies.setdefault(policy.title, policy).iter_differences(policy)) for policy in (learner, partners[0])
        ):
            return None
        run_names[learner.title, partners[0].title] = name
    mixed_pairs = [pair for pair in run_names if pair[0] != pair[1]]
    is_matrix = {policy for policy, _ in mixed_pairs} == {partner for _, partner in mixed_pairs} == policies.keys()
    return run_names if is_matrix and len(run_names) == len(runs) else None


def build_cross_play(
    runs: RunsByName, run_names: Mapping[PolicyPair, str], paired_groups: Sequence[PairedGroup]
) -> CrossPlay:
    """Return a matrix for each of `paired_groups` that has a partner. `run_names` is from `match_cross_play`."""
    policies = list(dict.fromkeys(policy for policy, _ in run_names))
    records, panel_ids = next(iter(runs.values())).panel_records, list_shared_panels(runs)
    paired_groups = [
        groups
        for groups in paired_groups
        if any(records[game.panel].partners for game in get_first_group(groups).counted_games)
    ]
    entries = []
    for policy in policies:
        names = [name for (learner, _), name in run_names.items() if learner == policy]
        labels = dict.fromkeys(
            label
            for name in names
            for label in list_run_labels(runs[name], panel_ids, (groups[name] for groups in paired_groups))
            if label.name != LabelName.CUSTOM_LEAGUE
        )
        entries.append(PolicyEntry.from_runs(policy, LabelSet.from_labels(list(labels)), map(runs.__getitem__, names)))
    return CrossPlay(policies=entries, groups=[_build_matrix(policies, run_names, groups) for groups in paired_groups])


def compute_rating_weights(policy: str, policies: Sequence[str]) -> dict[PolicyPair, float]:
    """Return each pair's weight in the rating of `policy`: its expected score with all `policies` as partners.

    A row's plain mean is biased, because a policy never partners itself. So this is the least-squares fit of
    score = policy effect + partner effect to the matrix without its diagonal. Two policies are too few for that.
    """
    count = len(policies)
    if count == 2:
        return {pair: 1.0 for pair in permutations(policies, 2) if pair[0] == policy}
    return {
        (row, column): 1 / (count * (count - 1))
        + ((count - 1) * (row == policy) + (column == policy) - 1) / (count * (count - 2))
        for row, column in permutations(policies, 2)
    }


def rank_scores(scores: Mapping[str, float | None], groups: PairedGroup) -> dict[str, int]:
    """Return the rank in `groups` of each name that has a score, from 1. Equal scores share a rank."""
    sign = -1 if get_first_group(groups).lower_is_better else 1
    defined_scores = {name: sign * score for name, score in scores.items() if score is not None}
    return {name: 1 + sum(other > score for other in defined_scores.values()) for name, score in defined_scores.items()}


def _build_matrix(policies: Sequence[str], run_names: Mapping[PolicyPair, str], groups: PairedGroup) -> CrossPlayMatrix:
    scores = {policy: _compute_rating(policy, policies, run_names, groups) for policy in policies}
    ranks = rank_scores({policy: score.value_or_estimate for policy, score in scores.items()}, groups)
    ratings = [Rating(policy=policy, score=score, rank=ranks.get(policy)) for policy, score in scores.items()]
    return CrossPlayMatrix(
        group=describe_paired_group(groups),
        cells=[
            MatrixCell(policy=policy, partner=partner, run=name, measurement=groups[name].measure())
            for (policy, partner), name in run_names.items()
        ],
        ratings=sorted(ratings, key=lambda rating: rating.rank or len(ratings) + 1),
    )


def _compute_rating(
    policy: str, policies: Sequence[str], run_names: Mapping[PolicyPair, str], groups: PairedGroup
) -> ScoreWithInterval:
    weights, is_estimate = compute_rating_weights(policy, policies), get_first_group(groups).is_estimate
    if not weights.keys() <= run_names.keys():
        return ScoreWithInterval.create(None, None, NoIntervalReason.PAIRS_MISSING, is_estimate=is_estimate)
    rating = Contrast.from_terms([(weight, groups[run_names[pair]]) for pair, weight in weights.items()])
    return ScoreWithInterval.create(rating.value, rating.compute_interval(), rating.reason, is_estimate=is_estimate)
