"""Selects the interpreter for upstream code, and creates its virtual environment with uv when necessary."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from panelbench.terminal import print_notice
from panelbench.upstream.uv import run_uv
from panelbench_core.errors import SetupError
from panelbench_core.paths import expand_user_path
from panelbench_core.redaction import redact_secrets
from panelbench_core.spec.upstream import PythonPath, Upstream
from panelbench_registry.sources import get_cache_directory

MIN_PYTHON_VERSION = (3, 11)
PROBE_TIMEOUT_SECONDS = 60
_PROBE_SCRIPT = "import json, sys; print(json.dumps([sys.executable, sys.version_info[:2]]))"


def prepare_interpreter(upstream: Upstream, python: PythonPath = None) -> Path:
    """Return an interpreter that has the Python version and the requirements of `upstream`.

    That is `python`, or else the running interpreter, if it qualifies. Neither is ever modified: missing requirements
    are installed in a cached virtual environment.
    """
    if python is not None:
        base_interpreter = _validate_interpreter(upstream, python)
    elif upstream.python in (None, sys.version_info[:2]):
        base_interpreter = Path(sys.executable)
    else:
        return _create_environment(upstream, _format_version(upstream.python))
    if _has_requirements(upstream, base_interpreter):
        return base_interpreter
    return _create_environment(upstream, str(base_interpreter))


def _validate_interpreter(upstream: Upstream, python: PythonPath) -> Path:
    """Return the absolute path of the executable behind `python`, which may be a command name or a shim."""
    path = shutil.which(str(python)) or shutil.which(expand_user_path(str(python)))
    if path is None:
        raise SetupError(f"--upstream-python {python} is not an executable file or a command on PATH")
    try:
        output = subprocess.run(
            [path, "-I", "-c", _PROBE_SCRIPT],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROBE_TIMEOUT_SECONDS,
            check=True,
        ).stdout
        executable, (major, minor) = json.loads(output)
    except OSError, ValueError, TypeError, subprocess.SubprocessError:
        raise SetupError(f"--upstream-python {python} is not a working Python interpreter") from None
    version = major, minor
    if version < MIN_PYTHON_VERSION or upstream.python not in (None, version):
        expected = _format_version(upstream.python) or f"{_format_version(MIN_PYTHON_VERSION)} or later"
        raise SetupError(
            f"{upstream.repository} needs Python {expected}, but --upstream-python {python} is Python {major}.{minor}. "
            "Omit the option to have an interpreter set up automatically."
        )
    return Path(executable)


def _has_requirements(upstream: Upstream, interpreter: Path) -> bool:
    if not upstream.requirements:
        return True
    arguments = ["pip", "install", "--check", "--offline", "--break-system-packages", "--python", str(interpreter)]
    return run_uv(*arguments, *upstream.requirements).returncode == 0


def _create_environment(upstream: Upstream, python_request: str) -> Path:
    """Return the interpreter of the cached environment. `python_request` is a version or a path, as uv takes it."""
    from filelock import FileLock

    try:
        constraints = upstream.constraints.read_text() if upstream.constraints else ""
        key = hashlib.sha256(json.dumps([python_request, upstream.requirements, constraints]).encode()).hexdigest()
        directory = get_cache_directory().absolute() / "upstream-environments" / key[:16]
        interpreter = directory / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        completion_marker = directory / "installed"
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            # The interpreter is a symlink, which dangles once the base Python is uninstalled.
            if not (completion_marker.exists() and interpreter.exists()):
                print_notice(f"Setting up a Python environment for {upstream.repository} in {directory}")
                shutil.rmtree(directory, ignore_errors=True)
                _install_environment(upstream, python_request, directory)
                completion_marker.touch()
    except OSError as error:
        raise SetupError(f"cannot set up the Python environment for {upstream.repository}: {error}") from None
    return interpreter


def _install_environment(upstream: Upstream, python_request: str, directory: Path) -> None:
    process = run_uv("venv", "--no-project", "--python", python_request, str(directory))
    if process.returncode == 0 and upstream.requirements:
        constraints = ["--constraints", upstream.constraints.absolute().as_uri()] if upstream.constraints else []
        process = run_uv("pip", "install", "--python", str(directory), *constraints, *upstream.requirements)
    if process.returncode:
        requirements = f" that has {', '.join(upstream.requirements)}" if upstream.requirements else ""
        raise SetupError(
            f"uv could not set up Python {python_request} for {upstream.repository}. "
            f"Pass --upstream-python with an interpreter of that version{requirements}.\n"
            + redact_secrets(process.stderr.strip())
        )


def _format_version(version: Sequence[int] | None) -> str:
    return ".".join(map(str, version or ()))
