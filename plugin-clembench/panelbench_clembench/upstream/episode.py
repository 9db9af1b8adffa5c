"""Plays one episode with clemcore's runner, sending its requests to the table and keeping its records in memory."""

import json
import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pkgutil import resolve_name
from traceback import walk_tb
from types import SimpleNamespace
from typing import Any

from panelbench import GameFailed, Message, NativeError, UpstreamTable, natively

Json = Mapping[str, Any]


def import_clemcore(name: str) -> Any:
    return resolve_name(f"clemcore.{name}")


class _ExtraRound(Exception):
    """Ends a Referencegame episode after round 0, the only round that its scorer reads.

    If the follower's reply has a second line, upstream starts another round, and may never terminate.
    """


class Episode:
    """Plays and scores one episode. It is also the clemcore callback, which records in memory instead of files."""

    _recorder: Any

    def __init__(self, table: UpstreamTable, game_name: str, roles: Sequence[str], max_reply_count: int | None) -> None:
        self._table, self._game_name, self._roles = table, game_name, roles
        self._reply_count, self._max_reply_count = 0, max_reply_count
        self._error: Exception | None = GameFailed("plugin_error", "clemcore aborted the game outside its game master")

    def play_and_score(self, benchmark: Any, row: Json) -> Mapping[str, Any]:
        """Play one `row` of upstream's instances. Some games mutate their instance, so each gets a copy."""
        instances = import_clemcore("clemgame:GameInstances")(self._game_name, [deepcopy(row)])
        models = [self._create_model(seat) for seat in self._roles]
        callbacks = import_clemcore("clemgame:GameBenchmarkCallbackList")([self])
        import_clemcore("clemgame.runners.sequential:run")(benchmark, instances, models, callbacks=callbacks)
        with natively():
            if self._error:
                raise self._error
            scorer = benchmark.create_game_scorer(deepcopy(row["experiment"]), deepcopy(row["game_instance"]))
            scorer.compute_scores(_round_trip_json(self._recorder.interactions))
            scores: Mapping[str, Any] = _round_trip_json(scorer.scores)
        return scores

    def _create_model(self, seat: str) -> Any:
        def create_completion(*, messages: Sequence[Message], **settings: object) -> Any:
            choice = {"message": {"role": "assistant", "content": self._table.ask(seat, messages).content}}
            self._reply_count += 1
            return resolve_name("openai.types.chat:ChatCompletion").construct(choices=[choice])

        sdk = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create_completion)))
        spec = import_clemcore("backends:ModelSpec")(model_name=seat, model_id=seat)
        model = import_clemcore("backends.openai_api:OpenAIModel")(sdk, spec)
        model.reset = self._record_scripted_player_error
        return model

    def _record_scripted_player_error(self) -> None:
        """Store the exception being handled if a scripted player raised it. Replaces `model.reset`.

        The runner notifies no callback when a scripted player raises, but resets the models while handling it.
        """
        error = sys.exception()
        if isinstance(error, Exception) and any(
            frame.f_code.co_name == "_custom_response" for frame, _ in walk_tb(error.__traceback__)
        ):
            self._error = error

    def on_benchmark_start(self, benchmark: object) -> None: ...

    def on_benchmark_end(self, benchmark: object) -> None: ...

    def on_game_start(self, master: Any, instance: Json) -> None:
        recorder = import_clemcore("clemgame.recorder:GameInteractionsRecorder")
        self._recorder = recorder(master.game_spec.game_name, master.experiment["name"], instance["game_id"], "", {})
        master.register(self._recorder)

    def on_game_step(self, master: Any, instance: Json, step: Any) -> None:
        if step.done:
            return
        if self._game_name == "referencegame" and master.current_round > 0:
            raise _ExtraRound
        if self._reply_count == self._max_reply_count:
            raise NativeError(f"upstream's game has not terminated after {self._reply_count} replies")

    def on_game_end(self, master: Any, instance: Json, exception: Exception | None = None, rewards: Any = None) -> None:
        self._error = None if isinstance(exception, _ExtraRound) else exception


def _round_trip_json(value: object) -> Any:
    return json.loads(json.dumps(value))
