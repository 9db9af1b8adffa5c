"""The environment of a `cmd:` program: the user's, with the gateway in place of the providers."""

import os
import re
from collections.abc import Iterable

from panelbench.gateway.endpoint import HOST
from panelbench.providers.http.credentials import Access
from panelbench_core.redaction import MIN_KEY_CHARACTERS, is_real_key

_PROVIDER_VARIABLE = re.compile(
    "(OPENAI|ANTHROPIC|AZURE_OPENAI|OPENROUTER|PARTNER)_(.*_)?(KEY|TOKEN|BASE_URL|API_BASE|ENDPOINT|HEADERS)", re.I
)


def remove_provider_variables(accesses: Iterable[Access]) -> dict[str, str]:
    """Return the environment without the providers' variables, or any other that contains one of their keys."""
    keys = {
        value.strip()
        for name, value in os.environ.items()
        if _PROVIDER_VARIABLE.fullmatch(name) and name.upper().endswith(("KEY", "TOKEN"))
    }
    key_variables = set()
    for access in accesses:
        keys |= {access.key, access.base.password or "", *(value.split(" ")[-1] for value in access.headers.values())}
        key_variables.add(access.key_variable)
    substrings = list(filter(is_real_key, keys))  # A placeholder such as `none` also occurs in unrelated values.
    return {
        name: value
        for name, value in os.environ.items()
        if not (
            _PROVIDER_VARIABLE.fullmatch(name)
            or name in key_variables
            or (len(value) >= MIN_KEY_CHARACTERS and value in keys)
            or any(key in value for key in substrings)
        )
    }


def build_gateway_variables(base_url: str, token: str, model_name: str) -> dict[str, str]:
    no_proxy = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
    return {
        "OPENAI_BASE_URL": base_url,
        "OPENAI_API_KEY": token,
        "ANTHROPIC_BASE_URL": base_url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": token,
        "PANELBENCH_MODEL": model_name,
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }
