"""Decides which runs are comparable: those in one league, with the same games, seed, partners and partner settings."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from attrs import frozen

from panelbench.results.run_results import RunResults
from panelbench_core.formatting import format_name_list
from panelbench_core.store.records import PolicyRecord

type RunsByName = Mapping[str, RunResults]


@frozen
class SharedModel:
    """`runs` requested different models, and all their replies named `model`."""

    model: str
    runs: Sequence[str]


def list_shared_panels(runs: RunsByName) -> list[str]:
    """Return the ids of the panels that all `runs` have."""
    first_run, *other_runs = runs.values()
    return [panel_id for panel_id in first_run.panels if all(panel_id in run.panels for run in other_runs)]


def find_league_mismatch(runs: RunsByName, *, ignore_partners: bool = False) -> str | None:
    """Return why `runs` are not of one league, or None. With `ignore_partners`, only games and seeds must match."""
    if not (panel_ids := list_shared_panels(runs)):
        contents = "; ".join(f"{name} has {format_name_list(list(run.panels))}" for name, run in runs.items())
        return f"the runs have no panel in common: {contents}"
    # Matching partners is not transitive, because of self-play and served models, so every pair is checked.
    for pair_index, ((name, run), (other_name, other_run)) in enumerate(combinations(runs.items(), 2)):
        differences = list(_iter_game_differences(run, other_run, panel_ids)) if pair_index < len(runs) - 1 else []
        differences += [] if ignore_partners else dict.fromkeys(_iter_partner_differences(run, other_run, panel_ids))
        if differences:
            return f"{name} and {other_name} are in different leagues: {'; '.join(differences)}"
    return None


def find_shared_models(runs: RunsByName) -> tuple[SharedModel, ...]:
    """Return each model that answered for several requested models, as a server that ignores the name does."""
    requests_by_model: dict[str, dict[str, str]] = {}
    for name, run in runs.items():
        learner = run.identity.learner
        if learner.kind == "model" and (model := run.get_served_model("learner", learner.name)):
            requests_by_model.setdefault(model, {})[name] = learner.name.split("/", 1)[-1]
    return tuple(
        SharedModel(model, list(requested_models))
        for model, requested_models in requests_by_model.items()
        if len(set(requested_models.values())) > 1
    )


def _format_difference(subject: str, value: object, other_value: object) -> str:
    return f"{subject} is {value} in one and {other_value} in the other"


def _iter_game_differences(run: RunResults, other_run: RunResults, panel_ids: Sequence[str]) -> Iterator[str]:
    if run.identity.seed != other_run.identity.seed:
        yield _format_difference("the seed", run.identity.seed, other_run.identity.seed)
    panel_ids_by_parts: dict[str, list[str]] = {}
    for panel_id in panel_ids:
        if parts := run.panel_records[panel_id].list_differences(other_run.panel_records[panel_id]):
            panel_ids_by_parts.setdefault(" and ".join(parts), []).append(panel_id)
    for part_names, differing_ids in panel_ids_by_parts.items():
        yield f"the digest of {format_name_list(differing_ids)} differs, in its {part_names}"


def _iter_partner_differences(run: RunResults, other_run: RunResults, panel_ids: Sequence[str]) -> Iterator[str]:
    pairs: list[tuple[PolicyRecord, PolicyRecord]] = []
    for panel_id in panel_ids:
        other_partners = other_run.panel_records[panel_id].partners
        for seat, partner in run.panel_records[panel_id].partners.items():
            if seat in other_partners and (partner, other_partners[seat]) not in pairs:
                pairs.append((partner, other_partners[seat]))
    for partner, other_partner in pairs:
        for part, value, other_value in partner.iter_differences(other_partner):
            yield _format_difference("the partner" if part == "name" else f"the partner's {part}", value, other_value)
        if partner.name != other_partner.name:
            continue
        model, other_model = (results.get_served_model("partner", partner.name) for results in (run, other_run))
        is_user_defined = partner.kind in ("model", "program")
        if is_user_defined and partner.is_learner and other_partner.is_learner:
            yield "both are self-play, so each had a partner of its own"
        elif is_user_defined and partner.label and other_partner.label and partner.label != other_partner.label:
            yield _format_difference("the partner", partner.label, other_partner.label)
        elif partner.kind == "program" and "<" in partner.name:
            yield f"{partner.name} could be another partner in each: make it a function with a name of its own"
        elif model and other_model and model != other_model:
            yield f"the partner {partner.name} was served by the model {model} in one and {other_model} in the other"
