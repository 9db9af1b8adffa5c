"""What agents in this process and `cmd:` programs have in common: a model, a gateway and a timeout for each move."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from attrs import evolve

from panelbench.gateway.endpoint import Gateway
from panelbench.gateway.session import Session, Turn
from panelbench.policies.answers import redact_reply
from panelbench.policies.timeouts import CallTimeout, get_timeout_seconds
from panelbench_core.errors import SetupError
from panelbench_core.redaction import build_move_redactor, redact_json
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.policy import Policy, SeatOptions
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Seat, Settings


class _NoModel(Policy):
    name = ""

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        async def raise_error(request: Request) -> Reply:
            raise SetupError(
                "the agent calls a model, so it needs a `model`, such as openai/MODEL: "
                "add --agent-model, or set that attribute of its class"
            )

        return raise_error


class AgentPolicy(Policy, ABC):
    """Plays with an `AgentInstance` for each seat of each episode, and delegates all else to the agent's model."""

    can_share_tokens: ClassVar[bool]
    """Whether instances share memory, so that one may call the gateway with another's token."""

    def __init__(self, name: str, options: SeatOptions, own_model: object = None) -> None:
        self.name = name
        self.new_agent = self.create_instance
        self.timeout_seconds = get_timeout_seconds(options)
        self.model: Policy = _NoModel()
        is_evaluated = options.role == "learner" or options.is_self_play or options.is_cross_play
        self.uses_model_option = bool(options.agent_model) and (is_evaluated or own_model is None)
        self._model_spec = options.agent_model if self.uses_model_option else own_model

    @abstractmethod
    def create_instance(self) -> AgentInstance:
        """Must not fail or allocate anything: the seat may never be asked."""

    @property
    def model_name(self) -> str:
        """The name of the model in its provider's API."""
        return self.model.name.partition("/")[2]

    def build_model(self, build_policy: Callable[[Any], Policy]) -> None:
        if self._model_spec is not None:
            self.model = self.agent_model = build_policy(self._model_spec)
            if self.model.new_agent or self.model.kind == "control":
                raise SetupError(f"the model of {self.name} cannot be an agent or a control")
            self.name = f"{self.name} on {self.model.name}"
        self.version = ", ".join(str(version) for version in (self.version, self.model.version) if version) or None
        self.source_files = {**self.model.source_files, **self.source_files}
        self.origin += self.model.origin
        self.limiter = self.model.limiter
        self.max_concurrent_games = self.model.max_concurrent_games

    def limit_games(self, seat_count: int) -> None:
        """Lower `max_concurrent_games` if necessary, for a panel on which this policy fills `seat_count` seats."""

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        return self.model.seat(panel, case)

    def check(self, panel: Panel) -> None:
        self.model.check(panel)

    def check_access(self) -> None:
        self.model.check_access()

    def get_request_timeout(self, settings: Settings) -> float:
        return self.model.get_request_timeout(settings)

    def list_ignored_settings(self, panel: Panel) -> tuple[str, ...]:
        return self.model.list_ignored_settings(panel)

    async def start(self) -> None:
        self.redact = build_move_redactor()
        self.gateway = Gateway(can_share_tokens=self.can_share_tokens)
        await self.model.start()

    async def close(self) -> None:
        try:
            await self.gateway.close()
        finally:
            await self.model.close()


class AgentInstance(ABC):
    """An agent in one seat of one episode. It implements `AgentTurn`."""

    def __init__(self, policy: AgentPolicy) -> None:
        self._agent_policy = policy
        self._session: Session | None = None

    @abstractmethod
    def choose_move(self, request: Request, model: Seat, session: Session) -> Awaitable[Reply]:
        """Run the agent's code for one move."""

    async def __call__(self, request: Request, model: Seat) -> Reply:
        policy = self._agent_policy
        if self._session is None:
            self._session = Session(policy.model_name, policy.redact)
            policy.gateway.sessions[self._session.token] = self._session
        session, timeout = self._session, CallTimeout(policy.name, policy.timeout_seconds)
        initial_refusal_count, has_called_model = policy.gateway.refusal_count, False

        async def call_model(model_request: Request) -> Reply:
            nonlocal has_called_model
            has_called_model = True
            with timeout.pause():
                return await model(model_request)

        async def ask_model(model_request: Request) -> Reply:
            if policy.redact.has_secrets:  # The request is stored.
                model_request = evolve(model_request, messages=redact_json(model_request.messages, policy.redact))
            return await call_model(model_request)

        async def forward_call(model_request: AgentRequest) -> Reply:
            if policy.agent_model and not policy.model.is_model:
                raise SetupError(
                    f"the gateway needs a model behind an API, such as openai/MODEL, not {policy.model.name}"
                )
            return await call_model(model_request)

        try:
            async with asyncio.timeout(None) as cancellation:
                session.set_turn(Turn(request, forward_call, lambda: cancellation.reschedule(0)))
                reply = Reply() if session.error else await timeout.run(self.choose_move(request, ask_model, session))
            session.check_delivery()
        except Exception:
            if not session.error:
                raise
        finally:
            session.set_turn(None)
        if session.error:
            raise session.error
        if policy.gateway.refusal_count > initial_refusal_count and not has_called_model:
            raise SetupError(
                f"the gateway refused a call with the wrong API key, and {policy.name} then moved without its model. "
                "Each agent instance must send its own token: do not share a client between instances, or replace "
                "the token with a provider's key."
            )
        return redact_reply(reply, policy.redact)

    def close(self) -> None:
        if self._session:
            self._agent_policy.gateway.sessions.pop(self._session.token, None)
