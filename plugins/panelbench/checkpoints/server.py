"""Starts an inference server for a checkpoint, and probes what it can do."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from attrs import frozen

from panelbench.checkpoints.backends import ARGUMENTS_VARIABLE, Backend
from panelbench.checkpoints.checkpoint import Checkpoint
from panelbench.checkpoints.process import SupervisedProcess, start_process
from panelbench_core.errors import SetupError

HOST = "127.0.0.1"
STARTUP_TIMEOUT_SECONDS = 1800
POLL_SECONDS = 0.1
_POLL_TIMEOUT = aiohttp.ClientTimeout(total=10)
_PROBE_TOOL = {
    "type": "function",
    "function": {"name": "pass_turn", "description": "Pass.", "parameters": {"type": "object", "properties": {}}},
}


@frozen
class Server:
    """A server that is ready. `model` is its name for the checkpoint."""

    base_url: str
    model: str
    context_tokens: int | None
    drops_tools: bool
    process: SupervisedProcess


class _StartupError(Exception):
    """Its message completes a sentence about the server."""


@asynccontextmanager
async def start_server(
    title: str, backend: Backend, checkpoint: Checkpoint, model_count: int, environment: Mapping[str, str]
) -> AsyncIterator[Server]:
    """Serve `checkpoint` until the context exits. Raise `SetupError` unless the server generates a token."""
    with TemporaryDirectory(prefix="panelbench-") as directory_name:
        work_directory = Path(directory_name)
        launch = backend.prepare_launch(checkpoint, work_directory, model_count)
        with socket.create_server((HOST, 0)) as listener:
            port = listener.getsockname()[1]
        base_url = f"http://{HOST}:{port}/v1"
        command = [*launch.command, *backend.extra_arguments, "--host", HOST, "--port", str(port)]
        # VLLM_HOST_IP is for vLLM's internal sockets. With the user's VLLM_API_KEY, it would reject our requests.
        environment = {"VLLM_HOST_IP": HOST, **environment}
        environment.pop("VLLM_API_KEY", None)
        async with start_process(command, environment) as process:
            try:
                async with (
                    asyncio.timeout(STARTUP_TIMEOUT_SECONDS),
                    aiohttp.ClientSession(f"{base_url}/", timeout=aiohttp.ClientTimeout()) as session,
                ):
                    entries = await _wait_for_model(session, process, launch.model)
                    drops_tools = await _probe_drops_tools(session, launch.model)
            except (_StartupError, TimeoutError) as error:
                problem = str(error) or f"was not ready within {STARTUP_TIMEOUT_SECONDS} s"
                log_tail = process.read_log_tail()
                advice = (
                    f"\nIf you trust the checkpoint's own code, set {ARGUMENTS_VARIABLE}=--trust-remote-code."
                    if "trust_remote_code" in log_tail and "auto_map" in checkpoint.read_model_config()
                    else ""
                )
                raise SetupError(
                    f"{backend.name} for {title} {problem}. Its log ends with:\n{log_tail}{advice}"
                ) from None
            limits = [entry.get("max_model_len") for entry in entries]
            limits.append(checkpoint.read_model_config().get("max_position_embeddings"))
            context_tokens = next((limit for limit in limits if isinstance(limit, int)), None)
            yield Server(base_url, launch.model, context_tokens, drops_tools, process)


async def _wait_for_model(
    session: aiohttp.ClientSession, process: SupervisedProcess, model: str
) -> list[dict[str, Any]]:
    """Return the model listing once it has `model`. That name is unique, so no other server on the port passes."""
    while process.exit_status is None:
        with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
            async with session.get("models", timeout=_POLL_TIMEOUT) as response:
                entries = list((await response.json())["data"])
            if any(entry["id"] == model for entry in entries):
                return entries
        await asyncio.sleep(POLL_SECONDS)
    raise _StartupError(f"exited with status {process.exit_status} before it was ready")


async def _probe_drops_tools(session: aiohttp.ClientSession, model: str) -> bool:
    """Return whether adding a tool to a request does not increase its prompt token count."""
    body = {"model": model, "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
    token_count = await _count_prompt_tokens(session, body)
    try:
        # vLLM accepts no other tool_choice without a tool parser, and still renders the tools.
        return (
            await _count_prompt_tokens(session, body | {"tools": [_PROBE_TOOL], "tool_choice": "none"}) <= token_count
        )
    except _StartupError:  # A template may raise for tools.
        return True


async def _count_prompt_tokens(session: aiohttp.ClientSession, body: dict[str, Any]) -> int:
    try:
        async with session.post("chat/completions", json=body) as response:
            if response.status != 200:
                raise _StartupError(f"failed a test request (HTTP {response.status}: {(await response.text())[:400]})")
            return int((await response.json())["usage"]["prompt_tokens"])
    except (aiohttp.ClientError, ValueError, LookupError, TypeError) as error:
        raise _StartupError(f"failed a test request ({type(error).__name__}: {error})") from None
