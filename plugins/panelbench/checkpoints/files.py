"""Selects, reads and hashes the files of a checkpoint that determine its replies."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from panelbench_core.errors import SetupError

TOKENIZER_PATTERNS = (
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model", "*.tiktoken"),
    *("chat_template.*", "additional_chat_templates/*.jinja"),
)
MODEL_PATTERNS = ("*config.json", "*.index.json", "*.safetensors", "*.py", *TOKENIZER_PATTERNS)
PICKLE_PATTERNS = ("pytorch_model*.bin", "adapter_model.bin")
"""Used only if there are no safetensors."""
IGNORED_PATTERNS = ("optim*", "consolidated*", "*/*.safetensors", "*/*.json", "*/*.model", "*/*.py")
"""Optimizer state, and other copies of the model, such as those in subdirectories."""

type Files = Mapping[str, Path]
"""By name relative to the checkpoint's directory."""


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def list_model_files(directory: Path) -> dict[str, Path]:
    """Raises `SetupError` if `directory` has no configuration or no weights."""
    paths = [*directory.iterdir(), *directory.glob("additional_chat_templates/*")]
    candidates = {path.relative_to(directory).as_posix(): path for path in sorted(paths) if path.is_file()}
    candidates = {name: path for name, path in candidates.items() if not matches_any(name, IGNORED_PATTERNS)}
    if not candidates.keys() & {"config.json", "adapter_config.json"}:
        nested = sorted(path.parent for path in directory.glob("*/*config.json"))
        advice = f" Did you mean hf/{nested[-1]}?" if nested else ""
        raise SetupError(f"{directory} is not a checkpoint: it has no config.json or adapter_config.json.{advice}")
    weight_patterns = ("*.safetensors",) if any(map(_is_safetensors, candidates)) else PICKLE_PATTERNS
    if not any(matches_any(name, weight_patterns) for name in candidates):
        raise SetupError(f"{directory} has no weights: expected *.safetensors or pytorch_model*.bin")
    has_custom_code = any(
        "auto_map" in read_json(candidates, name) for name in ("config.json", "tokenizer_config.json")
    )
    return {
        name: path
        for name, path in candidates.items()
        if matches_any(name, MODEL_PATTERNS + weight_patterns) and (has_custom_code or path.suffix != ".py")
    }


def read_json(files: Files, name: str) -> dict[str, Any]:
    """Return the object in the file `name`, which is empty if there is no such file."""
    if name not in files:
        return {}
    try:
        value = json.loads(files[name].read_bytes())
    except ValueError as error:
        raise SetupError(f"{files[name]} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise SetupError(f"{files[name]} must contain a JSON object")
    return value


async def hash_files(files: Files) -> str:
    """Return a hash of the names and full contents of `files`. A file is read again only if its status has changed."""
    digests = await asyncio.gather(*(asyncio.to_thread(_hash_file, path) for path in files.values()))
    return sha256(json.dumps(sorted(zip(files, digests, strict=True))).encode()).hexdigest()[:32]


def _hash_file(path: Path) -> str:
    status = path.stat()
    return _hash_contents(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _hash_contents(path: Path, cache_key: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def _is_safetensors(name: str) -> bool:
    return name.endswith(".safetensors")
