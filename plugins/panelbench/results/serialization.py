"""Converts reports and comparisons to their documented JSON, in which some nested objects are flattened."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from attrs import AttrsInstance, fields, has

type JsonObject = dict[str, object]

OMIT_DEFAULT = {"omit_default": True}
"""Field metadata: the key is absent while the field has its default value."""
OMIT = {"omit": True}
"""Field metadata: the field is not part of the JSON."""


def flatten(**new_keys: str | None) -> dict[str, object]:
    """Return field metadata that merges the field's keys into its owner's. `new_keys` renames keys, or drops them."""
    return {"flatten": new_keys}


def unstructure(instance: AttrsInstance) -> JsonObject:
    """Return `instance` as a JSON object of dicts, lists and scalars."""
    json_object: JsonObject = {}
    for attribute in fields(type(instance)):
        value, metadata = getattr(instance, attribute.name), attribute.metadata
        if "flatten" in metadata:
            for key, item in unstructure(value).items():
                if new_key := metadata["flatten"].get(key, key):
                    json_object[new_key] = item
        elif not ("omit" in metadata or ("omit_default" in metadata and value == attribute.default)):
            json_object[attribute.name] = _unstructure_value(value)
    return json_object


def _unstructure_value(value: Any) -> object:
    match value:
        case Enum():
            return value.value
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return list(map(_unstructure_value, value))
        case Mapping():
            return {key: _unstructure_value(item) for key, item in value.items()}
    return unstructure(value) if has(type(value)) else value
