"""Reads a study file: a run's options, in TOML."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from panelbench.running.limits import DIGIT_LIMIT_MESSAGE, NESTING_LIMIT_MESSAGE, check_limits
from panelbench.running.values import is_credential_name
from panelbench_core.errors import SetupError
from panelbench_core.paths import expand_user_path

MAX_STUDY_BYTES = 2**20


def read_study(name: str | PathLike[str]) -> dict[str, Any]:
    path = expand_user_path(name)
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise SetupError(f"{path} is over the limit of 1 MiB for a study file")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check_limits(table)
        return _parse_options(table)
    except OSError as error:
        raise SetupError(f"the study file {path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text: save it with the UTF-8 encoding") from None
    except RecursionError:
        raise SetupError(f"{path} {NESTING_LIMIT_MESSAGE}") from None
    except ValueError as error:
        if "integer string conversion" in str(error):
            raise SetupError(f"{path} {DIGIT_LIMIT_MESSAGE}") from None
        raise SetupError(f"{path} is not valid TOML: {error}") from None


def _parse_options(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with normalized option names.

    An option's name may be spelt as on the command line, and in any letter case.
    """
    options: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in options:
            raise SetupError(f"the study file gives {name} twice")
        _reject_credentials(name, value)
        if name in ("policy", "policies"):
            value = list(map(_parse_policy, value)) if isinstance(value, list) else _parse_policy(value)
        options[name] = value
    return options


def _parse_policy(raw_value: object) -> object:
    return _parse_options(raw_value) if isinstance(raw_value, dict) else raw_value


def _reject_credentials(name: str, value: object) -> None:
    """Study files are shared, so they must not contain credentials."""
    names: list[str] = []
    if name.endswith("headers") and isinstance(value, dict):
        names = list(value)
    elif name.endswith("base_url") and isinstance(value, str):
        url = urlsplit(value)
        names = [key for key, _ in parse_qsl(url.query)] + ["password"] * bool(url.password)
    if any(is_credential_name(key) or key.lower().endswith("token") for key in names):
        raise SetupError(f"a study file must not hold keys, but {name} has one. Name its variable with key_variable.")
