"""The command lines and capabilities of vLLM and `transformers serve`."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from attrs import frozen

from panelbench.checkpoints.checkpoint import Checkpoint, link_files
from panelbench.checkpoints.hub import require_modules
from panelbench_core.errors import SetupError

SERVER_VARIABLE = "PANELBENCH_HF_SERVER"
ARGUMENTS_VARIABLE = "PANELBENCH_HF_SERVER_ARGS"
GPU_MEMORY_SHARE = 0.9
_VLLM_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_TOOL_FORMAT_MARKERS = {
    "qwen3_xml": ("<tool_call>", "<function=", "<parameter="),
    "hermes": ("<tool_call>", '"arguments'),
    "mistral": ("[TOOL_CALLS]",),
    "llama3_json": ("<|start_header_id|>", '"parameters'),
    "openai": ("<|channel|>",),
}
"""By the name of vLLM's parser: the strings in a chat template that has its format. The first match applies."""
_TRANSFORMERS_TOOL_MODELS = {"hermes": r"qwen2(_5)?(_vl|_moe)?|qwen3(_vl)?(_moe|_next)?", "qwen3_xml": r"qwen3_5.*"}
"""By format: the model types whose tool calls transformers parses without a `response_template`."""


@frozen
class Launch:
    """A server's `command`, without host and port, and the `model` name for its requests."""

    command: list[str]
    model: str


@frozen
class Backend(ABC):
    """`extra_arguments` are the user's, and take precedence."""

    name: ClassVar[str]
    enforces_tool_choice: ClassVar[bool]
    extra_arguments: list[str]

    @property
    @abstractmethod
    def is_serial(self) -> bool:
        """Whether it generates one reply at a time."""

    @abstractmethod
    def check_installed(self) -> None:
        """Raise `SetupError` if the server cannot be run."""

    @abstractmethod
    def prepare_launch(self, checkpoint: Checkpoint, work_directory: Path, model_count: int) -> Launch:
        """Link `checkpoint` into `work_directory`. `model_count` servers share the machine."""

    @abstractmethod
    def get_tool_parser_advice(self, checkpoint: Checkpoint) -> str | None:
        """Return None if the server parses the tool calls of `checkpoint`, or else how to get a parser."""


@frozen
class VllmBackend(Backend):
    name = "vLLM"
    enforces_tool_choice = True

    @property
    def is_serial(self) -> bool:
        return False

    def check_installed(self) -> None:
        if not _find_vllm():
            raise SetupError(f"{SERVER_VARIABLE} is vllm, which is not on the PATH: pip install vllm")

    def prepare_launch(self, checkpoint: Checkpoint, work_directory: Path, model_count: int) -> Launch:
        model = str(work_directory / "model")
        checkpoint.link_model(Path(model))
        command = [_find_vllm() or "vllm", "serve", model, "--generation-config", "vllm", "--max-model-len", "auto"]
        if model_count > 1:
            command += ["--gpu-memory-utilization", f"{GPU_MEMORY_SHARE / model_count:.2f}"]
        if self._has_user_parser:
            command.append("--enable-auto-tool-choice")
        elif parser := _detect_tool_format(checkpoint):
            command += ["--enable-auto-tool-choice", "--tool-call-parser", parser]
        if checkpoint.adapter_files:
            link_files(checkpoint.adapter_files, work_directory / "adapter")
            model = f"{work_directory.name}-adapter"
            command += ["--enable-lora", "--lora-modules", f"{model}={work_directory / 'adapter'}"]
            command += ["--max-lora-rank", str(_select_lora_rank(checkpoint))]
        return Launch(command, model)

    def get_tool_parser_advice(self, checkpoint: Checkpoint) -> str | None:
        if self._has_user_parser or _detect_tool_format(checkpoint):
            return None
        return f"Set {ARGUMENTS_VARIABLE}='--tool-call-parser NAME'."

    @property
    def _has_user_parser(self) -> bool:
        return any(argument.replace("_", "-").startswith("--tool-call-parser") for argument in self.extra_arguments)


@frozen
class TransformersBackend(Backend):
    name = "transformers serve"
    enforces_tool_choice = False

    @property
    def is_serial(self) -> bool:
        return "--continuous-batching" not in self.extra_arguments

    def check_installed(self) -> None:
        require_modules("transformers", "torch", "accelerate", "fastapi", "uvicorn", "openai")

    def prepare_launch(self, checkpoint: Checkpoint, work_directory: Path, model_count: int) -> Launch:
        model_directory = work_directory / "model"
        checkpoint.link_model(model_directory)
        if checkpoint.adapter_files:
            require_modules("peft")
            # transformers applies an adapter that is beside the weights. Merging it would round its updates.
            link_files(checkpoint.adapter_files, model_directory)
        command = [sys.executable, "-P", "-m", "transformers.cli.transformers", "serve", str(model_directory)]
        return Launch(command, str(model_directory))

    def get_tool_parser_advice(self, checkpoint: Checkpoint) -> str | None:
        if response_template := checkpoint.read_config("tokenizer_config.json").get("response_template"):
            has_parser = "tool_calls" in str(response_template)
        else:
            pattern = _TRANSFORMERS_TOOL_MODELS.get(_detect_tool_format(checkpoint) or "", "gemma4")
            has_parser = bool(re.fullmatch(pattern, str(checkpoint.read_model_config().get("model_type"))))
        return None if has_parser else "Install vLLM, or add a response_template to its tokenizer_config.json."


def select_backend() -> Backend:
    """Return the backend that the environment names, or else vLLM if it is installed."""
    name = os.environ.get(SERVER_VARIABLE) or ("vllm" if _find_vllm() else "transformers")
    if name not in ("vllm", "transformers"):
        raise SetupError(f"{SERVER_VARIABLE} must be vllm or transformers, not {name!r}")
    try:
        extra_arguments = shlex.split(os.environ.get(ARGUMENTS_VARIABLE, ""))
    except ValueError as error:
        raise SetupError(f"{ARGUMENTS_VARIABLE} is not a valid command line: {error}") from None
    return VllmBackend(extra_arguments) if name == "vllm" else TransformersBackend(extra_arguments)


def _find_vllm() -> str | None:
    return shutil.which("vllm") or shutil.which("vllm", path=sysconfig.get_path("scripts"))


def _detect_tool_format(checkpoint: Checkpoint) -> str | None:
    source = checkpoint.read_chat_templates()
    return next(
        (name for name, markers in _TOOL_FORMAT_MARKERS.items() if all(map(source.__contains__, markers))), None
    )


def _select_lora_rank(checkpoint: Checkpoint) -> int:
    """Return the lowest --max-lora-rank that vLLM accepts and the adapter fits in."""
    config = checkpoint.read_config("adapter_config.json")
    ranks = [config.get("r"), *(config.get("rank_pattern") or {}).values()]
    rank = max((rank for rank in ranks if isinstance(rank, int)), default=0)
    return next((limit for limit in _VLLM_LORA_RANKS if limit >= rank), rank)
