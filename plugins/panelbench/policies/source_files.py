"""Reads the source text that identifies a Python policy: its modules, and the user's modules that those import."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from itertools import accumulate
from pathlib import Path
from typing import Any

from attrs import frozen

from panelbench_core.errors import SetupError

type Namespace = Mapping[str, Any]
"""The globals of a module."""

_LIBRARY_DIRECTORIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_RUN_FUNCTIONS = ("run", "run_async", "estimate", "estimate_async")
_POLICY_KEYWORDS = ("policy", "policies", "partner", "seats")
_first_reads: dict[str, tuple[object, object]] = {}
"""By path or description: the module's `load_token`, and the content first read under that token."""


@frozen
class SourceModule:
    """A module's source file.

    `load_token` is an object that a reload replaces. It is None for a module that is not imported.
    """

    name: str
    path: Path
    load_token: object = None

    @classmethod
    def from_namespace(cls, namespace: Namespace) -> SourceModule | None:
        """None unless the module was loaded from a Python source file that still exists."""
        path = Path(str(namespace.get("__file__")))
        if path.suffix != ".py" or not path.is_file():
            return None
        return cls(str(namespace.get("__name__")), path, namespace.get("__spec__") or namespace.get("__loader__"))

    @property
    def package(self) -> str:
        return self.name if self.path.stem == "__init__" else self.name.rpartition(".")[0]

    @property
    def is_library(self) -> bool:
        is_installed = str(self.path).startswith(_LIBRARY_DIRECTORIES) or "site-packages" in self.path.parts
        return is_installed or is_builtin_module(self.name)

    def read_source(self, *, reject_stale: bool) -> bytes:
        """Return the text that this process runs. With `reject_stale`, a later edit of the file is an error."""
        return remove_run_options(self.get_first_read(str(self.path), self.path.read_bytes(), reject_stale))

    def get_first_read[T](self, key: str, content: T, reject_stale: bool) -> T:
        """Return the content first read for `key` since this module was loaded, caching `content` if there is none.

        The process runs the old code until the module is reloaded, so the hash must not cover a later edit. With
        `reject_stale`, raise `SetupError` if `content` differs from the cached content.
        """
        first_token, first_content = _first_reads.get(key, (None, content))
        if self.load_token is None or not (first_token is None or first_token is self.load_token):
            first_content = content
        _first_reads[key] = self.load_token, first_content
        if reject_stale and first_content != content:
            raise SetupError(
                f"{key} has changed since this process imported it. "
                "Restart, or reload the edited module and then each one that imports it."
            )
        return first_content  # type: ignore[return-value]


def is_builtin_module(name: str) -> bool:
    """Whether the module is part of Python or of panelbench."""
    package = name.partition(".")[0]
    return package in ("panelbench", "panelbench_core") or (package in sys.stdlib_module_names and name != "__main__")


def find_module(name: str) -> SourceModule | None:
    """Locate a module's source file as `import` would, without importing anything."""
    if is_builtin_module(name):
        return None
    if module := sys.modules.get(name):
        return SourceModule.from_namespace(getattr(module, "__dict__", {}))
    spec = _find_spec(name)
    return SourceModule.from_namespace({"__name__": name, "__file__": spec.origin}) if spec else None


def read_import_closure(roots: list[SourceModule], *, reject_stale: bool = False) -> dict[str, bytes]:
    """Return the source of `roots` and of their transitive imports, by module name.

    An installed library is left out, unless a root belongs to it.
    """
    root_packages = {root.name.partition(".")[0] for root in roots}
    sources: dict[str, bytes] = {}
    pending = roots.copy()
    while pending:
        module = pending.pop()
        if module.name in sources or (module.is_library and module.name.partition(".")[0] not in root_packages):
            continue
        source = sources[module.name] = module.read_source(reject_stale=reject_stale)
        names = {module.name.rpartition(".")[0], *_list_imports(source, module.package, module.name == "__main__")}
        pending += filter(None, map(find_module, names - {""} - sources.keys()))
    return sources


def read_named_module(name: str) -> dict[str, bytes]:
    """Return the import closure of the module in `python:MODULE:CALLABLE`. Raises if this process runs older code."""
    if not (module := find_module(name)):
        return {}
    sources = read_import_closure([module], reject_stale=True)
    return module.get_first_read(f"what {module.path} imports", sources, reject_stale=True).copy()


@lru_cache(1024)
def remove_run_options(source: bytes) -> bytes:
    """Reduce each `panelbench.run(...)` to its policy arguments, so that a script's budget or limit may be edited."""
    tree = _parse(source)
    function_names = {f"panelbench.{name}" for name in _RUN_FUNCTIONS} | {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == "panelbench"
        for alias in node.names
        if alias.name in _RUN_FUNCTIONS
    }
    line_offsets = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]

    def get_span(node: Any) -> slice:
        return slice(line_offsets[node.lineno] + node.col_offset, line_offsets[node.end_lineno] + node.end_col_offset)

    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _get_callee(node) in function_names]
    parts, offset = [], 0
    for call in sorted(calls, key=lambda call: get_span(call).start):
        arguments = [source[get_span(keyword)] for keyword in call.keywords if keyword.arg in (*_POLICY_KEYWORDS, None)]
        parts += [source[offset : get_span(call).start], b"run(", b", ".join(arguments), b")"]
        offset = max(offset, get_span(call).stop)
    return b"".join([*parts, source[offset:]])


def _find_spec(name: str) -> ModuleSpec | None:
    parent_name = name.rpartition(".")[0]
    with suppress(ImportError, ValueError, KeyError):
        if not parent_name:
            return find_spec(name)
        if (parent := _find_spec(parent_name)) and parent.submodule_search_locations:
            # Pass only the last name segment: a nested namespace package would look its parent up in `sys.modules`.
            return PathFinder.find_spec(name.rpartition(".")[2], list(parent.submodule_search_locations))
    return None


@lru_cache(1024)
def _list_imports(source: bytes, package: str, is_script: bool) -> list[str]:
    statements = [statement for statement in _parse(source).body if is_script or not _is_main_block(statement)]
    return list(iter_imported_names(ast.Module(statements, []), package))


def iter_imported_names(tree: ast.AST, package: str = "") -> Iterator[str]:
    """Yield every name that may be an imported module, also inside functions."""
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                with suppress(ImportError):  # A relative import outside a package.
                    origin = resolve_name("." * node.level + (node.module or ""), package)
                    yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))
            case ast.Call(args=[ast.Constant(str() as name), *_]):
                if _get_callee(node) in ("import_module", "importlib.import_module", "__import__"):
                    with suppress(ImportError):
                        yield resolve_name(name, package)


def _parse(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError, ValueError:  # The file may be invalid if its import statement is never executed.
        return ast.Module([], [])


def _get_callee(call: ast.Call) -> str | None:
    match call.func:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
    return None


def _is_main_block(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.If)
        and not statement.orelse
        and ast.unparse(statement.test) == "__name__ == '__main__'"
    )
