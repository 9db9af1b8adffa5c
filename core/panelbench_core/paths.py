"""Paths that come from the user."""

import os
from pathlib import Path


def expand_user_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path.expanduser raises on a name such as ~draft.
