"""Compact JSON encoding."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import orjson

# `dumps` allows NaN, which an event may copy from a reply. Scores use `strict_dumps`, which rejects it.
dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
strict_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode
_JSON_TYPES_ONLY = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME
_decode = json.JSONDecoder().raw_decode


def round_trip_json(value: object, encode: Callable[[object], str] = dumps) -> Any:
    """Return `value` after encoding and decoding it, as it would be read from storage."""
    return _decode(encode(value))[0]


def encode_call_json(fields: Mapping[str, object]) -> bytes:
    """Encode a request body or a journal line, with orjson if possible, since it is several times faster.

    Falls back to `dumps` for tool schemas, since orjson writes an infinite `maximum` as null, and for lone surrogates.
    """
    if "tools" not in fields:
        try:
            # Copy the result, because orjson over-allocates up to sixfold and a queued request would retain that.
            return memoryview(orjson.dumps(fields, option=_JSON_TYPES_ONLY)).tobytes()
        except orjson.JSONEncodeError:
            pass
    return dumps(fields).encode()
