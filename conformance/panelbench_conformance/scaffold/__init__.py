"""Writes a new plugin from the template."""

import re
from pathlib import Path
from string import Template

from panelbench_core.errors import SetupError
from panelbench_registry.fleet import OFFICIAL_BENCHMARKS, PLUGIN_NAMES_BY_PREFIX

TEMPLATE_DIRECTORY = Path(__file__).with_name("template")
MAX_NAME_LENGTH = 40
RESERVED_NAMES = (
    *OFFICIAL_BENCHMARKS,
    *PLUGIN_NAMES_BY_PREFIX,
    "practice",
    "train",
    "policies",
    "providers",
    "cluster",
    "core",
    "registry",
    "conformance",
)
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")


def write_plugin(name: str, parent: Path) -> Path:
    """Create the plugin `panelbench-{name}` in the directory `parent`, and return its path.

    Raises `SetupError` if `name` is invalid or reserved, or if the directory exists or cannot be written.
    """
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME_LENGTH:
        raise SetupError(
            f"{name!r} cannot name a plugin. Use up to {MAX_NAME_LENGTH} lower-case letters and digits, "
            "with a letter first and a hyphen between words, as in my-game."
        )
    if name in RESERVED_NAMES:
        raise SetupError(f"panelbench itself uses the name {name}. Choose another.")
    plugin_directory, package = parent / f"panelbench-{name}", f"panelbench_{name.replace('-', '_')}"
    templates_by_path = {
        "pyproject.toml": "pyproject.toml.txt",
        "README.md": "README.md.txt",
        f"{package}/__init__.py": "hooks.py.txt",
        f"{package}/game.py": "game.py.txt",
        f"{package}/panels.py": "panels.py.txt",
        f"{package}/players.py": "players.py.txt",
        f"{package}/reasons.py": "reasons.py.txt",
        f"tests/test_{package}.py": "tests.py.txt",
    }
    try:
        plugin_directory.mkdir()
        for relative_path, template in templates_by_path.items():
            (plugin_directory / relative_path).parent.mkdir(exist_ok=True)
            text = Template((TEMPLATE_DIRECTORY / template).read_text()).substitute(name=name, package=package)
            (plugin_directory / relative_path).write_text(text)
    except FileExistsError:
        raise SetupError(f"{plugin_directory} already exists, so nothing was written") from None
    except OSError as error:
        raise SetupError(f"cannot write {plugin_directory}: {error}") from error
    return plugin_directory
