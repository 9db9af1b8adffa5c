"""Restricts several runs to the same games and components, so that their scores can be paired."""

from collections.abc import Iterable, Mapping

from attrs import evolve

from panelbench.results.comparison.leagues import RunsByName, list_shared_panels
from panelbench.results.labels import Label
from panelbench.results.run_results import RunResults
from panelbench.results.statistics.measurements import GroupDescription
from panelbench.results.statistics.score_groups import ScoreGroup, select_standalone_panels
from panelbench_core.run.sampling import Stratum, build_strata

type PairedGroup = Mapping[str, ScoreGroup]
"""One panel or summary in each run, by run name."""


def pair_groups(runs: RunsByName, *, all_panels: bool = False) -> list[PairedGroup]:
    """Return the shared panels that no summary covers, or with `all_panels` all of them, then the shared summaries."""
    first_run, shared_ids = next(iter(runs.values())), dict.fromkeys(list_shared_panels(runs))
    records = [group.summary for group in first_run.summaries.values() if group.summary]
    # Games are weighted by their stratum's size, which must not depend on the panels that only one run has.
    strata = build_strata([first_run.panel_records[panel_id] for panel_id in shared_ids], records)
    summaries = [
        _pair_group(runs, {name: run.summaries[record.id] for name, run in runs.items()}, strata)
        for record in records
        if not shared_ids.keys().isdisjoint(record.panels)
        and all(record.id in run.summaries and run.summaries[record.id].summary == record for run in runs.values())
    ]
    panels = [
        _pair_group(runs, {name: run.panels[panel_id] for name, run in runs.items()}, strata)
        for panel_id in (
            shared_ids if all_panels else select_standalone_panels(shared_ids, list(map(get_first_group, summaries)))
        )
    ]
    return [paired_group for paired_group in (*panels, *summaries) if get_first_group(paired_group).counted_games]


def get_first_group(paired_group: PairedGroup) -> ScoreGroup:
    return next(iter(paired_group.values()))


def describe_paired_group(paired_group: PairedGroup) -> GroupDescription:
    group = get_first_group(paired_group)
    return group.describe(group.estimate_labels)


def list_run_labels(run: RunResults, panel_ids: Iterable[str], groups: Iterable[ScoreGroup]) -> list[Label]:
    """Return the labels of `run` on `panel_ids`. It is also labelled as a sample if its paired `groups` are."""
    run_labels = run.labeler.list_labels([run.panel_records[panel_id] for panel_id in panel_ids])
    return list(dict.fromkeys([*run_labels, *(label for group in groups for label in group.estimate_labels)]))


def _pair_group(runs: RunsByName, groups: PairedGroup, strata: Mapping[str, Stratum]) -> PairedGroup:
    """Restrict `groups` to the games that count in every run, in the coarsest components that any run has."""
    shared_keys = [
        key for key in get_first_group(groups).components if all(key in group.components for group in groups.values())
    ]
    groupings = [{key: group.components[key] for key in shared_keys} for group in groups.values()]
    components = min(groupings, key=lambda grouping: len(set(grouping.values())))
    correlation_keys = max((group.correlation_keys for group in groups.values()), key=len)
    paired_group = {
        name: runs[name].restrict_group(evolve(group, correlation_keys=correlation_keys), components, strata)
        for name, group in groups.items()
    }
    aggregates = [group.aggregate for group in paired_group.values() if group.aggregate]
    if len({tuple(count for count, _ in aggregate.strata) for aggregate in aggregates}) > 1:
        # Replicates can be paired only if every run left out the same groups of components.
        return {name: runs[name].recompute_aggregate(group, group) for name, group in paired_group.items()}
    return paired_group
