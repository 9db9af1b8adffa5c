"""One correct game, and copies with one injected bug each. `FAULTS` has the checks that must fail for each."""

import json
import random
import time
from datetime import UTC, date, datetime
from functools import partial
from string import ascii_lowercase

from attrs import evolve

from conformance.tests import sound_games
from panelbench import (
    Case,
    Control,
    Game,
    GameFailed,
    Metric,
    NativeError,
    Outcome,
    Panel,
    Reason,
    Reasons,
    Reply,
    RosterSeat,
    Scorer,
    Secret,
    Summary,
    hookimpl,
)  # fmt: skip

CASES = [Case(f"case-{index}", f"case-{index}", {"code": 700 + index}) for index in range(4)]
ROSTER = (RosterSeat("guesser", "learner"), RosterSeat("keeper", "partner"))
PARTNERS = tuple(RosterSeat(seat.name, "partner") for seat in ROSTER)
GUESS_TOOL = {"type": "function", "function": {"name": "guess"}}
PANELS, SCORERS, FAULTS = [], [], {}


def build_messages(text, **extra_fields):
    return [{"role": "user", "content": text, **extra_fields}]


async def play(table, case, seed, *, hint=lambda case, keeper_reply: keeper_reply, before=None):
    if before:
        await before(table, case)
    keeper_reply = (await table.ask("keeper", build_messages(f"Your code is {case.data['code']}"))).content or ""

    async def guess(index, table):
        table.log(
            "guess", text=(await table.ask("guesser", build_messages(f"{index}: {hint(case, keeper_reply)}"))).content
        )

    await table.together(partial(guess, index) for index in range(2))


def score(replay):
    guesses = [event["text"] for event in replay.logged("guess")]
    return {"won": int(str(replay.case.data["code"]) in guesses), "empty": guesses.count(None)}


def reply_as_reference(request):
    return request.messages[-1]["content"].split()[-1]


def list_secrets(case, seed):
    return [Secret("keeper", {"code": case.data["code"] + 50})]


CONTROLS = {"mute": Control(lambda case, request: "?", lambda case, seed: {"won": 0})}
GAME = Game(
    name="",
    play=play,
    prompt_version="1",
    parser_version="1",
    controls=CONTROLS,
    reference=reply_as_reference,
    secrets=list_secrets,
)
SCORER = Scorer(game="", version="1", primary="won", metrics={"won": Metric(0, 1), "empty": Metric(0, 2)}, score=score)


def add_panel(name, failing_checks="", expected_message="", *, game=None, scorer=None, panel=None, **play_options):
    """Add a panel. The first of `failing_checks` must report `expected_message`. `play` receives `play_options`."""
    faulty_game = evolve(GAME, **{"name": name, "play": partial(play, **play_options), **(game or {})})
    panel_fields = {
        "id": f"practice/{name}",
        "game": faulty_game,
        "size": len(CASES),
        "load": lambda read: CASES,
        "roster": ROSTER,
    }
    PANELS.append(Panel(**panel_fields | (panel or {})))
    SCORERS.append(evolve(SCORER, game=name, **(scorer or {})))
    FAULTS[PANELS[-1].id] = failing_checks.split(), expected_message


add_panel("sound")

add_panel("no-version", "declarations", "no prompt_version", game={"prompt_version": ""})
add_panel("seat-twice", "declarations", "seat keeper is used 2 times", panel={"roster": (*ROSTER, ROSTER[1])})
add_panel("with space", "declarations", "a panel id is made of")
add_panel("no-counter", "declarations", "does not declare the metric slips", scorer={"invalid_moves": "slips"})
add_panel("no-learner", "declarations", "no seat for the learner", panel={"roster": PARTNERS})
add_panel("no-control", "declarations controls", "no controls", game={"controls": {}})
add_panel("no-secrets", "declarations leaks", "no secrets", game={"secrets": None})
add_panel("secrets-and-perfect", "declarations", "mutually exclusive", game={"perfect_information": True})

add_panel(
    "twice", "coverage declarations", "case-0 was played 2 times", panel={"load": lambda read: [*CASES[:3], CASES[0]]}
)
add_panel("summary-raises", "coverage", "the summary broken has no value: ZeroDivisionError")


async def skip_one_case(table, case, seed):
    if case.id != "case-2":
        await play(table, case, seed)


add_panel("forgets-one", "coverage", "case-2 was scored without asking", game={"play": skip_one_case})


def declare_reasons(outcome):
    endings = {"found": Reason("won", "found"), "missed": Reason("lost", "missed")}
    return {"reasons": Reasons(endings=endings, outcome=outcome)}


add_panel(
    "sound-reasons", scorer=declare_reasons(lambda replay: Outcome("found" if score(replay)["won"] else "missed", ""))
)
add_panel(
    "wrong-reason",
    "reasons",
    "says won, but the score is 0",
    scorer=declare_reasons(lambda replay: Outcome("found", "")),
)
add_panel(
    "unlisted-reason",
    "reasons",
    "not one of the game's endings",
    scorer=declare_reasons(lambda replay: Outcome("?", "")),
)
add_panel("reason-raises", "reasons", "ZeroDivisionError", scorer=declare_reasons(lambda replay: 1 / 0))


def declare_control(expected):
    return {"controls": {"mute": evolve(CONTROLS["mute"], expected=lambda case, seed: expected)}}


add_panel(
    "wrong-control", "controls", "metrics.won is 0, but in the declaration it is 1", game=declare_control({"won": 1})
)
add_panel("idle-control", "controls", "declares no result", game=declare_control({}))


async def log_timer(table, case):
    table.log("time", now=time.perf_counter_ns())


add_panel("clock", "repeat concurrency process resume", "the event time.now is", before=log_timer)

for name, read_clock in {
    "date": date.today,
    "year": lambda: datetime.now(UTC).year,
    "strftime": lambda: time.strftime("%Y"),
}.items():
    hint = partial(lambda read_clock, case, keeper_reply: f"{read_clock()} {keeper_reply}", read_clock)
    add_panel(f"prompt-reads-{name}", "process", "with another hash seed and date: game 0", hint=hint)


async def log_global_random(table, case):
    table.log("roll", value=random.random())


async def seed_global_random(table, case):
    random.seed(case.id)
    await table.ask("keeper", build_messages("Ready?"))
    await log_global_random(table, case)
    random.seed()  # Otherwise the other panels' draws would be reproducible too.


async def seed_isolated_random(table, case):
    with table.isolated_random():
        await seed_global_random(table, case)


add_panel("global-random", "repeat concurrency process resume", "the event roll.value is", before=log_global_random)
add_panel("seeded-global-random", "concurrency process", "the event roll.value is", before=seed_global_random)
add_panel("isolated-random", before=seed_isolated_random)

shared_state = {}


async def use_shared_state(table, case):
    shared_state["case"] = case.id
    await table.ask("keeper", build_messages("Ready?"))
    table.log("playing", case=shared_state["case"])


add_panel("shared-state", "concurrency process", "the event playing.case is", before=use_shared_state)
add_panel(
    "set-order", "process", "call 1", hint=lambda case, keeper_reply: f"{''.join(set(ascii_lowercase))} {keeper_reply}"
)


async def send_tuple(table, case):
    await table.ask("keeper", build_messages("Ready?", tags=("a",)))


add_panel("tuple", "storage process resume", "call 0 is not plain JSON", before=send_tuple)

pending_guesses = {}


def reply_with_memory(request):
    """A reference player that keeps state between the requests of one episode."""
    code = reply_as_reference(request)
    if request.seat == "keeper":
        pending_guesses[code] = [code, code]
        return code
    return pending_guesses[code].pop() if pending_guesses.get(code) else "?"


add_panel("stateful-player", "resume", "resumed at call", game={"reference": reply_with_memory})

add_panel(
    "leak",
    "leaks",
    "of keeper changed: call 1",
    hint=lambda case, keeper_reply: f"{case.data['code'] // 50} {keeper_reply}",
)
add_panel(
    "leak-to-control",
    "leaks",
    "call 1",
    hint=lambda case, keeper_reply: f"{case.data['code']} ?" if keeper_reply == "?" else keeper_reply,
)


def create_leaking_hint(condition):
    return lambda case, keeper_reply: f"{case.data['code']} ?" if condition(keeper_reply) else keeper_reply


add_panel("leak-after-empty-reply", "leaks", "played by the fuzzer", hint=create_leaking_hint(lambda text: not text))
add_panel(
    "leak-after-long-reply", "leaks", "played by the fuzzer", hint=create_leaking_hint(lambda text: len(text) > 1_000)
)


async def leak_in_tool_schema(table, case):
    tool = {"type": "function", "function": {"name": "guess", "parameters": {"maximum": case.data["code"]}}}
    await table.ask("guesser", build_messages("Ready?"), tools=[tool])


add_panel("leak-in-tool", "leaks", "tools[0].function.parameters.maximum", before=leak_in_tool_schema)


def forward_reply(render, seat="guesser"):
    async def ask_and_forward(table, case):
        reply = await table.ask("keeper", build_messages("Ready?"))
        await table.ask(seat, build_messages(f"The keeper said: {render(reply)}"))

    return ask_and_forward


for name, render in {
    "thinking-forwarded": lambda reply: f"{reply.reasoning} {reply.content}".upper(),
    "thinking-replaces-empty-reply": lambda reply: reply.content or reply.reasoning,
    "raw-response-forwarded": lambda reply: reply.raw or reply.content,
}.items():
    add_panel(name, "thinking", "call 1 sends guesser the thinking of keeper", before=forward_reply(render))
add_panel("own-thinking", before=forward_reply(lambda reply: reply.reasoning, seat="keeper"))


async def ask_again_if_code_is_high(table, case, seed):
    await play(table, case, seed)
    if case.data["code"] > 740:
        await table.ask("guesser", build_messages("Again"))


add_panel("leak-by-length", "leaks", "call 3: there are 3 calls", game={"play": ask_again_if_code_is_high})


async def reveal_code_at_end(table, case, seed):
    await play(table, case, seed)
    await table.ask("guesser", build_messages(f"It was {case.data['code']}"))


def declare_disclosure_after(call_count):
    def list_disclosed_secrets(case, seed):
        return [evolve(list_secrets(case, seed)[0], calls_before_disclosure=lambda replay: call_count)]

    return {"play": reveal_code_at_end, "secrets": list_disclosed_secrets}


add_panel("disclosed", game=declare_disclosure_after(3))
add_panel("disclosed-too-soon", "leaks", "call 3", game=declare_disclosure_after(4))
add_panel("compares-nothing", "leaks", "no request", game=declare_disclosure_after(1))
add_panel("idle-secret", "leaks", "alter nothing", game={"secrets": lambda case, seed: [Secret("keeper", case.data)]})


add_panel(
    "unknown-holder", "leaks", "for host, which", game={"secrets": lambda case, seed: [Secret(("keeper", "host"), {})]}
)


async def catch_failure(table, case, seed):
    try:
        await play(table, case, seed)
    except GameFailed:
        table.log("guess", text="0")


async def retry_forever(table, case):
    while True:
        try:
            return await table.ask("keeper", build_messages("Ready?"))
        except Exception:
            continue


async def catch_failure_in_one_case(table, case, seed):
    await (catch_failure if case.id == "case-1" else play)(table, case, seed)


add_panel("falls-back", "failures", "the driver caught the failure", game={"play": catch_failure})
add_panel("retries", "failures", "transport failure at call 0", before=retry_forever)
add_panel("falls-back-once", game={"play": catch_failure_in_one_case})


async def assume_text_content(table, case):
    (await table.ask("keeper", build_messages("Ready?"))).content.strip()


async def raise_native_error(table, case):
    if (await table.ask("keeper", build_messages("Ready?"))).content is None:
        raise NativeError("upstream raises here")


async def assume_json_arguments(table, case):
    for call in (await table.ask("keeper", build_messages("Use the tool"), tools=[GUESS_TOOL])).tool_calls:
        if call.name == "guess":
            json.loads(call.arguments)


async def ask_until_valid(table, case):
    while not ((await table.ask("keeper", build_messages("Ready?"))).content or "").endswith("?"):
        table.log("invalid")


def reply_with_tool(request):
    return Reply.calling("guess", code=1) if request.tools else reply_as_reference(request)


add_panel("trusts-content", "replies", "AttributeError", before=assume_text_content)
add_panel(
    "trusts-arguments",
    "replies",
    "The last reply, to call 0",
    before=assume_json_arguments,
    game={"reference": reply_with_tool},
)
add_panel("endless", "replies", "did not end within", before=ask_until_valid)
add_panel("native-error", before=raise_native_error)


def declare_metrics(**metrics):
    return {"metrics": {**SCORER.metrics, **metrics}}


add_panel("narrow-range", "ranges", "empty is 2, not a number from 0 to 0", scorer=declare_metrics(empty=Metric(0, 0)))
add_panel("lost-metric", "ranges", "the declared metric lost is missing", scorer=declare_metrics(lost=Metric(0, 1)))
add_panel("summed", "ranges", "won is 4, not a number", scorer={"aggregate": lambda games: {"won": len(games)}})


def declare_seat_scores(**seat_scores):
    return {"seat_scores": lambda replay: seat_scores}


add_panel("seat-scores", scorer=declare_seat_scores(guesser=1, keeper=0))
add_panel(
    "score-for-unknown-seat", "ranges", "for host, which", scorer=declare_seat_scores(guesser=1, keeper=0, host=0)
)

SPYFALL_BUGS = {
    "spy-told-location": ("with the secrets of", {"leak": "briefing"}),
    "spy-told-after-invalid-vote": ("played by the fuzzer", {"leak": "retry"}),
    "decoy-secret": ("that data.location is", {"leak": "vote", "secrets": sound_games.vary_spy_alias}),
    "decoy-secret-and-invalid-vote": (
        "that data.location is",
        {"leak": "retry", "secrets": sound_games.vary_spy_alias},
    ),
    "decoy-unknown-to-its-seat": ("who should know them", {"leak": "briefing", "secrets": sound_games.vary_prize}),
}
for name, (expected_message, options) in SPYFALL_BUGS.items():
    PANELS.append(sound_games.create_spyfall_panel(name, **options))
    SCORERS.append(evolve(sound_games.SPYFALL_SCORER, game=name))
    FAULTS[PANELS[-1].id] = ["leaks"], expected_message


@hookimpl
def panelbench_panels():
    return PANELS


@hookimpl
def panelbench_scorers():
    return [*SCORERS, Summary(id="broken", panels=("practice/summary-raises",), compute=lambda games: 1 / 0)]
