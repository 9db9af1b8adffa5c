"""The guarantees that a game driver gets from the table, and the restrictions that are enforced on it."""

import asyncio
import sys
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import partial
from math import inf, nan
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import panelbench
from panelbench import GameFailed, NativeError, Policy, Reply, Summary, ToolCall, Usage, hookimpl


def build_user_messages(text):
    return [{"role": "user", "content": text}]


async def ask_player(text, table):
    return (await table.ask("player", build_user_messages(text))).content


async def make_three_calls(table, case, seed):
    for index in range(3):
        await ask_player(f"{case.id}:{index}", table)


class EchoPolicy(Policy):
    """Echoes each prompt with a latency of `seconds`. `failures_by_text` maps prompts to failure kinds."""

    name = "scripted"

    def __init__(self, failures_by_text=None, seconds=0.0):
        self.failures_by_text, self.seconds, self.prompts = failures_by_text or {}, seconds, []

    def seat(self, panel, case):
        assert case is None
        return self.answer

    async def answer(self, request):
        text = request.messages[-1]["content"]
        self.prompts.append(text)
        if text in self.failures_by_text:
            raise GameFailed(self.failures_by_text[text], "injected")
        return Reply(text, seconds=self.seconds)


def list_outcomes(run):
    return [game["failure"]["kind"] if game["failure"] else game["primary"] for game in run.games()]


@pytest.mark.parametrize("kind", ["transport", "timeout", "plugin_error"])
def test_transient_failure_resumes_from_the_last_answered_call(build_catalog, kind):
    run = partial(panelbench.run, "toy", out="run", catalog=build_catalog(make_three_calls))
    failed_run = run(policy=EchoPolicy({"a0:1": kind}))
    assert list_outcomes(failed_run) == [kind, 3]
    assert [panel["primary"] for panel in failed_run.report()["panels"]] == [None, 3]
    assert failed_run.report()["summaries"][0]["value"] is None
    resumed_run = run(policy=(resumed_policy := EchoPolicy()))
    assert resumed_policy.prompts == ["a0:1", "a0:2"]
    assert resumed_run.report()["summaries"][0]["value"] == 3


@pytest.mark.parametrize("kind", ["native_error", "episode_cap", "context_overflow", "content_filter"])
def test_permanent_failure_is_not_retried(build_catalog, kind):
    run = partial(panelbench.run, "toy", out="run", catalog=build_catalog(make_three_calls))
    run(policy=EchoPolicy({"a0:1": kind}))
    assert list_outcomes(run(policy=(resumed_policy := EchoPolicy()))) == [kind, 3]
    assert resumed_policy.prompts == []


async def suppress_failure(table, case, seed):
    with suppress(Exception):
        await ask_player(f"{case.id}:0", table)


async def retry_forever(table, case, seed):
    while True:
        with suppress(Exception):
            await ask_player(f"{case.id}:0", table)
            return


async def convert_to_native_error(table, case, seed):
    try:
        await ask_player(f"{case.id}:0", table)
    except GameFailed:
        raise NativeError("no move") from None


@pytest.mark.parametrize("play", [suppress_failure, retry_forever, convert_to_native_error])
def test_driver_cannot_suppress_a_failed_call(build_catalog, play):
    run = panelbench.run("toy", policy=EchoPolicy({"a0:0": "transport"}), catalog=build_catalog(play))
    assert list_outcomes(run) == ["transport", 1]


def test_a_driver_that_raises_fails_its_own_game_only(build_catalog):
    async def play(table, case, seed):
        await ask_player(str(1 / case.data["index"]), table)

    run = panelbench.run("toy/a", policy=EchoPolicy(), catalog=build_catalog(play, games=2))
    assert list_outcomes(run) == ["plugin_error", 1]
    assert run.games()[0]["failure"]["message"].startswith("ZeroDivisionError")


@pytest.mark.parametrize(
    "reply",
    [
        lambda request: Reply(tool_calls=[ToolCall("offer", {"give": 1})]),
        lambda request: Reply(tool_calls=[ToolCall(7, "{}")]),
        lambda request: Reply(tool_calls=[{"name": "offer"}]),
        lambda request: Reply("yes", reasoning=["so"]),
        lambda request: Reply("yes", usage={"input_tokens": 1}),
        lambda request: Reply("yes", usage=Usage(input_tokens="1")),
    ],
)
def test_an_ill_typed_reply_is_never_played(build_catalog, reply):
    run = partial(panelbench.run, "toy/a", policy=reply, out="run", catalog=build_catalog(make_three_calls))
    assert list_outcomes(run()) == list_outcomes(run()) == ["plugin_error"]


async def call_sys_exit(*arguments):
    sys.exit(0)


async def await_cancelled_task(*arguments):
    task = asyncio.create_task(asyncio.sleep(60))
    task.cancel()
    await task


@pytest.mark.parametrize("policy", [call_sys_exit, await_cancelled_task, lambda request: sys.exit(0)])
def test_a_policy_cannot_end_the_run(build_catalog, policy):
    assert (
        list_outcomes(panelbench.run("toy", policy=policy, catalog=build_catalog(make_three_calls)))
        == ["plugin_error"] * 2
    )


def test_a_driver_or_scorer_cannot_end_the_run(build_catalog):
    for out, catalog in enumerate([build_catalog(call_sys_exit), build_catalog(make_three_calls, sys.exit)]):
        assert list_outcomes(panelbench.run("toy/a", policy=EchoPolicy(), out=str(out), catalog=catalog)) == [
            "plugin_error"
        ]


def test_a_rejected_reply_is_kept_and_counts_toward_the_budget(build_catalog):
    async def raise_context_overflow(request):
        raise GameFailed("context_overflow", "cut", Reply("half", usage=Usage(input_tokens=60)))

    catalog = build_catalog(make_three_calls, games=5)
    with pytest.raises(panelbench.RunStopped, match="budget"):
        panelbench.run(
            "toy/a", policy=raise_context_overflow, out="run", concurrency=1, token_budget=100, catalog=catalog
        )
    run = panelbench.load("run")
    assert [call["content"] for call in run.calls()] == ["half"] * 2
    assert run.report()["usage"]["learner"]["input_tokens"] == 120
    assert run.report()["scored"] == 0


@pytest.mark.parametrize("points", [None, float("nan"), float("inf"), 101, -1, "3", True])
def test_only_a_number_in_its_range_is_a_score(build_catalog, points):
    run = panelbench.run(
        "toy/a", policy=EchoPolicy(), catalog=build_catalog(make_three_calls, lambda replay: {"points": points})
    )
    assert list_outcomes(run) == ["plugin_error"]
    assert run.games()[0]["primary"] is None


def test_failed_aggregate_gives_no_score_and_is_retried(build_catalog):
    run = partial(panelbench.run, "toy/a", policy=EchoPolicy(), out="run")
    (panel,) = run(catalog=build_catalog(make_three_calls, aggregate=lambda games: 1 / 0)).report()["panels"]
    assert (panel["complete"], panel["primary"]) == (False, None)
    assert run(catalog=build_catalog(make_three_calls)).report()["panels"][0]["primary"] == 3


@pytest.mark.parametrize("value", [Fraction(1, 4), Decimal("0.25")])
def test_summary_may_return_any_numeric_type(build_catalog, value):
    summary = Summary(
        id="custom",
        panels=("toy/a", "toy/b"),
        compute=lambda games: value,
        limits=(0, 1),
        bounds=lambda games: (0, value),
    )
    catalog = build_catalog(make_three_calls).register(
        SimpleNamespace(panelbench_scorers=hookimpl(lambda: [summary])), "custom"
    )
    for limit, field, expected in ((1, "bounds", [0, 0.25]), (None, "value", 0.25)):
        report = panelbench.run("toy", policy=EchoPolicy(), catalog=catalog, out="run", limit=limit).report()
        assert [row[field] for row in report["summaries"] if row["id"] == "custom"] == [expected]


@pytest.mark.parametrize("seat", ["dealer", "unknown"])
def test_only_the_rosters_policies_can_be_asked(build_catalog, seat):
    catalog = build_catalog(lambda table, case, seed: table.ask(seat, build_user_messages("hello")))
    assert list_outcomes(panelbench.run("toy/a", policy=EchoPolicy(), catalog=catalog)) == ["plugin_error"]


def test_recorded_reply_is_not_reused_for_another_request(build_catalog):
    async def send_other_prompt(table, case, seed):
        await ask_player("something else", table)

    run = partial(panelbench.run, "toy/a", out="run")
    run(policy=EchoPolicy({"a0:1": "transport"}), catalog=build_catalog(make_three_calls))
    with pytest.raises(panelbench.SetupError, match="differs from the recorded request"):
        run(policy=EchoPolicy(), catalog=build_catalog(send_other_prompt))
    (replay,) = run(policy=EchoPolicy(), catalog=build_catalog(send_other_prompt), accept_changes=True).replays()
    assert [call.reply.content for call in replay.calls] == ["something else"]


def test_concurrent_calls_are_ordered_by_branch_and_not_by_completion(build_catalog):
    last_call_event = asyncio.Event()

    async def policy(request):
        text = request.messages[-1]["content"]
        if text == "z":
            last_call_event.set()
        await last_call_event.wait()
        return text

    async def play(table, case, seed):
        table.log("replies", replies=await table.together(partial(ask_player, text) for text in "xyz"))

    (replay,) = panelbench.run("toy/a", policy=policy, catalog=build_catalog(play)).replays()
    assert replay.logged("replies") == [{"replies": ["x", "y", "z"]}]
    assert [call.reply.content for call in replay.calls] == ["x", "y", "z"]


def test_calls_after_the_until_condition_are_stored_as_unused(build_catalog):
    async def play(table, case, seed):
        await table.together((partial(ask_player, text) for text in "wxyz"), until="x".__eq__)

    run = panelbench.run("toy/a", policy=EchoPolicy({"z": "transport"}), catalog=build_catalog(play))
    assert list_outcomes(run) == [2]
    assert [call.used for call in next(run.replays()).calls] == [True, True, False, False]


def test_the_episode_clock_counts_overlapping_calls_once(build_catalog):
    async def make_concurrent_calls(table, case, seed):
        await table.together(partial(ask_player, text) for text in "xyz")

    slow_policy = EchoPolicy(seconds=4.0)
    assert list_outcomes(
        panelbench.run(
            "toy/a", policy=slow_policy, out="1", catalog=build_catalog(make_concurrent_calls, episode_seconds=10)
        )
    ) == [3]
    sequential_catalog = build_catalog(make_three_calls, episode_seconds=10)
    assert list_outcomes(panelbench.run("toy/a", policy=slow_policy, out="2", catalog=sequential_catalog)) == [
        "episode_cap"
    ]


def test_episode_clock_persists_across_a_resume(build_catalog):
    run = partial(panelbench.run, "toy/a", out="run", catalog=build_catalog(make_three_calls, episode_seconds=10))
    run(policy=EchoPolicy({"a0:2": "transport"}, seconds=4.0))
    assert list_outcomes(run(policy=EchoPolicy(seconds=4.0))) == ["episode_cap"]


def test_low_concurrency_limit_finishes_started_games_before_starting_others(build_catalog):
    policy = EchoPolicy()
    policy.limiter = panelbench.ConcurrencyLimiter(1, ceiling=64)
    panelbench.run("toy/a", policy=policy, catalog=build_catalog(make_three_calls, games=20))
    assert policy.prompts.index("a0:2") < policy.prompts.index("a3:0")


TEXTS = st.text(st.characters(exclude_categories=()), max_size=5) | st.just("same")
MESSAGES = st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": TEXTS})


@given(edits=st.lists(st.tuples(st.integers(0, 6), st.lists(MESSAGES, min_size=1, max_size=3)), max_size=6))
def test_any_history_round_trips_through_storage(build_catalog, tmp_path_factory, edits):
    sent_histories = []

    async def play(table, case, seed):
        history = []
        for prefix_length, new_messages in edits:
            history[prefix_length:] = new_messages
            sent_histories.append(list(history))
            await table.ask("player", history)

    run = panelbench.run("toy/a", policy=EchoPolicy(), out=tmp_path_factory.mktemp("run"), catalog=build_catalog(play))
    (replay,) = run.replays()
    assert [call.messages for call in replay.calls] == sent_histories
    assert [call.reply.content for call in replay.calls] == [history[-1]["content"] for history in sent_histories]


def test_event_data_is_copied_when_logged_and_keeps_its_key_order(build_catalog):
    long_text, scored_events = "é" * 5_000, []

    async def play(table, case, seed):
        await ask_player("hello", table)
        table.log("message", before=(items := [1]), text=long_text, after=(2,))
        items.append(3)

    def score(replay):
        scored_events.extend(replay.logged("message"))
        return {"points": 1}

    (stored_replay,) = panelbench.run("toy/a", policy=EchoPolicy(), catalog=build_catalog(play, score)).replays()

    for data in (scored_events[0], *stored_replay.logged("message")):
        assert list(data.items()) == [("before", [1]), ("text", long_text), ("after", [2])]


def test_run_with_non_finite_numbers_verifies(build_catalog):
    tool = {"type": "function", "function": {"name": "bid", "parameters": {"type": "number", "maximum": inf}}}

    async def play(table, case, seed):
        await table.ask("player", build_user_messages("bid"), tools=[tool])
        table.log("bid", amount=inf)

    def policy(request):
        return Reply("1", usage=Usage(input_tokens=1, cost=nan))

    run = panelbench.run("toy/a", policy=policy, out="run", catalog=(catalog := build_catalog(play)))

    ((call,),) = [replay.calls for replay in run.replays()]
    assert (call.tools, call.reply.usage.cost) == ((tool,), None)
    assert not panelbench.verify("run", catalog=catalog).mismatches


def test_unserializable_value_fails_only_its_game(build_catalog):
    async def log_huge_number(table, case, seed):
        table.log("total", amount=10**5_000)

    assert list_outcomes(panelbench.run("toy/a", policy=EchoPolicy(), catalog=build_catalog(log_huge_number))) == [
        "plugin_error"
    ]
    nan_duration_run = panelbench.run(
        "toy/a", policy=EchoPolicy(seconds=nan), out="other", catalog=build_catalog(make_three_calls)
    )
    assert list_outcomes(nan_duration_run) == ["plugin_error"]


def test_event_with_a_surrogate_pair_verifies(build_catalog):
    async def play(table, case, seed):
        await ask_player("hello", table)
        table.log("message", text="\ud83d" + "\ude00")

    panelbench.run("toy/a", policy=EchoPolicy(), out="run", catalog=(catalog := build_catalog(play)))

    assert not panelbench.verify("run", catalog=catalog).mismatches
