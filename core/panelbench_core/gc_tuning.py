"""Garbage collector tuning for workloads that allocate many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

GC_THRESHOLD = 50_000


@contextmanager
def raise_gc_threshold() -> Iterator[None]:
    """Collect less often in the block. At the default threshold, collection takes up to a fifth of the CPU time."""
    original_thresholds = gc.get_threshold()
    if not 0 < original_thresholds[0] < GC_THRESHOLD:
        yield
        return
    gc.set_threshold(GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*original_thresholds)
