"""Runs upstream's engine, agents, generator and scorer in the worker process, with seats in place of OpenRouter."""

import json
import random
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from panelbench import Adapter, Case, Message, Metrics, Source, Tool, UpstreamTable, natively


class _MatchClient:
    """Forwards one match's requests to the table, and logs upstream's history incrementally."""

    def __init__(self, table: UpstreamTable) -> None:
        self._table = table
        self._logged_count = 0
        self.history: list[Mapping[str, Any]] = []

    def create_openai_client(self, seat: str) -> object:
        return SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=partial(self._ask, seat))))

    def log_turns(self) -> None:
        for turn in self.history[self._logged_count :]:
            self._table.log("turn", **{key: value for key, value in turn.items() if key != "latency_seconds"})
        self._logged_count = len(self.history)

    def _ask(
        self, seat: str, *, model: str, messages: Sequence[Message], tools: Sequence[Tool] = (), **settings: object
    ) -> object:
        expected = {name: getattr(self._table.settings, name) for name in ("temperature", "max_tokens", "tool_choice")}
        if settings != expected:
            # Upstream would catch an Exception and convert it into a pass.
            raise SystemExit(f"it requested the settings {settings}, and the panel has {expected}")
        self.log_turns()
        reply = self._table.ask(seat, messages, tools=tools)
        tool_calls = [SimpleNamespace(function=call) for call in reply.tool_calls]
        message = SimpleNamespace(content=reply.content, reasoning=reply.reasoning, tool_calls=tool_calls)
        return SimpleNamespace(choices=[SimpleNamespace(message=message)], usage=None)


class EngineAdapter(Adapter):
    def __init__(self, checkout: Path, sources: Mapping[Source, bytes]) -> None:
        # Upstream searches for a credential file only if it can import dotenv.
        stubs: dict[str, Any] = {"dotenv": None, "openai": SimpleNamespace(OpenAI=lambda **options: None)}
        sys.modules.update(stubs)
        sys.path.insert(0, str(checkout))
        self._agent, self._engine, self._generator, self._scoring, self._elo = map(
            import_module, ("agent", "engine", "scenario_gen", "scoring", "elo")
        )
        # This search is most of a match's cost, and depends on the scenario alone.
        search = vars(self._scoring)["compute_max_welfare"]
        cached_search = cache(lambda scenario: search(json.loads(scenario)))
        vars(self._scoring)["compute_max_welfare"] = lambda scenario: cached_search(json.dumps(scenario))

    def play(self, table: UpstreamTable, case: Case, seed: int) -> Metrics:
        config, client = table.call("start_match"), _MatchClient(table)
        agents = [
            self._create_learner(config["learner"], trader, client.create_openai_client(seat))
            if (seat := config["learner_seats"].get(trader))
            else self._agent.RandomAgent(trader, seed=config["source_seed"] + trader)
            for trader in range(config["trader_count"])
        ]
        if config["generator_options"]:
            scenario = self._generator.generate_scenario(**config["generator_options"])
        else:
            scenario = {"name": case.data["variant"], **case.data["scenario"]}
        engine = self._engine.MarketEngine(scenario, agents, live_updates=False)
        engine._write_checkpoint = lambda *arguments: None
        client.history = engine.history
        random.seed(config["engine_seed"])
        try:
            with natively():
                metrics = self._scoring.compute_metrics(engine.run())
        finally:
            client.log_turns()
        completions = {name: metrics["model_goal_completion"][name] for name in (config["learner"], config["anchor"])}
        _, _, match_score = self._elo.determine_match_result(completions)
        return {"metrics": metrics, "match_score": match_score, "history": engine.history}

    def _create_learner(self, model: str, trader: int, client: object) -> Any:
        agent = self._agent.MarketAgent(model, trader, backend="openrouter")
        agent.client = client
        return agent
