import json
import shlex
import sys

import pytest

from panelbench_registry.install import build_plugin_install_command

WHEEL = "panelbench_clembench-7.0-py3-none-any.whl"
PIP = [sys.executable, "-m", "pip", "install"]


@pytest.fixture
def record_installation(tmp_path, monkeypatch):
    """Return a function that writes installation metadata, which shadows the real metadata on `sys.path`."""

    def write_metadata(origin, installer="pip"):
        metadata_directory = tmp_path / "panelbench-7.0.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text("Name: panelbench\nVersion: 7.0\n")
        (metadata_directory / "INSTALLER").write_text(f"{installer}\n")
        if origin:
            (metadata_directory / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.syspath_prepend(tmp_path)

    return write_metadata


@pytest.mark.parametrize(
    ("origin", "target"),
    [
        ({"url": "file:///my%20code", "dir_info": {}}, ["/my code/plugin-clembench"]),
        ({"url": "file:///code", "dir_info": {"editable": True}}, ["-e", "/code/plugin-clembench"]),
        (
            {"url": "https://host.invalid/p.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["git+https://host.invalid/p.git@abc#subdirectory=plugin-clembench"],
        ),
        ({"url": "file:///dist/panelbench-7.0-py3-none-any.whl", "archive_info": {}}, [f"/dist/{WHEEL}"]),
        ({"url": "https://host.invalid/panelbench-7.0.whl", "archive_info": {}}, [f"https://host.invalid/{WHEEL}"]),
        (
            {"url": "https://host.invalid/main.zip", "archive_info": {}},
            ["https://host.invalid/main.zip#subdirectory=plugin-clembench"],
        ),
        ({"url": "file:///main.zip", "archive_info": {}}, ["file:///main.zip#subdirectory=plugin-clembench"]),
        (None, [f"WHEEL_DIRECTORY/{WHEEL}"]),
    ],
)
def test_benchmark_is_installed_from_the_origin_of_panelbench(record_installation, origin, target):
    record_installation(origin)

    assert shlex.split(build_plugin_install_command("clembench")) == [*PIP, *target]


def test_command_uses_uv_if_uv_installed_panelbench(record_installation):
    record_installation({"url": "file:///code", "dir_info": {}}, "uv")

    expected = ["uv", "pip", "install", "--python", sys.executable, "/code/plugin-clembench"]
    assert shlex.split(build_plugin_install_command("clembench")) == expected
