"""Detects network file systems."""

import re
from pathlib import Path

MOUNTS_PATH = Path("/proc/mounts")
_NETWORK_TYPE_PATTERN = re.compile(r"nfs|cifs|smb|lustre|gpfs|ceph|beegfs|panfs|wekafs|afs|9p|virtiofs|fuse\.")


def is_network_filesystem(directory: Path) -> bool:
    """Whether `directory` is on a network file system. Always False without /proc/mounts."""
    mounts = (
        [line.split() for line in MOUNTS_PATH.read_text(errors="replace").splitlines()] if MOUNTS_PATH.exists() else []
    )
    types_by_mount_point = {
        Path(mount_point.replace(r"\040", " ")): filesystem_type for _, mount_point, filesystem_type, *_ in mounts
    }
    resolved = directory.resolve()
    filesystem_type = next(
        (types_by_mount_point[path] for path in (resolved, *resolved.parents) if path in types_by_mount_point), ""
    )
    return bool(_NETWORK_TYPE_PATTERN.match(filesystem_type))
