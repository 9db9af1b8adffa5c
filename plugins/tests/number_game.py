"""A game whose score is the number that the learner replies with, so that results can be computed by hand.

It is never installed: the command line reads its runs without a plugin.
"""

from pathlib import Path
from statistics import median

import panelbench
from panelbench import (
    Case,
    Catalog,
    Control,
    Game,
    GameFailed,
    InvalidMove,
    Metric,
    Outcome,
    Panel,
    Policy,
    Reason,
    Reasons,
    ReplayView,
    Reply,
    RosterSeat,
    Scorer,
    Summary,
    hookimpl,
)

HOSTILE_TEXT = (
    '=HYPERLINK("x") </script><img src=x onerror="window.hacked=1"><script>window.hacked=1</script>'
    " \x1b[2J\x9b [bold]b[/bold] {{7*7}} \u202e\u2028 \ud83d"
)
PANELS = ("numbers/a", "numbers/b")
GAMES_PER_PANEL = 4


async def _play(table, case, seed):
    reply = await table.ask("sayer", [{"role": "user", "content": case.id}])
    table.log("said", text=reply.content, odd=float("nan"))
    await table.ask("listener", [{"role": "user", "content": f"heard {reply.content}"}])


def _score(replay):
    reply_text = replay.logged("said")[0]["text"] or ""
    return {
        "points": int(reply_text) if reply_text.isdigit() else 0,
        "invalid": int(not reply_text.isdigit()),
        "said": {"text": reply_text},
    }


def _get_outcome(replay):
    reply_text = replay.logged("said")[0]["text"] or ""
    if not reply_text.isdigit():
        return Outcome("words", f"It said {reply_text}.", "sayer")
    return Outcome({0: "zero", 10: "ten"}.get(int(reply_text), "some"), f"It said {reply_text}.")


def _list_invalid_moves(replay):
    reply_text = replay.logged("said")[0]["text"] or ""
    return [] if reply_text.isdigit() else [InvalidMove("text", f"{reply_text} is not a number.", 0)]


REASONS = Reasons(
    endings={
        "ten": Reason("won", "said 10"),
        "some": Reason("partial", "said less than 10"),
        "zero": Reason("lost", "said 0"),
        "words": Reason("aborted", "said no number"),
    },
    outcome=_get_outcome,
    faults={"text": "not a number"},
    invalid_moves=_list_invalid_moves,
)


class NumbersPlugin:
    """Two panels of four games. Each pair of games is a component, unless `one_component` merges them all."""

    def __init__(self, *, one_component=False, prompt_version="1", aggregate=None, draw=None, reasons=None):
        self.one_component, self.aggregate, self.draw, self.reasons = one_component, aggregate, draw, reasons
        controls = {"zero": Control(lambda case, request: "0", lambda case, seed: {})}
        self.game = Game(
            name="numbers", play=_play, prompt_version=prompt_version, parser_version="1", controls=controls
        )

    def _build_panel(self, name, first_index):
        numbers = range(first_index, first_index + GAMES_PER_PANEL)
        cases = [Case(str(number), "all" if self.one_component else f"c{number // 2}", {}) for number in numbers]
        roster = (RosterSeat("sayer", "learner"), RosterSeat("listener", "partner", baseline="listener"))
        return Panel(id=name, game=self.game, size=GAMES_PER_PANEL, load=lambda read: cases, roster=roster)

    @hookimpl
    def panelbench_panels(self):
        return [self._build_panel(name, index * GAMES_PER_PANEL) for index, name in enumerate(PANELS)]

    @hookimpl
    def panelbench_scorers(self):
        return [
            Scorer(
                game="numbers",
                version="1",
                primary="points",
                metrics={"points": Metric(0, 10)},
                score=_score,
                aggregate=self.aggregate,
                invalid_moves="invalid",
                reasons=self.reasons,
            ),
            Summary(id="numbers/mean", panels=PANELS),
            Summary(
                id="numbers/median",
                panels=PANELS,
                native=True,
                compute=lambda games: median(game.primary for game in games),
                limits=(0, 10),
            ),
        ]

    @hookimpl
    def panelbench_replays(self):
        return [ReplayView("numbers", self.draw)] if self.draw else []

    @property
    def catalog(self):
        return Catalog.installed().register(self, "numbers")


class ScriptedPolicy(Policy):
    """Returns, or raises, the item of `answers` at the game's index."""

    def __init__(self, name, answers=None, model=None):
        self.name, self._answers, self._model = name, answers, model

    def seat(self, panel, case):
        async def answer(request):
            scripted_answer = self._answers[int(request.messages[0]["content"])] if self._answers else "ok"
            if isinstance(scripted_answer, Exception):
                raise scripted_answer
            return (
                scripted_answer
                if isinstance(scripted_answer, Reply)
                else Reply(str(scripted_answer), model=self._model)
            )

        return answer


def make_transport_failure(message="no route"):
    return GameFailed("transport", message)


def play(out, answers, *, panels=("numbers",), plugin=None, **options):
    """Run `panels` into the directory `out`, with a policy that is named after it and replies with `answers`."""
    options = {"policy": ScriptedPolicy(Path(out).name, answers), "partner": ScriptedPolicy("listener"), **options}
    return panelbench.run(*panels, out=out, catalog=(plugin or NumbersPlugin()).catalog, **options)
