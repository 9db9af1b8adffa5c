"""An audit hook that restricts a worker to the pinned files of its checkout and denies network access.

It constrains known, pinned code. It is not a sandbox for hostile code.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_DENIED_EVENTS = {
    "socket.connect",
    "socket.getaddrinfo",
    "socket.gethostbyaddr",
    "socket.gethostbyname",
    "socket.sendmsg",
    "socket.sendto",
    "os.exec",
    "os.posix_spawn",
    "os.system",
    "subprocess.Popen",
}
_PATH_COUNTS = {"os.mkdir": 1, "os.remove": 1, "os.rename": 2, "os.rmdir": 1, "os.symlink": 2, "os.truncate": 1}
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def install_guard(checkout: Path, pinned_files: Iterable[str]) -> None:
    readable_paths = {checkout / name for name in pinned_files}
    # Users keep virtual environments and temporary directories inside checkouts.
    exempt_directories = [path for path in (Path(sys.prefix).resolve(), Path.cwd()) if checkout in path.parents]

    def get_checkout_path(name: Any) -> Path | None:
        if not isinstance(name, str | bytes | os.PathLike):
            return None
        path = Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100  Symlinks must not be resolved.
        is_exempt = any(directory in path.parents for directory in exempt_directories)
        return path if checkout in path.parents and not is_exempt else None

    def check_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _DENIED_EVENTS:
            raise PermissionError(f"upstream code may not use the network or start processes ({event})")
        if event == "open" and arguments[2] & _WRITE_FLAGS:
            modified_paths = arguments[:1]
        elif event in ("open", "import"):
            path = get_checkout_path(arguments[event == "import"])
            if path and path not in readable_paths:
                raise PermissionError(f"{path} is not among the pinned files")
            return
        else:
            modified_paths = arguments[: _PATH_COUNTS.get(event, 0)]
        for path in filter(None, map(get_checkout_path, modified_paths)):
            raise PermissionError(f"upstream code may not change its checkout: {path}")

    sys.addaudithook(check_event)
