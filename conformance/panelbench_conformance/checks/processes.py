"""Runs a function in a subprocess that has the same plugins, a different hash seed and a shifted wall clock."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from panelbench_conformance.checks.clock import shift_wall_clock
from panelbench_core.catalog import Catalog
from panelbench_core.gc_tuning import raise_gc_threshold

TASK_FILE, RESULT_FILE, OUTPUT_FILE = "task.json", "result.json", "output.txt"


class SubprocessCrashed(Exception):
    """The subprocess exited with an error. The message is its last line of output."""


@contextmanager
def start_subprocess(
    catalog: Catalog, function: Callable[..., Awaitable[Any]], **arguments: object
) -> Iterator[Callable[[], Any]]:
    """Start `function(catalog, **arguments)` in a subprocess, and yield a function that waits for its result.

    Arguments and result are passed as JSON. The subprocess is killed when the block exits.
    """
    with TemporaryDirectory(prefix="panelbench-conformance-") as directory_name:
        task_directory = Path(directory_name)
        task = {
            "path": list(map(str, sys.path)),
            "plugins": {plugin.name: plugin.target for plugin in catalog.plugins if plugin.target and not plugin.error},
            "function": f"{function.__module__}:{function.__name__}",
            "arguments": arguments,
        }
        (task_directory / TASK_FILE).write_text(json.dumps(task))
        command = [sys.executable, "-P", "-m", __name__, directory_name]
        environment = {**os.environ, "PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
        with (
            (task_directory / OUTPUT_FILE).open("wb") as output,
            subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as process,
        ):

            def wait_for_result() -> Any:
                if process.wait():
                    raise SubprocessCrashed(
                        (task_directory / OUTPUT_FILE).read_text(errors="replace").strip().rpartition("\n")[2]
                    )
                return json.loads((task_directory / RESULT_FILE).read_text())

            try:
                yield wait_for_result
            finally:
                process.kill()


def _run_task(task_directory: Path) -> None:
    task = json.loads((task_directory / TASK_FILE).read_text())
    sys.path[:] = task["path"]
    shift_wall_clock()
    catalog = Catalog()
    for name, target in task["plugins"].items():
        if all(plugin.target != target for plugin in catalog.plugins):
            catalog.register(resolve_name(target), name)
    with raise_gc_threshold():
        result = asyncio.run(resolve_name(task["function"])(catalog, **task["arguments"]))
    (task_directory / RESULT_FILE).write_text(json.dumps(result))


if __name__ == "__main__":
    _run_task(Path(sys.argv[1]))
