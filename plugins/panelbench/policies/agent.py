"""Agents: policies with memory, whose own model calls go through the run."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from inspect import isawaitable, iscoroutinefunction, ismethod
from typing import Any, TypedDict, Unpack

from attrs import evolve, frozen

from panelbench.gateway.endpoint import current_gateway, reject_blocking_clients
from panelbench.gateway.session import Session
from panelbench.policies.agent_policy import AgentInstance, AgentPolicy
from panelbench.policies.answers import copy_request, parse_answer
from panelbench.policies.definitions import get_version, read_object_sources
from panelbench.policies.threads import ThreadPool
from panelbench_core.errors import SetupError
from panelbench_core.json_encoding import round_trip_json
from panelbench_core.spec.policy import SeatOptions
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Seat, Tool


class AskOptions(TypedDict, total=False):
    """Request fields, in the form of chat completions. None omits a field."""

    model: str
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    tool_choice: str | Mapping[str, Any] | None
    response_format: Mapping[str, Any] | None


@frozen
class _TurnContext:
    request: Request
    model: Seat
    policy: AgentPolicy
    session: Session


class Agent:
    """Subclass it, set `model` and write `act`. Each seat of each game gets an instance of its own.

    Given a class, a run makes instances with no arguments. Given an instance, it makes deep copies.
    On resume, `act` is called again for each stored turn, and `ask` and the gateway return the stored replies.
    """

    model: Any = None
    """The policy that the agent calls, such as `openai/MODEL`. The run's options for this seat apply to it."""

    _turn: _TurnContext

    async def act(self, request: Request) -> str | Reply:
        """Returns the seat's move. If a subclass defines it without `async`, it runs in a thread."""
        raise NotImplementedError

    # These are not properties, so that a subclass may have attributes of the same names.
    @cached_property
    def base_url(self) -> str:
        """The URL of the run's gateway, for an OpenAI or Anthropic client."""
        reject_blocking_clients()
        return _get_turn(self, "base_url").policy.gateway.listen()

    @cached_property
    def api_key(self) -> str:
        """This instance's token for the gateway."""
        return _get_turn(self, "api_key").session.token

    @cached_property
    def model_name(self) -> str:
        """The name of `model` in its provider's API."""
        return _get_turn(self, "model_name").policy.model_name

    async def ask(
        self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Tool] = (), **options: Unpack[AskOptions]
    ) -> Reply:
        """Asks the model, from within `act`. The call is retried, budgeted and stored. Its failure is the game's.

        `options` replace the panel's settings. The panel's `tool_choice` applies only to the game's own tools.
        """
        if isinstance(messages, str):
            raise TypeError('ask takes a list of messages, such as [{"role": "user", "content": TEXT}]')
        if unknown_names := options.keys() - AskOptions.__optional_keys__:
            option_names = ", ".join(sorted(AskOptions.__optional_keys__))
            raise TypeError(f"ask has no option {min(unknown_names)}. Its options are: tools, {option_names}")
        turn = _get_turn(self, "ask")
        return await turn.model(_build_request(turn, deepcopy(list(messages)), deepcopy(tuple(tools)), options))


def _get_turn(agent: Agent, member_name: str) -> _TurnContext:
    if "_turn" not in vars(agent):
        raise AttributeError(f"{member_name} is available only once `act` has been called, not in `__init__`")
    return agent._turn


def _build_request(turn: _TurnContext, messages: list[Any], tools: tuple[Tool, ...], options: AskOptions) -> Request:
    request, settings, params = turn.request, turn.request.settings, round_trip_json(options) if options else {}
    if settings.tool_choice == "required" and tools and tools != request.tools:  # A tool loop could never end.
        settings = evolve(settings, tool_choice="auto")
    if not turn.policy.model.is_model:
        changes = {name: value for name, value in params.items() if hasattr(settings, name)}
        return Request(request.seat, messages, tools, evolve(settings, **changes), request.game)
    if params.get("model") in (None, turn.policy.model_name):
        params.pop("model", None)
    is_text = all(message.keys() == {"role", "content"} and isinstance(message["content"], str) for message in messages)
    if is_text and not params:
        return Request(request.seat, messages, tools, settings, request.game)
    return AgentRequest(request.seat, messages, tools, settings, request.game, params=params)


def is_agent(candidate: object) -> bool:
    return isinstance(candidate, Agent) or (isinstance(candidate, type) and issubclass(candidate, Agent))


class PythonAgentPolicy(AgentPolicy):
    """Plays with instances of an `Agent`."""

    can_share_tokens = True

    def __init__(self, name: str, agent: Any, options: SeatOptions) -> None:
        self._agent = agent
        try:
            prototype = self.create_agent()
        except Exception as error:
            raise SetupError(f"cannot make an instance of {name}: {type(error).__name__}: {error}") from error
        model = prototype.model
        if ismethod(model) and model.__self__ is prototype:  # A function in a class body is bound like a method.
            model = model.__func__
        super().__init__(name, options, model)
        self.source_files = read_object_sources(agent)
        self.version = get_version(prototype)
        self.threads = ThreadPool()

    def create_instance(self) -> AgentInstance:
        return _PythonAgentInstance(self)

    def create_agent(self) -> Agent:
        if isinstance(self._agent, type):
            return self._agent()  # type: ignore[no-any-return]
        # The model may be an object that cannot be copied, and need not be.
        return deepcopy(self._agent, {id(self._agent.model): self._agent.model})  # type: ignore[no-any-return]

    async def close(self) -> None:
        self.threads.close()
        await super().close()


class _PythonAgentInstance(AgentInstance):
    def __init__(self, policy: PythonAgentPolicy) -> None:
        super().__init__(policy)
        self._policy = policy
        self._agent: Agent | None = None

    async def choose_move(self, request: Request, model: Seat, session: Session) -> Reply:
        if self._agent is None:  # Created here, so that an exception fails only its game.
            self._agent = self._policy.create_agent()
        self._agent._turn = _TurnContext(request, model, self._policy, session)
        act = partial(self._agent.act, copy_request(request, request.settings))
        with current_gateway.set((self._policy.gateway, session)):
            answer: object = act() if iscoroutinefunction(act) else await self._policy.threads.run(act)
            return parse_answer(await answer if isawaitable(answer) else answer)
