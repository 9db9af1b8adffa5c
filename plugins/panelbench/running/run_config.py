"""Expands a command's options into the configuration of each of its runs: which policy plays which seat."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

from attrs import evolve, frozen

from panelbench.running import values
from panelbench.running.options import PolicyLike, PolicyOptions, RunOptions
from panelbench_core.errors import SetupError
from panelbench_core.spec.policy import ProcessLocalDict, SeatOptions
from panelbench_core.spec.seat import Role

PARTNER_KEY = "PARTNER_API_KEY"


@frozen(eq=False)
class PolicySpec:
    """All that is needed to build one policy. `label` and `version` are the user's name and version for it."""

    policy: PolicyLike
    options: SeatOptions
    label: str | None = None
    version: str | None = None

    @property
    def title(self) -> str:
        return self.label or str(self.policy)

    @property
    def model_params(self) -> dict[str, Any]:
        """The request fields that can change a reply. `stream` changes only its transport."""
        return {name: value for name, value in self.options.params.items() if name != "stream"}


@frozen
class RunConfig:
    """The policies of one run. It is picklable, so that a worker can build them.

    `partner` fills each partner seat that is not in `seats`. Its policy may be None, `self` or `baseline`.
    """

    learner: PolicySpec
    partner: PolicySpec
    seats: Mapping[str, PolicySpec]
    overrides: Mapping[str, Any]


def build_run_configs(options: RunOptions) -> list[RunConfig]:
    if options.partner != "each":
        pairs: list[tuple[PolicyOptions, PolicyOptions | None]] = [(entry, None) for entry in options.policies]
    elif len(options.policies) < 2:
        raise SetupError("--partner each plays every policy against every other, so it needs at least two")
    elif options.partner_base_url or options.partner_params or options.partner_headers or options.partner_price:
        raise SetupError(
            "with --partner each, a policy has the same options in either seat: remove the partner_* options"
        )
    else:
        pairs = list(permutations(options.policies, 2))
    shared, configs = ProcessLocalDict(), []
    for entry, opponent_entry in pairs:
        learner = _build_evaluated_spec(options, entry, "learner", shared)
        if opponent_entry:
            partner = _build_evaluated_spec(options, opponent_entry, "partner", shared)
        else:
            partner = _build_partner_spec(options, options.partner, learner)
        seats = {seat: _build_partner_spec(options, policy, learner) for seat, policy in options.seats.items()}
        overrides = {f"learner.{name}": value for name, value in _select_overrides("learner", entry.overrides).items()}
        configs.append(RunConfig(learner, partner, seats, options.overrides | overrides))
    return configs


def _build_evaluated_spec(
    options: RunOptions, entry: PolicyOptions, role: Role, shared: ProcessLocalDict
) -> PolicySpec:
    seat_options = SeatOptions(
        role=role,
        base_url=options.base_url,
        own_url=entry.base_url,
        key_variable=entry.key_variable,
        concurrency=options.concurrency,
        profile=entry.profile or options.profile,
        overrides=_select_overrides(role, options.overrides) | _select_overrides("learner", entry.overrides),
        params=_merge_params(options.params, entry.params),
        # The run's headers may hold a key, which must not be sent to the `base_url` of one entry.
        headers=entry.headers if entry.base_url else options.headers | entry.headers,
        price=entry.price or options.price,
        agent_model=entry.agent_model or options.agent_model,
        has_budget=options.token_budget is not None or options.cost_budget is not None,
        is_self_play=options.partner == "self",
        is_cross_play=options.partner == "each",
        shared=shared,
    )
    return PolicySpec(entry.policy, seat_options, entry.name, entry.policy_version or options.policy_version)


def _build_partner_spec(options: RunOptions, policy: PolicyLike | None, learner: PolicySpec) -> PolicySpec:
    """In self-play the partner inherits the learner's options, unless a `partner_*` option replaces them."""
    url, overrides = options.partner_base_url, _select_overrides("partner", options.overrides)
    if policy == "self" or (policy is learner.policy and not isinstance(policy, str)):
        learner_only = {name.removeprefix("learner.") for name in options.overrides if name.startswith("learner.")}
        inherited = {name: value for name, value in learner.options.overrides.items() if name not in learner_only}
        overrides = inherited | overrides
        policy, base = "self", evolve(learner.options, headers={} if url else learner.options.headers)
    else:
        base = SeatOptions(
            is_baseline=policy == "baseline",
            base_url=options.base_url,
            concurrency=options.concurrency,
            profile="native" if learner.options.profile == "native" else None,
            price=learner.options.price if policy == learner.policy else None,
            agent_model=options.agent_model,
            shared=learner.options.shared,
        )
    seat_options = evolve(
        base,
        role="partner",
        has_budget=learner.options.has_budget,
        learner_profile=learner.options.profile,
        own_url=url or base.own_url,
        key_variable=PARTNER_KEY if url else base.key_variable,
        overrides=overrides,
        params=_merge_params(base.params, options.partner_params),
        headers={**base.headers, **options.partner_headers},
        price=options.partner_price or base.price,
    )
    return (
        evolve(learner, policy=policy, options=seat_options) if policy == "self" else PolicySpec(policy, seat_options)
    )


def _select_overrides(role: Role, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """An override applies to every seat or, with the prefix `ROLE.`, to that role."""
    prefix = f"{role}."
    role_overrides = {name.removeprefix(prefix): value for name, value in overrides.items() if name.startswith(prefix)}
    return {name: value for name, value in overrides.items() if "." not in name} | role_overrides


def _merge_params(defaults: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    return values.parse_params(dict(values.flatten_keys(defaults)) | dict(values.flatten_keys(params)))
