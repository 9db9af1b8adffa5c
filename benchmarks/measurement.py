"""Measures the wall time, CPU time and peak memory of subprocesses."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

PANELBENCH_COMMAND = (sys.executable, "-m", "panelbench")

# A child's ru_maxrss starts at its parent's, so the measured command is started from a minimal launcher.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


@frozen
class Cost:
    """`wall` and `cpu` seconds, and the peak RSS of the largest process. `a + b` is the cost of running a, then b."""

    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.megabytes:.0f} MB"

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.megabytes, other.megabytes))


def measure_command(
    command: Sequence[object], working_directory: Path, environment: Mapping[str, str] | None = None
) -> Cost:
    """Run `command` in `working_directory` and return its cost. Raise RuntimeError if it exits with an error."""
    arguments = list(map(str, command))
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *arguments]
    process = subprocess.run(
        launcher, cwd=working_directory, env={**os.environ, **(environment or {})}, capture_output=True
    )
    if process.returncode:
        raise RuntimeError(f"{arguments} exited with status {process.returncode}:\n{process.stderr.decode()[-2000:]}")
    wall, cpu, peak_rss = map(float, process.stdout.split())
    return Cost(wall, cpu, peak_rss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def measure_directory_megabytes(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file() and not path.is_symlink()) / 1e6
