"""Builds the run options that an error message suggests, scoped to the seat that caused the error."""

from typing import Any

from panelbench.advice import attach_remedies
from panelbench.providers.params import get_token_cap, list_cap_fields
from panelbench_core.errors import Remedy, SetupError
from panelbench_core.spec.policy import PROFILES, SeatOptions

REASONING_PROFILE = PROFILES["reasoning"]
NEW_RUN_NOTE = "If the run already holds replies of this model, other settings need another --out."

type Options = dict[str, Any]


class UnsuitableSettings(SetupError):
    """The model cannot be played with its current settings."""


def create_settings_error(problem: str, *remedies: Remedy) -> UnsuitableSettings:
    return attach_remedies(UnsuitableSettings(problem), *remedies, note=NEW_RUN_NOTE)


class OptionSelector:
    """Builds options that apply only to this policy's seats, so that the other seats' replies stay valid."""

    def __init__(self, options: SeatOptions) -> None:
        self._options = options
        self.allows_native_profile = options.profile is None and options.learner_profile is None

    def select_policy(self, name: str) -> Options:
        options = self._options
        is_under_test = options.role == "learner" or options.is_self_play or options.is_cross_play
        return {"policy" if is_under_test else "partner": name}

    def select_param(self, name: str, value: object) -> Options:
        """Return the options that set the request field `name` to `value`.

        In cross-play the key is `policy_params`, which stands for `params` in that policy's entry of `policies`.
        """
        if self._options.is_cross_play:
            return {"policy_params": {name: value}}
        return {"params" if self._options.role == "learner" else "partner_params": {name: value}}

    def select_overrides(self, **settings: object) -> Options:
        scoped = {prefix + name: value for name, value in settings.items() for prefix in self._list_prefixes(name)}
        return {"overrides": scoped}

    def allows_reasoning_profile(self, *setting_names: str) -> bool:
        """Return whether selecting the reasoning profile would change `setting_names` for this policy.

        The profile applies only to the learner, and not to a setting that the user has overridden.
        """
        options = self._options
        is_available = options.profile != "reasoning" and (options.role == "learner" or options.is_self_play)
        return is_available and options.overrides.keys().isdisjoint(setting_names)

    def select_cap(self, cap: int, **other_settings: object) -> Options:
        """Return the options that set the token cap to `cap`. A cap in `params` takes precedence over an override."""
        if fields := list_cap_fields(self._options.params):
            overrides = self.select_overrides(**other_settings) if other_settings else {}
            return overrides | self.select_param(fields[0], cap)
        return self.select_overrides(**other_settings, max_tokens=cap)

    def select_higher_cap(self, cap: int | None) -> Options:
        params, profile_cap = self._options.params, REASONING_PROFILE["max_tokens"]
        if not list_cap_fields(params) and self.allows_reasoning_profile("max_tokens"):
            return {"profile": "reasoning"}
        higher_cap = max(profile_cap, 2 * (get_token_cap(params, cap) or 0))
        timeout = int(REASONING_PROFILE["request_seconds"] * higher_cap // profile_cap)
        return self.select_cap(higher_cap, request_seconds=timeout)

    def select_frozen_cap(self, cap: int | None) -> Options:
        """Return the options that explicitly keep the frozen token `cap`.

        The native profile is unavailable to a partner whose learner already has a profile.
        """
        return {"profile": "native"} if self.allows_native_profile else self.select_overrides(max_tokens=cap)

    def _list_prefixes(self, setting_name: str) -> list[str]:
        if not self._options.is_self_play:
            return [f"{self._options.role}."]
        # An override for one role takes precedence over one for both, and the user may have given one.
        return ["learner.", "partner."] if setting_name in self._options.overrides else [""]
