"""Identifies a policy that is passed as an object: its name, its version, and where it is defined."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from textwrap import dedent
from types import FunctionType, MethodType, ModuleType
from typing import Any

from panelbench.policies.source_files import (
    Namespace,
    SourceModule,
    find_module,
    is_builtin_module,
    iter_imported_names,
    read_import_closure,
)

type Definition = FunctionType | type | ModuleType

_CODE_TYPES = (FunctionType, MethodType, partial, type, ModuleType)


def get_policy_name(policy: Any) -> str:
    """Return `python:MODULE:NAME` for `policy`.

    Angle brackets mark a name that is not unique to the callable, as in Python's own `<lambda>`.
    """
    owner = policy.__self__ if inspect.ismethod(policy) else policy
    if hasattr(owner, "__qualname__"):
        return f"python:{policy.__module__}:{policy.__qualname__}"
    return f"python:{type(owner).__module__}:<{type(owner).__qualname__}>"


def get_version(policy: Any) -> str | None:
    """Return the `version` attribute of `policy`, or of the object that a method or `partial` wraps, as text."""
    version = getattr(policy, "version", None)
    if version is not None and not callable(version):
        return str(version)
    if isinstance(policy, partial):
        return get_version(policy.func)
    return get_version(policy.__self__) if inspect.ismethod(policy) else None


def read_object_sources(policy: object) -> dict[str, bytes]:
    """Return the source of the user's modules that define `policy`, and of those that they import.

    Keys are module names, except `<NAME>` for a definition in a notebook, and `<entry point>`, which identifies the
    callable within its file.
    """
    sources: dict[str, bytes] = {}
    modules: list[SourceModule | None] = []
    pending, visited_ids = list(_iter_definitions(policy)), set()
    if entry_point := _describe_entry_point(policy):
        sources["<entry point>"] = entry_point.encode()
    while pending:
        definition = pending.pop()
        if id(definition) in visited_ids:
            continue
        visited_ids.add(id(definition))
        namespace = _get_namespace(definition)
        if module := SourceModule.from_namespace(namespace):
            modules.append(module)
        elif is_builtin_module(str(namespace.get("__name__"))):
            continue
        elif isinstance(definition, FunctionType):
            with suppress(OSError, SyntaxError):  # Code from `exec` has no source.
                text = dedent(inspect.getsource(definition))
                sources[f"<{definition.__qualname__}>"] = text.encode()
                tree = ast.parse(text)
                modules += map(find_module, iter_imported_names(tree))
                names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
                pending += [value for name in sorted(names) for value in _iter_definitions(namespace.get(name))]
        if isinstance(definition, type) and not module:
            pending += _iter_members(definition)
    return sources | read_import_closure([module for module in modules if module and not module.is_library])


def _describe_entry_point(policy: object) -> str | None:
    """Distinguish the callables of one file that `get_policy_name` gives the same name."""
    if isinstance(policy, partial):
        return _describe_entry_point(policy.func) or get_policy_name(policy.func)
    if isinstance(policy, MethodType) and not isinstance(policy.__self__, type):
        return None if policy.__name__ == "__call__" else policy.__name__
    if isinstance(policy, FunctionType) and policy.__name__ == "<lambda>":
        return f"line {policy.__code__.co_firstlineno}"
    return None


def _iter_definitions(value: object, max_depth: int = 5) -> Iterator[Definition]:
    """Yields the functions, classes and modules that `value` is made of. Its data is never inspected."""
    parts: list[object] = []
    with suppress(Exception):  # Reading an attribute can run code, as with a lazy proxy or an empty closure cell.
        match value:
            case ModuleType():
                yield value
            case type():
                yield from value.__mro__
            case partial():
                parts = [value.func, *value.args, *value.keywords.values()]
            case MethodType():
                parts = [value.__self__, value.__func__]
            case FunctionType():
                yield value
                parts = [getattr(value, "__wrapped__", None)]
                parts += (cell.cell_contents for cell in value.__closure__ or ())
            case _:
                yield from type(value).__mro__
                parts = [member for member in vars(value).values() if issubclass(type(member), _CODE_TYPES)]
    for part in parts if max_depth else ():
        yield from _iter_definitions(part, max_depth - 1)


def _iter_members(cls: type) -> Iterator[FunctionType]:
    """Yield the methods of `cls`. Their globals locate a class whose module is not in `sys.modules` or has no file."""
    for member in vars(cls).values():
        function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
        if isinstance(function, FunctionType):
            yield function


def _get_namespace(definition: Definition) -> Namespace:
    if isinstance(definition, FunctionType):
        return definition.__globals__
    module = sys.modules.get(definition.__module__) if isinstance(definition, type) else definition
    return getattr(module, "__dict__", {})
