"""The policy `hf/PATH_OR_ID`: the ordinary chat completions seat, on a server that it starts itself."""

import os
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import cache
from hashlib import sha256

from attrs import evolve
from yarl import URL

from panelbench.checkpoints.backends import ARGUMENTS_VARIABLE, select_backend
from panelbench.checkpoints.checkpoint import fetch_checkpoint, parse_location
from panelbench.checkpoints.server import HOST, Server, start_server
from panelbench.policies.command.environment import remove_provider_variables
from panelbench.providers.diagnostics.remedies import OptionSelector, UnsuitableSettings, create_settings_error
from panelbench.providers.diagnostics.servers import ServerInfo
from panelbench.providers.diagnostics.unsupported_settings import SettingsCheck
from panelbench.providers.formats.chat_completions import ChatCompletions
from panelbench.providers.http.credentials import Access
from panelbench.providers.http.errors import RequestError
from panelbench.providers.http.pacing import AdaptiveLimiter
from panelbench.providers.model import ModelPolicy
from panelbench.terminal import print_notice
from panelbench_core.errors import Remedy, RunStopped, SetupError
from panelbench_core.limiter import ConcurrencyLimiter
from panelbench_core.spec.policy import SeatOptions
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Settings

MIN_REQUEST_SECONDS = 600
SECONDS_PER_TOKEN = 1
ASSUMED_TOKEN_CAP = 16_384


class _LocalProvider(ChatCompletions):
    key_variable = ""


class CheckpointPolicy(ModelPolicy):
    """`start` only identifies the files. The server runs during `load_model`."""

    def __init__(self, name: str, options: SeatOptions) -> None:
        if options.own_url:
            raise SetupError(f"{name} starts its own server, so it takes no base URL. For yours, use openai/MODEL.")
        self._location = parse_location(name.removeprefix("hf/"))
        self._backend = select_backend()
        super().__init__(_LocalProvider, name, evolve(options, own_url=f"http://{HOST}/v1", key_variable=None))
        self._title = name  # Without the address, whose port is not known yet.
        self._settings_check = SettingsCheck(name, name, options)
        self.local_model = str(self._location)
        # Requests to a serial server wait here, where the wait does not count against their timeout.
        limiter = ConcurrencyLimiter(1) if self._backend.is_serial else AdaptiveLimiter(options.concurrency)
        self.limiter = options.shared.setdefault((ConcurrencyLimiter, self.local_model), limiter)
        if "request_seconds" not in options.overrides:
            resolve_settings = self._resolve_settings
            self._resolve_settings = cache(lambda frozen: _extend_timeout(resolve_settings(frozen)))

    def check_access(self) -> None:
        if os.name != "posix":
            raise SetupError(f"{self.name} needs Linux, macOS or WSL. Start a server yourself, and use openai/MODEL.")
        self._backend.check_installed()

    async def start(self) -> None:
        with self._convert_file_errors():
            self._checkpoint = await fetch_checkpoint(self._location)
            arguments = self._backend.extra_arguments
            if not self._checkpoint.read_chat_templates() and not any("--chat-template" in text for text in arguments):
                raise SetupError(f"{self.name} has no chat template: save a tokenizer that has one in its directory")
            self._hashes = await self._checkpoint.compute_hashes()
        # Arguments can change the replies, as --quantization does. They are hashed, since they may hold a key.
        arguments_hash = sha256(repr(arguments).encode()).hexdigest()[:8] if arguments else "none"
        self.weights = {**self._hashes, ARGUMENTS_VARIABLE: arguments_hash}

    async def close(self) -> None:
        """`load_model` has released everything."""

    @asynccontextmanager
    async def load_model(self, model_count: int) -> AsyncIterator[None]:
        shared, server_key = self._options.shared, (Server, self.local_model)
        async with AsyncExitStack() as stack:
            with self._convert_file_errors():
                if server_key not in shared:  # Seats with different settings share one server.
                    print_notice(f"Starting {self._backend.name} for {self.name}")
                    environment = remove_provider_variables(shared[Access])
                    shared[server_key] = await stack.enter_async_context(
                        start_server(self.name, self._backend, self._checkpoint, model_count, environment)
                    )
                    stack.callback(shared.pop, server_key)
                if await self._checkpoint.compute_hashes() != self._hashes:
                    raise SetupError(f"the files of {self.name} changed before its server had loaded them")
                self._tool_parser_advice = self._backend.get_tool_parser_advice(self._checkpoint)
            self._local_server: Server = shared[server_key]
            self._access = self._provider.access = evolve(self._access, base=URL(self._local_server.base_url))
            await super().start()
            stack.push_async_callback(super().close)
            yield

    async def _probe_server(self) -> ServerInfo:
        server = ServerInfo(model=self._local_server.model, context_tokens=self._local_server.context_tokens)
        self._check_context(server)
        return server

    async def _send_attempt(self, request: Request, settings: Settings) -> Reply:
        if request.tools:
            self._check_tools(settings.tool_choice)
        return await self._receive_reply(super()._send_attempt(request, settings))

    async def _send_agent_attempt(self, request: AgentRequest, settings: Settings) -> Reply:
        if request.tools:
            self._check_tools(None if "tool_choice" in request.params else settings.tool_choice)
            if request.params.get("tool_choice") not in (None, "auto") and not self._backend.enforces_tool_choice:
                raise UnsuitableSettings(
                    f"{self.name} is served by {self._backend.name}, which ignores the agent's tool_choice. "
                    "Install vLLM, or have the agent send tool_choice=auto."
                )
        return await self._receive_reply(super()._send_agent_attempt(request, settings))

    async def _receive_reply(self, attempt: Awaitable[Reply]) -> Reply:
        try:
            # The server's name for the model differs on each start, which would stop a resumed run.
            return evolve(await attempt, model=self.name)
        except RequestError:
            process = self._local_server.process
            if process.exit_status is None:
                raise
            raise RunStopped(
                f"{self._backend.name} for {self.name} exited with status {process.exit_status}. "
                f"Rerun the command to resume. Its log ends with:\n{process.read_log_tail()}"
            ) from None

    def _check_tools(self, tool_choice: str | None) -> None:
        backend = self._backend
        if self._local_server.drops_tools:
            raise UnsuitableSettings(
                f"{self.name} has a chat template that leaves tools out of the prompt, and this panel needs them. "
                "Select other panels, or save the checkpoint with a chat template that renders tools."
            )
        if self._tool_parser_advice:
            raise UnsuitableSettings(
                f"{backend.name} has no parser for the tool calls of {self.name}, and this panel needs them. "
                f"{self._tool_parser_advice}"
            )
        if tool_choice == "required" and not backend.enforces_tool_choice:
            remedy = Remedy("play it anyway", OptionSelector(self._options).select_overrides(tool_choice="auto"))
            raise create_settings_error(
                f"{self.name} is served by {backend.name}, which ignores tool_choice=required", remedy
            )

    @contextmanager
    def _convert_file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SetupError(f"{self.name} cannot be loaded: {error}") from None


def _extend_timeout(settings: Settings) -> Settings:
    """A panel's timeout is meant for a hosted API, and would select for short replies on a slow machine."""
    generation_seconds = SECONDS_PER_TOKEN * (settings.max_tokens or ASSUMED_TOKEN_CAP)
    return evolve(settings, request_seconds=max(settings.request_seconds, MIN_REQUEST_SECONDS + generation_seconds))
