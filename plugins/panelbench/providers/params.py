"""Request fields that the user sets with `--param`."""

from collections.abc import Mapping
from typing import Any

from panelbench.providers.provider import Json

_SETTING_BY_FIELD = {
    "temperature": "temperature",
    "top_p": "top_p",
    "tool_choice": "tool_choice",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
}


def get_replaced_settings(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that `params` replaces, each mapped to None, so that no request has two token caps."""
    return dict.fromkeys(_SETTING_BY_FIELD[name] for name in params if name in _SETTING_BY_FIELD)


def list_cap_fields(params: Mapping[str, Any]) -> list[str]:
    return [name for name in params if _SETTING_BY_FIELD.get(name) == "max_tokens"]


def get_token_cap(params: Mapping[str, Any], default: int | None) -> int | None:
    """Return the token cap in `params`, None if `params` removes the cap, or `default` if it has no cap field."""
    caps = [params[name] for name in list_cap_fields(params)]
    return next((cap for cap in caps if isinstance(cap, int)), None) if caps else default


def merge_params(body: Mapping[str, Any], params: Mapping[str, Any]) -> Json:
    """Return `body` with `params` merged in recursively. Fields whose value is None are omitted."""
    merged = {name: value for name, value in body.items() if value is not None}
    for name, value in params.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = merge_params(merged[name], value)
        else:
            merged[name] = value
    return merged
