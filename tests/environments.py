"""Virtual environments outside the checkout, for using panelbench as its users do."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[1]
BENCHMARKS = ["dealnodeal", "barterbench", "clembench"]


def copy_checkout(directory):
    """Copy the sources of all distributions into `directory`."""
    for name in ("core", "registry", "conformance", "plugins", *(path.name for path in CHECKOUT.glob("plugin-*"))):
        shutil.copytree(CHECKOUT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for path in CHECKOUT.iterdir():
        if path.is_file() and (path.name == ".python-version" or not path.name.startswith(".")):
            shutil.copy(path, directory)
    return directory


def build_wheel(project, directory):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", directory]
    process = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    return directory / Path((process.stdout + process.stderr).split()[-1]).name


def is_proxy_variable(name):
    return name.upper().endswith("_PROXY")


class Environment:
    """A virtual environment in `directory`. A script run with `online=True` gets the user's proxy variables."""

    def __init__(self, directory, user_environment, installer="uv"):
        self.directory = directory
        self.installer = "uv pip" if installer == "uv" else "python -m pip"
        self._user_environment = user_environment
        # pip is the release that is bundled with this Python.
        create_venv = (
            [sys.executable, "-m", "venv"] if installer == "pip" else ["uv", "venv", "--python", sys.executable]
        )
        self.run_script(shlex.join([*create_venv, str(directory / "venv")]), online=True)

    def install(self, *targets):
        self.run_script(f"{self.installer} install {shlex.join(map(str, targets))}", online=True)

    def run_script(self, script, *, status=0, online=False):
        variables = dict(os.environ)
        if online:
            variables = {name: value for name, value in variables.items() if not is_proxy_variable(name)}
            variables |= {name: value for name, value in self._user_environment.items() if is_proxy_variable(name)}
        variables.pop("PYTHONPATH", None)
        tools_directory = self.directory / "tools"
        if not tools_directory.exists():
            tools_directory.mkdir(parents=True)
            (tools_directory / "uv").symlink_to(find_uv_bin())
        variables |= {
            "PATH": os.pathsep.join(
                [str(self.directory / "venv/bin"), str(tools_directory), os.defpath, variables["PATH"]]
            ),
            "VIRTUAL_ENV": str(self.directory / "venv"),
            "PIP_CONSTRAINT": (CHECKOUT / "constraints.txt").as_uri(),
            "UV_CONSTRAINT": (CHECKOUT / "constraints.txt").as_uri(),
        }
        process = subprocess.run(
            ["bash", "-ec", script], cwd=self.directory, env=variables, capture_output=True, text=True
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process
