"""Structured logging, through the standard logger `panelbench` and without global configuration."""

import logging
from functools import cache, partialmethod
from typing import Any

from panelbench_core.redaction import redact_secrets

_logger = logging.getLogger("panelbench")
_logger.addHandler(logging.NullHandler())


@cache
def _get_structured_logger() -> Any:
    import structlog  # Imported lazily, since it is slow to import and a run without errors logs nothing.

    processor_module = structlog.processors
    # Values are written as Python literals, which escapes terminal control codes.
    renderer = processor_module.KeyValueRenderer(key_order=["event"])
    processors: list[Any] = [processor_module.format_exc_info, lambda *entry: redact_secrets(renderer(*entry))]
    return structlog.wrap_logger(_logger, processors, structlog.stdlib.BoundLogger)


class _Log:
    def _write(self, level: int, event: str, /, **values: object) -> None:
        if _logger.isEnabledFor(level):
            _get_structured_logger().log(level, event, **values)

    debug = partialmethod(_write, logging.DEBUG)
    info = partialmethod(_write, logging.INFO)
    warning = partialmethod(_write, logging.WARNING)


log = _Log()
