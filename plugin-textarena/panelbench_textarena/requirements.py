"""Checks for the pinned library and NLTK's data, without importing either: `panelbench list` calls this."""

import os
import shlex
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import PurePosixPath

from panelbench_textarena.game_spec import GameSpec
from panelbench_textarena.games import TAGGED_WORDS

LIBRARY_VERSION = "0.7.4"


def find_missing_requirement(spec: GameSpec) -> str | None:
    """Return why the game `spec` cannot be played on this machine, or None if it can."""
    if (installed_version := _get_installed_version()) != LIBRARY_VERSION:
        return f"it needs textarena=={LIBRARY_VERSION}, but the installed version is {installed_version or 'none'}"
    if not all(map(_has_resource, spec.corpora)):
        # The command covers every game, so that it has to be run only once.
        packages = [PurePosixPath(resource).name for resource in TAGGED_WORDS if not _has_resource(resource)]
        command = shlex.join([sys.executable, "-m", "nltk.downloader", *packages])
        return f"it needs NLTK data, which panelbench does not download. Install it with: {command}"
    return None


@cache
def _get_installed_version() -> str | None:
    try:
        return version("textarena")
    except PackageNotFoundError:
        return None


def _has_resource(resource: str) -> bool:
    return any(
        os.access(f"{directory}/{resource}{suffix}", os.R_OK)
        for directory in _list_data_directories()
        for suffix in ("", ".zip")
    )


def _list_data_directories() -> list[str]:
    """Return NLTK's search path: `nltk.data.path` if that is imported, otherwise its documented default."""
    if nltk_data := sys.modules.get("nltk.data"):
        return list(map(str, nltk_data.path))
    roots = ["~", sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    if os.name == "nt":
        roots += [os.environ.get("APPDATA", "C:"), "C:", "D:", "E:"]
    else:
        roots += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    directories = [*os.environ.get("NLTK_DATA", "").split(os.pathsep), *(f"{root}/nltk_data" for root in roots)]
    return [os.path.expanduser(directory) for directory in directories if directory]  # noqa: PTH111 - never raises
