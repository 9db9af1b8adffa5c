"""Downloads a repository of the Hugging Face Hub, in a subprocess, since Ctrl-C cannot interrupt a thread."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from panelbench.checkpoints.files import IGNORED_PATTERNS, MODEL_PATTERNS, PICKLE_PATTERNS
from panelbench.checkpoints.process import start_process
from panelbench_core.errors import SetupError

INSTALL_COMMAND = "pip install 'transformers[serving]>=5.27' peft"


def require_modules(*names: str) -> None:
    """Raise `SetupError` unless all modules are installed. None is imported."""
    if missing := [name for name in names if not find_spec(name)]:
        raise SetupError(f"hf/ policies need {missing[0]}, from panelbench's extra `hf`, or: {INSTALL_COMMAND}")


async def download_repository(location: str) -> Path:
    """Return the directory of `ID` or `ID@REVISION` in the Hub's cache."""
    require_modules("huggingface_hub")
    command = [sys.executable, "-P", "-m", __name__, location]
    async with start_process(command, os.environ, log_stderr=False) as process:
        await process.wait_for_exit()
        output = process.read_log_tail()
    try:
        return Path(json.loads(output.rpartition("\n")[2])["directory"])
    except ValueError, TypeError, KeyError:
        raise SetupError(
            f"{location} is not a directory, and downloading it from the Hugging Face Hub failed: {output}"
        ) from None


def _download_snapshot(location: str) -> str:
    from huggingface_hub import snapshot_download

    repository_id, _, revision = location.partition("@")
    for patterns in (MODEL_PATTERNS, MODEL_PATTERNS + PICKLE_PATTERNS):
        directory = snapshot_download(
            repository_id,
            revision=revision or None,
            allow_patterns=list(patterns),
            ignore_patterns=list(IGNORED_PATTERNS),
        )
        if any(Path(directory).glob("*.safetensors")):
            break
    return str(directory)


if __name__ == "__main__":
    try:
        print(json.dumps({"directory": _download_snapshot(sys.argv[1])}))
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
