"""The worker's entry point in an interpreter that cannot import panelbench or the plugin. It is run by file path.

The arguments are the home directory and a JSON object of the search paths of the adapter's parent packages.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def register_package(name: str, search_paths: list[str]) -> ModuleType:
    """Make the modules of package `name` importable without executing its `__init__.py`."""
    package = sys.modules[name] = ModuleType(name)
    package.__path__ = search_paths
    return package


def main(home_directory: str, packages_json: str) -> None:
    facade = register_package("panelbench", [str(Path(__file__).parents[2])])
    api = import_module("panelbench.upstream.worker.api")
    vars(facade).update({name: getattr(api, name) for name in ("__all__", *api.__all__)})
    for name, search_paths in json.loads(packages_json).items():
        register_package(name, search_paths)
    import_module("panelbench.upstream.worker.server").serve(home_directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
