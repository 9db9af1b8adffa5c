"""Hashes the weight files that a server names, since a checkpoint that is overwritten keeps its path."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

WEIGHT_SUFFIXES = (".safetensors", ".gguf", ".bin", ".pt", ".pth")
BLOCKS_PER_FILE = 256
BLOCK_BYTES = 4096


def sample_weight_files(weights: Mapping[str, str | int]) -> dict[str, str]:
    """Return `sample_hash` for the file or directory in a server's metadata, if this machine can read it.

    Training changes whole tensors, so evenly spaced blocks distinguish checkpoints without reading gigabytes.
    """
    if not (location := weights.get("model_path") or weights.get("root")):
        return {}
    with suppress(OSError, ValueError):
        path, digest = Path(str(location)), sha256()
        candidates = sorted(path.iterdir()) if path.is_dir() else [path]
        files = [file for file in candidates if file.suffix in WEIGHT_SUFFIXES and file.is_file()]
        for file in files:
            size = file.stat().st_size
            with file.open("rb") as stream:
                for offset in range(0, size, max(BLOCK_BYTES, size // BLOCKS_PER_FILE)):
                    stream.seek(offset)
                    digest.update(stream.read(BLOCK_BYTES))
        if files:
            return {"sample_hash": digest.hexdigest()[:16]}
    return {}
