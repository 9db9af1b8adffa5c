"""Runs upstream's `Dialog`, domain and metrics in the worker process. The text interface is in `bridge`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from panelbench import Adapter, Case, Metrics, Score, Source, UpstreamTable, mean, natively

# Upstream draws the first speaker from NumPy's global generator. These seeds select seat 0 and seat 1.
_SEED_BY_FIRST_SPEAKER = (1, 0)


class _Agent:
    """The no-op part of the agent interface of `Dialog`."""

    human = False

    def __init__(self, seat: int, name: str) -> None:
        self.seat, self.name = seat, name

    def _ignore_call(self, *arguments: object, **options: object) -> None:
        pass

    feed_context = feed_partner_context = read = update = _ignore_call


class _LiveAgent(_Agent):
    def __init__(self, seat: int, name: str, table: UpstreamTable) -> None:
        super().__init__(seat, name)
        self._table = table

    def write(self, max_words: int) -> Any:
        return self._table.call("request_turn", self.seat, max_words)

    def read(self, tokens: Sequence[str]) -> None:  # type: ignore[override]
        self._table.call("deliver_turn", self.seat, tokens)

    def choose(self) -> Any:
        return self._table.call("request_selection", self.seat)


class _RecordedAgent(_Agent):
    """Replays the logged turns and selections of one seat, across `games`."""

    def __init__(self, seat: int, name: str, games: Sequence[Score]) -> None:
        super().__init__(seat, name)
        events = [event for game in games for event in game.read_events() if event.data.get("seat") == seat]
        self._event_data: Iterator[Any] = (event.data for event in events)

    def write(self, max_words: int) -> list[str]:
        return str(next(self._event_data)["tokens"]).split(" ")

    def choose(self) -> list[str]:
        return list(next(self._event_data)["choice"])


class DialogAdapter(Adapter):
    def __init__(
        self, checkout: Path, sources: Mapping[Source, bytes], *, seats: Sequence[str], word_budget: int
    ) -> None:
        # These two modules import PyTorch for training, and `Dialog.run` uses neither.
        sys.modules.update({name: ModuleType(name) for name in ("data", "utils")})
        sys.path.insert(0, str(checkout / "src"))
        self._module = import_module("dialog")
        self._seats, self._word_budget = list(enumerate(seats)), word_budget

    def play(self, table: UpstreamTable, case: Case, seed: int) -> Metrics:
        dialog = self._create_dialog([_LiveAgent(seat, name, table) for seat, name in self._seats])
        conversation, is_agreed, rewards = self._run_dialog(dialog, table.call("start_game"))
        return {"conversation": conversation, "is_agreed": is_agreed, "rewards": rewards}

    def aggregate(self, games: Sequence[Score]) -> Metrics:
        """Upstream accumulates metrics in one `Dialog`, so replay the panel's games through one, in order."""
        dialog = self._create_dialog([_RecordedAgent(seat, name, games) for seat, name in self._seats])
        for game in games:
            self._run_dialog(dialog, game.read_events()[0].data)
        native_metrics = {name: metric.value() for name, metric in dialog.metrics.metrics.items() if name != "time"}
        return {"realized_utility": mean(game.primary for game in games), **native_metrics}

    def _create_dialog(self, agents: Sequence[_Agent]) -> Any:
        return self._module.Dialog(agents, SimpleNamespace(domain="object_division", ref_text=None))

    def _run_dialog(self, dialog: Any, start_event: Mapping[str, Any]) -> Any:
        self._module.np.random.seed(_SEED_BY_FIRST_SPEAKER[start_event["first_speaker"]])
        with natively():
            return dialog.run(start_event["contexts"], self._module.DialogLogger(), max_words=self._word_budget)
