"""Callbacks for the events of a run."""

from collections.abc import Sequence

from panelbench_core.errors import Failure, ReplyDropped
from panelbench_core.run.plan import Job
from panelbench_core.spec.replay import Call
from panelbench_core.store.records import AGENT_CHOICE_SEPARATOR
from panelbench_core.store.writer import StoreWriter


class RunObserver:
    """The base class of progress displays, budgets and other checks. Every method does nothing by default."""

    def on_start(self, store: StoreWriter, jobs: Sequence[Job]) -> None:
        """Called once the run is open, with its pending `jobs`."""

    def check_request(self, job: Job, seat: str) -> None:
        """Called before a request to `seat`. Raise `RunStopped` to stop the run resumably."""

    def on_call(self, job: Job, call: Call) -> None:
        """Called before `call` is journalled. On a cluster, it has no messages or tools.

        Raise `ReplyDropped` to store only its usage and stop the run.
        """

    def on_game_end(self, job: Job, failure: Failure | None) -> None:
        """Called when `job` has been scored or has failed."""

    def on_interrupt(self, grace_seconds: float) -> None:
        """Called on Ctrl-C, after which the run waits up to `grace_seconds` for in-flight replies."""

    def on_finish(self) -> None:
        """Called when the run closes, on success or error."""


class ServedModelObserver(RunObserver):
    """Stops the run if the model named in a policy's replies changes. Some servers accept any model name."""

    def on_start(self, store: StoreWriter, jobs: Sequence[Job]) -> None:
        self._store = store
        self._served_models = store.served_models
        policies = {policy for job in jobs for policy in job.planned.policies.values()}
        self._agent_models = {policy.name: policy.agent_model.name for policy in policies if policy.agent_model}

    def on_call(self, job: Job, call: Call) -> None:
        if call.reply is None or call.by_agent:
            return
        model, policy = call.reply.model, job.planned.policies[call.seat].name
        if call.params and "model" in call.params:
            policy += f"{AGENT_CHOICE_SEPARATOR}{call.params['model']}"
        known_model = self._served_models[call.role].get(policy)
        if not model or model == known_model:
            return
        if known_model:
            raise ReplyDropped(
                f"{policy} was served by the model {known_model!r} earlier in this run, and now by {model!r}. "
                "Restore the first model, or start a new run in another directory.",
                call.reply.usage,
            )
        model_policy = self._agent_models.get(policy, policy)
        for other_policy, other_model in (pair for models in self._served_models.values() for pair in models.items()):
            if AGENT_CHOICE_SEPARATOR in policy + other_policy:  # An agent may choose any model, even its partner's.
                continue
            if other_model == model and self._agent_models.get(other_policy, other_policy) != model_policy:
                raise ReplyDropped(
                    f"{other_policy} and {policy} are both answered by the model {model!r}. Give the partner its own "
                    "server, or ask for self-play with the partner `self`, and start a new run in another directory.",
                    call.reply.usage,
                )
        self._served_models[call.role][policy] = model
        with self._store.transaction():
            self._store.set_metadata("served_models", self._served_models)
