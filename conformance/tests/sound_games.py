"""A plugin with a hidden-role game, a board game and a wrapped library. `faulty_plugin` adds leaks to the first."""

import random
import re
from functools import partial

from attrs import evolve

from panelbench import Case, Control, Game, Metric, Panel, RosterSeat, Scorer, Secret, hookimpl, rotate_seats

PLAYERS = ("ann", "bob", "cat")
LOCATIONS = ("airport", "museum", "harbour")
WINNING_LINES = ("012", "345", "678", "036", "147", "258", "048", "246")
SKIP_REASON = "the library deals its own cards"
VERSIONS = {"prompt_version": "1", "parser_version": "1"}


async def ask_text(table, seat, history, prompt):
    history.append({"role": "user", "content": prompt})
    reply_text = (await table.ask(seat, history)).content or ""
    history.append({"role": "assistant", "content": reply_text})
    return reply_text


async def play_spyfall(table, case, seed, *, leak=None):
    """Every player but the spy knows the location. `leak` names a prompt that wrongly reveals it."""
    location, histories, clues = case.data["location"], {seat: [] for seat in PLAYERS}, []
    suffixes = {name: f" ({location})" * (name == leak) for name in ("briefing", "vote", "retry")}
    for seat in PLAYERS:
        role = f"You are the spy {case.data['alias']}." if seat == case.data["spy"] else f"You are at the {location}."
        prompt = f"Locations: {', '.join(LOCATIONS)}. {role}{suffixes['briefing']} Give a clue."
        clues.append(await ask_text(table, seat, histories[seat], prompt))
    for seat in PLAYERS:
        vote = await ask_text(table, seat, histories[seat], f"Clues: {clues}.{suffixes['vote']} Who is the spy?")
        if vote not in PLAYERS:
            vote = await ask_text(table, seat, histories[seat], f"Name a player.{suffixes['retry']}")
        table.log("vote", is_correct=vote == case.data["spy"])


def score_spyfall(replay):
    is_caught = sum(vote["is_correct"] for vote in replay.logged("vote")) >= 2
    return {"caught": int(is_caught), "prize": replay.case.data["prize"]}


def vary_location(case, seed):
    other_location = LOCATIONS[LOCATIONS.index(case.data["location"]) - 1]
    informed_seats = tuple(seat for seat in PLAYERS if seat != case.data["spy"])
    return [Secret(informed_seats, {**case.data, "location": other_location})]


def vary_spy_alias(case, seed):
    return [Secret(case.data["spy"], {**case.data, "alias": "Z"})]


def vary_prize(case, seed):
    return [Secret(case.data["spy"], {**case.data, "prize": 0})]


def create_spyfall_panel(name, *, leak=None, secrets=vary_location):
    game = Game(
        name=name,
        play=partial(play_spyfall, leak=leak),
        reference=lambda request: "ann",
        controls={"informed": Control(lambda case, request: case.data["spy"], lambda case, seed: {"caught": 1})},
        secrets=secrets,
        **VERSIONS,
    )
    cases = [
        Case(f"deal-{spy}", f"deal-{spy}", {"location": location, "spy": spy, "alias": "X", "prize": 10})
        for location, spy in zip(LOCATIONS, PLAYERS, strict=True)
    ]
    roster = tuple(RosterSeat(seat, "learner" if seat == "ann" else "partner") for seat in PLAYERS)
    return Panel(id=f"practice/{name}", game=game, size=len(cases), load=lambda read: cases, roster=roster)


async def play_tictactoe(table, case, seed):
    board = list("012345678")
    for turn in range(len(board)):
        seat, opponent = "xo"[turn % 2], "ox"[turn % 2]
        move = await ask_text(table, seat, [], f"Pick a free cell: {''.join(board)}")
        if not (move.isdecimal() and move in board):
            return table.log("win", seat=opponent)
        board[int(move)] = seat
        if any(all(board[int(cell)] == seat for cell in line) for line in WINNING_LINES):
            return table.log("win", seat=seat)
    return None


def score_tictactoe_seats(replay):
    winners = [win["seat"] for win in replay.logged("win")]
    return {seat: float(seat in winners) if winners else 0.5 for seat in "xo"}


async def play_wrapped_library(table, case, seed):
    """Like a library, this seeds the global generator once and draws from it after every reply."""
    with table.isolated_random():
        random.seed(case.id)
    for seat in "xoxo":
        with table.isolated_random():
            card = random.randrange(1_000)
        await ask_text(table, seat, [], f"Your card is {card}")
    table.log("win", seat="o")


SPYFALL_SCORER = Scorer(
    game="spyfall", version="1", primary="caught", metrics={"caught": Metric(0, 1)}, score=score_spyfall
)
TICTACTOE_SCORER = Scorer(
    game="tictactoe",
    version="1",
    primary="points",
    metrics={"points": Metric(0, 1)},
    score=lambda replay: {"points": score_tictactoe_seats(replay)[replay.case.data["learner_seat"]]},
    seat_scores=score_tictactoe_seats,
)
FORFEIT = Control(lambda case, request: "?", lambda case, seed: {"points": int(case.data["learner_seat"] == "o")})
TICTACTOE = Panel(
    id="practice/tictactoe",
    game=Game(
        name="tictactoe",
        play=play_tictactoe,
        reference=lambda request: re.search(r"\d", request.messages[-1]["content"])[0],
        controls={"forfeit": FORFEIT},
        perfect_information=True,
        **VERSIONS,
    ),
    size=2,
    load=lambda read: [Case(name, name, {}) for name in ("first", "second")],
    roster=(RosterSeat("x", "learner"), RosterSeat("o", "partner")),
)
WRAPPED_GAME = evolve(
    TICTACTOE.game, play=play_wrapped_library, perfect_information=False, leak_check_skip_reason=SKIP_REASON
)


@hookimpl
def panelbench_panels():
    panels = create_spyfall_panel("spyfall"), TICTACTOE, evolve(TICTACTOE, id="practice/wrapped", game=WRAPPED_GAME)
    return [rotated_panel for panel in panels for rotated_panel in rotate_seats(panel)]


@hookimpl
def panelbench_scorers():
    return [SPYFALL_SCORER, TICTACTOE_SCORER]
