"""Python policies: the requests that they receive, their return values, and their timeout."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

import pytest

import panelbench
from panelbench import Agent, Reply

REPLY_WITH_THINKING = "<think>2 + 2</think>\n\n4"
SHORT_TIMEOUT = {"request_seconds": 0.3}


async def ask_once(table, case, seed):
    await table.ask("player", [{"role": "user", "content": case.id}])


def build_policy(policy_kind, answer):
    """Wrap the async function `answer` as an async function or an agent."""

    class Wrapper(Agent):
        async def act(self, request):
            return await answer(request)

    return Wrapper if policy_kind == "agent" else answer


def list_outcomes(run):
    return [game["failure"]["kind"] if game["failure"] else game["status"] for game in run.games()]


@pytest.mark.parametrize("policy_kind", ["sync", "async", "agent"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (REPLY_WITH_THINKING, ("4", "2 + 2")),
        ("2 + 2</think>4", ("4", "2 + 2")),
        ("<think>2 + 2", (None, "2 + 2")),
        (" 4 ", (" 4 ", None)),
        (Reply(REPLY_WITH_THINKING), (REPLY_WITH_THINKING, None)),
    ],
)
def test_a_string_is_split_into_reasoning_and_move_and_a_reply_is_not(build_catalog, policy_kind, answer, expected):
    async def answer_async(request):
        return answer

    policy = (lambda request: answer) if policy_kind == "sync" else build_policy(policy_kind, answer_async)
    (replay,) = panelbench.run("toy/a", policy=policy, catalog=build_catalog(ask_once)).replays()
    assert (replay.calls[0].reply.content, replay.calls[0].reply.reasoning) == expected


def test_a_policy_may_mutate_its_messages_which_are_plain_dicts(build_catalog):
    async def play(table, case, seed):
        history = [{"role": "user", "content": "q"} for _ in range(600)]
        await table.together([lambda table: table.ask("player", history)] * 2)
        await table.ask("player", history)

    async def add_hint(request):
        await asyncio.sleep(0)
        assert {type(message) for message in request.messages} == {dict}
        request.messages[-1]["content"] += "+hint"
        return request.messages[-1]["content"]

    (replay,) = panelbench.run("toy/a", policy=add_hint, catalog=build_catalog(play)).replays()
    assert [call.reply.content for call in replay.calls] == ["q+hint"] * 3


async def wait_forever():
    await asyncio.Event().wait()


async def ignore_cancellation():
    with suppress(asyncio.CancelledError):
        await wait_forever()


async def block_event_loop():
    await asyncio.sleep(0)
    time.sleep(1e6)


async def loop_forever():
    while True:
        with suppress(Exception):
            time.sleep(0.001)


@pytest.mark.parametrize("policy_kind", ["async", "agent"])
@pytest.mark.parametrize("hang", [wait_forever, ignore_cancellation, block_event_loop, loop_forever])
def test_async_code_that_never_returns_times_out_and_is_retried_on_resume(build_catalog, policy_kind, hang):
    hanging_games = {"a0"}

    async def answer(request):
        if request.messages[0]["content"] in hanging_games:
            await hang()
        return "move"

    options = {"policy": build_policy(policy_kind, answer), "catalog": build_catalog(ask_once, games=2), "out": "run"}
    run = panelbench.run("toy/a", **options, overrides=SHORT_TIMEOUT)
    assert list_outcomes(run) == ["timeout", "scored"]
    assert "--override request_seconds" in run.games()[0]["failure"]["message"]
    hanging_games.clear()
    assert list_outcomes(panelbench.run("toy/a", **options)) == ["scored", "scored"]


def test_a_sync_call_that_times_out_is_interrupted(build_catalog):
    has_exited = Event()

    def answer(request):
        if request.messages[0]["content"] == "a0":
            try:
                while True:
                    time.sleep(0.001)
            finally:
                has_exited.set()
        return "move"

    run = panelbench.run("toy/a", policy=answer, catalog=build_catalog(ask_once, games=3), overrides=SHORT_TIMEOUT)
    assert list_outcomes(run) == ["timeout", "scored", "scored"]
    assert has_exited.wait(30)


def test_permanently_blocked_thread_stalls_neither_other_games_nor_the_exit(cli):
    Path("stuck.py").write_text(
        "import threading\nlock = threading.Lock()\n"
        "def play(request):\n    if lock.acquire(blocking=False):\n        lock.acquire()\n    return '<selection>'"
    )
    options = "--policy", "python:stuck:play", "--partner", "reference", "--override", "request_seconds=1"
    cli("run", "practice/dealnodeal/role0/000", *options, "--out", "run", status=1, timeout=120)
    assert sorted(list_outcomes(panelbench.load("run"))) == ["scored"] * 9 + ["timeout"]


def test_the_frozen_timeout_of_a_panel_does_not_apply_to_python_code(build_catalog):
    async def answer(request):
        await asyncio.sleep(0.05)
        return "move"

    assert panelbench.run("toy/a", policy=answer, catalog=build_catalog(ask_once, request_seconds=0.001)).report()[
        "complete"
    ]


@pytest.mark.parametrize(
    ("run_after_model_calls", "expected"), [(lambda: asyncio.sleep(0), "scored"), (wait_forever, "timeout")]
)
def test_agent_timeout_excludes_the_wait_for_its_model(build_catalog, run_after_model_calls, expected):
    async def answer_slowly(request):
        await asyncio.sleep(0.1)
        return "move"

    class SlowModelAgent(Agent):
        model = staticmethod(answer_slowly)

        async def act(self, request):
            for _ in range(6):
                await asyncio.gather(self.ask(request.messages), self.ask(request.messages))
            await run_after_model_calls()
            return "move"

    run = panelbench.run(
        "toy/a", policy=SlowModelAgent, catalog=build_catalog(ask_once), overrides={"request_seconds": 0.5}
    )
    assert list_outcomes(run) == [expected]
