"""Shifts the wall clock of a conformance subprocess, so that a game that reads the date or time plays differently."""

import datetime
import gc
import sys
import time
from collections.abc import Callable
from typing import Any

CLOCK_OFFSET = datetime.timedelta(days=410, hours=7, minutes=23, seconds=17)
"""Changes the year, the month, the day and the weekday."""


def shift_wall_clock() -> None:
    """Permanently add `CLOCK_OFFSET` to the clocks of `time` and `datetime`. Call this before importing plugins."""
    offset_seconds = int(CLOCK_OFFSET.total_seconds())
    real_time, real_time_ns, real_strftime, real_asctime = time.time, time.time_ns, time.strftime, time.asctime

    def wrap_with_shifted_default(convert: Callable[[float], object]) -> Callable[..., object]:
        return lambda seconds=None: convert(time.time() if seconds is None else seconds)

    vars(time).update(
        time=lambda: real_time() + offset_seconds,
        time_ns=lambda: real_time_ns() + offset_seconds * 10**9,
        localtime=wrap_with_shifted_default(time.localtime),
        gmtime=wrap_with_shifted_default(time.gmtime),
        ctime=wrap_with_shifted_default(time.ctime),
        strftime=lambda pattern, time_tuple=None: real_strftime(pattern, time_tuple or time.localtime()),
        asctime=lambda time_tuple=None: real_asctime(time_tuple or time.localtime()),
    )
    _replace_class_methods(datetime.date, today=lambda cls: cls.fromtimestamp(time.time()))
    _replace_class_methods(
        datetime.datetime,
        now=lambda cls, tz=None: cls.fromtimestamp(time.time(), tz),
        utcnow=lambda cls: cls.now(datetime.UTC).replace(tzinfo=None),
    )


def _replace_class_methods(builtin_type: type, **methods: Callable[..., Any]) -> None:
    """Patch an immutable type in place. Replacing it with a subclass would break C extensions such as pandas."""
    (namespace,) = gc.get_referents(vars(builtin_type))
    namespace.update({name: classmethod(method) for name, method in methods.items()})
    sys._clear_internal_caches()
