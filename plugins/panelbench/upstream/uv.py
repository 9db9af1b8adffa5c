"""Runs uv, which is installed on first use because it is as large as panelbench with all its dependencies."""

import shutil
import subprocess
import sys
import sysconfig

from panelbench_core.errors import SetupError
from panelbench_core.redaction import redact_secrets
from panelbench_registry.sources import get_cache_directory

UV_REQUIREMENT = "uv==0.14.1"


def run_uv(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Run the uv of this environment or of PATH, or else a copy in the cache directory."""
    executable = shutil.which("uv", path=sysconfig.get_path("scripts")) or shutil.which("uv") or _install_uv()
    return _run_command(executable, "--quiet", *arguments)


def _install_uv() -> str:
    from filelock import FileLock

    directory = get_cache_directory().absolute() / "upstream-environments" / "uv"
    scripts_directory = sysconfig.get_path("scripts", "venv", {"base": str(directory)})
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if not shutil.which("uv", path=scripts_directory):
            process = _run_command(sys.executable, "-m", "venv", "--clear", str(directory))
            if process.returncode == 0:
                process = _run_command(f"{scripts_directory}/pip", "install", "--only-binary=:all:", UV_REQUIREMENT)
            if process.returncode:
                raise SetupError(
                    f"--upstream needs uv, which is not on PATH and could not be installed in {directory}.\n"
                    + redact_secrets((process.stderr or process.stdout).strip())
                )
    return f"{scripts_directory}/uv"


def _run_command(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
