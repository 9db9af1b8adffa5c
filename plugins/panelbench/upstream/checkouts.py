"""Finds the checkout that matches an `Upstream`."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from panelbench_core.errors import SetupError
from panelbench_core.spec.upstream import Upstream


def find_checkout(upstream: Upstream, checkouts: Sequence[Path]) -> Path:
    """Return the one of `checkouts` in which every pinned file has its hash."""
    mismatches = {checkout: list(_iter_mismatches(upstream, checkout)) for checkout in checkouts}
    closest = min(checkouts, key=lambda checkout: len(mismatches[checkout]))
    if mismatches[closest]:
        raise SetupError(
            f"{closest} is not an unchanged checkout of {upstream.repository} at {upstream.commit}: "
            f"{mismatches[closest][0]}. Pass --upstream once for each commit that the panels are pinned to."
        )
    return closest.resolve()


def _iter_mismatches(upstream: Upstream, checkout: Path) -> Iterator[str]:
    for name, sha256 in upstream.files.items():
        try:
            if hashlib.sha256((checkout / name).read_bytes()).hexdigest() != sha256:
                yield f"{name} differs"
        except OSError as error:
            yield f"{name} cannot be read ({error.strerror})"
