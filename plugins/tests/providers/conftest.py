import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import panelbench
from panelbench import Case, Catalog, Game, Metric, Panel, RosterSeat, Scorer, Settings, hookimpl
from panelbench_core import circuit_breaker
from tools.scripted_provider import start_scripted_provider

PANEL_SETTINGS = Settings(temperature=0.5, top_p=0.9, max_tokens=100, tool_choice="required")


@pytest.fixture
def serve():
    """Return a function that starts a `ScriptedProvider`, which is stopped when the test ends."""
    with ExitStack() as stack:
        yield lambda script=lambda request: "hello", pages=None: stack.enter_context(
            start_scripted_provider(script, pages)
        )


@pytest.fixture
def short_backoff(monkeypatch):
    monkeypatch.setattr(circuit_breaker, "INITIAL_BACKOFF_SECONDS", 0.001)


@pytest.fixture
def play():
    """Return a function that runs toy/chat, which prompts each seat with `game G turn T` and `padding`.

    Each seat's history starts with the messages in `initial_messages`.
    """

    def run(
        server=None, *, games=1, turns=1, padding="", initial_messages=(), tools=(), settings=PANEL_SETTINGS, **options
    ):
        seat_names = ["learner", "partner"] if "partner" in options else ["learner"]

        async def play_chat(table, case, seed):
            histories = {seat: list(initial_messages) for seat in seat_names}
            for turn in range(turns):
                for seat, history in histories.items():
                    history.append({"role": "user", "content": f"game {case.id} turn {turn}{padding}"})
                    reply = await table.ask(seat, history, tools=tools)
                    history.append({"role": "assistant", "content": reply.content or ""})

        panel = Panel(
            id="toy/chat",
            game=Game(name="chat", play=play_chat, prompt_version="1", parser_version="1"),
            size=games,
            load=lambda read: [Case(str(game), str(game), {}, waits=turns * len(seat_names)) for game in range(games)],
            roster=tuple(RosterSeat(seat, seat) for seat in seat_names),
            settings=settings,
        )
        metrics = {"calls": Metric(0, 1000)}
        scorer = Scorer(
            game="chat",
            version="1",
            primary="calls",
            metrics=metrics,
            score=lambda replay: {"calls": len(replay.calls)},
        )
        plugin = SimpleNamespace(
            panelbench_panels=hookimpl(lambda: [panel]), panelbench_scorers=hookimpl(lambda: [scorer])
        )
        catalog = Catalog().register(plugin, "toy")
        defaults = {"out": "run", "base_url": server and server.url}
        if "policies" not in options:
            defaults["policy"] = "openai/model"
        return panelbench.run("toy", catalog=catalog, **defaults | options)

    return run


@pytest.fixture
def list_outcomes():
    """Return a function that lists, for each game of a run, its failure kind or else its status."""
    return lambda run: [game["failure"]["kind"] if game["failure"] else game["status"] for game in run.games()]


@pytest.fixture
def list_replies():
    return lambda run: [call.reply for replay in run.replays() for call in replay.calls]


@pytest.fixture
def tool():
    parameters = {"type": "object", "properties": {"price": {"type": "integer"}}, "required": ["price"]}
    return {"type": "function", "function": {"name": "bid", "description": "Make a bid.", "parameters": parameters}}


@pytest.fixture
def point_providers_at(monkeypatch):
    """Return a function that sets every provider's base URL to that of one scripted server."""

    def set_base_urls(server):
        for variable in ("OPENAI_BASE_URL", "OPENROUTER_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(variable, server.url)
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root_url)
        monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
        return server

    return set_base_urls


@pytest.fixture
def parse_advice():
    """Return a function that parses the options in each sentence of an error into keyword arguments of `run`."""

    def parse_options(sentence):
        flags = re.findall(r"--(policy|partner|profile) ([\w/.-]*\w)", sentence)
        overrides = re.findall(r"--override ([\w.]+)=(\w+)", sentence)
        return dict(flags) | ({"overrides": dict(overrides)} if overrides else {})

    return lambda error_info: [
        options for sentence in re.split(r"\. |; or ", str(error_info.value)) if (options := parse_options(sentence))
    ]
