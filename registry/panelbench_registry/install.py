"""Builds the shell command that installs a benchmark plugin."""

import json
import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit


def build_plugin_install_command(benchmark: str) -> str:
    """Return the command that installs `benchmark` from the location that panelbench was installed from."""
    from urllib.request import url2pathname

    installed_distribution = distribution("panelbench")
    origin = json.loads(installed_distribution.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    subdirectory = f"plugin-{benchmark}"
    wheel = f"panelbench_{benchmark}-{installed_distribution.version}-py3-none-any.whl"
    local_path = Path(url2pathname(urlsplit(url).path))
    if "vcs_info" in origin:
        target = [f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}#subdirectory={subdirectory}"]
    elif "dir_info" in origin:
        target = [*(["-e"] if origin["dir_info"].get("editable") else []), str(local_path / subdirectory)]
    elif url.endswith(".whl"):
        target = [str(local_path.with_name(wheel)) if url.startswith("file:") else f"{url.rpartition('/')[0]}/{wheel}"]
    elif url:
        target = [f"{url}#subdirectory={subdirectory}"]
    else:
        # Installed by name from a directory of wheels, whose path the installer does not record.
        target = [f"WHEEL_DIRECTORY/{wheel}"]
    return build_install_command(*target)


def build_install_command(*target: str) -> str:
    """Return the command that installs `target` into this environment, using the installer of panelbench."""
    if (distribution("panelbench").read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *target])
    return shlex.join([sys.executable, "-m", "pip", "install", *target])
