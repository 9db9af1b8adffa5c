"""Keeps a command within the process's limit on open files, since each request in flight needs a socket."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from panelbench.terminal import print_notice
from panelbench_core.run.plan import Plan

RESERVED_FILE_COUNT = 64
FILES_PER_RUN = 8


def fit_open_file_limit(plans: Sequence[Plan]) -> None:
    """Raise the soft limit to what `plans` need. If the hard limit is too low, lower their concurrency."""
    if sys.platform == "win32":
        return
    import resource

    # Each policy has a connection pool of its own, even if it shares its limiter.
    limiters = [policy.limiter for plan in plans for policy in plan.policies if policy.limiter]
    reserved_count, socket_count = (
        RESERVED_FILE_COUNT + FILES_PER_RUN * len(plans),
        sum(limiter.ceiling for limiter in limiters),
    )
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft_limit == resource.RLIM_INFINITY or soft_limit >= reserved_count + socket_count:
        return
    target_limit = (
        reserved_count + socket_count
        if hard_limit == resource.RLIM_INFINITY
        else min(reserved_count + socket_count, hard_limit)
    )
    with suppress(ValueError, OSError):  # macOS has a lower maximum than it reports.
        resource.setrlimit(resource.RLIMIT_NOFILE, (target_limit, hard_limit))
        soft_limit = target_limit
    max_concurrency = max(1, (soft_limit - reserved_count) // max(1, len(limiters)))
    if soft_limit < reserved_count + socket_count:
        for limiter in limiters:
            limiter.ceiling = min(limiter.ceiling, max_concurrency)
            limiter.resize(limiter.limit)
        print_notice(
            f"Warning: this process may open {soft_limit:,} files (ulimit -n), "
            f"so the concurrency is lowered to {max_concurrency:,}."
        )
