"""Reads the source text that identifies a `cmd:` program: the files that its command names, and their imports."""

import ast
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path

from panelbench.policies.source_files import iter_imported_names

FILE_PREFIX = "file:"
"""Distinguishes a path from a module name, as a key of `Policy.source_files`."""
MAX_SOURCE_BYTES = 4 * 2**20

_JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_SOURCE_SUFFIXES = (".py", *_JAVASCRIPT_SUFFIXES, ".sh", ".rb", ".pl", ".php", ".lua", ".jl", ".r", ".go", ".java")
_RELATIVE_IMPORT = re.compile(rb"""\b(?:from|import|require)\s*+\(?\s*+["'](\.\.?/[^"'\n\0]{1,255})["']""")
_LIBRARY_DIRECTORIES = {"site-packages", "node_modules"}


def read_command_sources(arguments: Sequence[str]) -> dict[str, bytes]:
    """Return source text by path. Other files are left out, since an argument may name the program's own log."""
    program = Path(shutil.which(arguments[0]) or arguments[0])
    pending = [path for path in (program, *map(Path, arguments[1:])) if _is_source(path)]
    python_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    roots = [*(path.resolve().parent for path in pending), Path.cwd(), *map(Path, python_path)]
    for flag, module_name in pairwise(arguments):
        if flag == "-m":
            pending += _iter_module_files(f"{module_name}.__main__", roots)
    sources: dict[str, bytes] = {}
    while pending:
        path = pending.pop()
        key = FILE_PREFIX + os.path.relpath(path)
        if key not in sources and _is_source(path) and _LIBRARY_DIRECTORIES.isdisjoint(path.parts):
            sources[key] = path.read_bytes()
            pending += _iter_imported_files(path.resolve(), sources[key], roots)
    return sources


def _is_source(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_SOURCE_BYTES:
            with path.open("rb") as file:
                return path.suffix.lower() in _SOURCE_SUFFIXES or file.read(2) == b"#!"
    return False


def _iter_imported_files(path: Path, source: bytes, roots: Sequence[Path]) -> Iterator[Path]:
    """Yield the candidates for each import, which need not exist."""
    first_line = source.partition(b"\n")[0]
    if path.suffix in _JAVASCRIPT_SUFFIXES or b"node" in first_line:
        for name, index, suffix in product(
            _RELATIVE_IMPORT.findall(source), ("", "/index"), ("", *_JAVASCRIPT_SUFFIXES)
        ):
            yield Path(os.path.normpath(path.parent / f"{os.fsdecode(name)}{index}{suffix}"))
    if path.suffix == ".py" or b"python" in first_line:
        package_root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
        packages = [path.parent.relative_to(root) for root in (package_root, *roots) if path.is_relative_to(root)]
        with suppress(SyntaxError, ValueError):
            tree = ast.parse(source)
            for name in {name for package in packages for name in iter_imported_names(tree, ".".join(package.parts))}:
                yield from _iter_module_files(name, [*roots, package_root])


def _iter_module_files(name: str, roots: Sequence[Path]) -> Iterator[Path]:
    """Yield the candidates for the module `name` and for each package that contains it."""
    parts = name.split(".")
    for root, depth in product(dict.fromkeys(roots), range(1, len(parts) + 1)):
        stem = root.joinpath(*parts[:depth])
        yield from (Path(f"{stem}.py"), stem / "__init__.py")
