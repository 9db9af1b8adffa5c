"""A fuzzing player, and fixtures that play one episode without a run."""

import asyncio
import re
import runpy
from functools import partial
from pathlib import Path

import pytest
from attrs import evolve

from panelbench import Catalog, Reply
from panelbench_clembench.clemscore import get_game_name
from panelbench_core.game.journal import Journal
from panelbench_core.game.play import play_game
from panelbench_core.spec.seat import create_scripted_seat
from panelbench_registry.sources import Sources

SEPARATORS = [" "] * 8 + ["", "  ", "\t", "\n", "\u00a0", "\r", "\u2028", ", ", "-"]
PADDINGS = ["", " ", "\n", "\n\n", "\x1c", "\u2003"]
NOISE_FRAGMENTS = [
    "\nand more",
    "\n\n.",
    "\r\n1",
    "$N$",
    "{}",
    "\\1",
    "ME: ",
    "TARGET_EXPRESSION",
    "\u0130",
    "\nDONE",
    ".",
]
WORD_FORMS = ["{}", "{}s", "{}ing", "{}ed", "{}ly", "{}'s", "{}\u2019s", "un{}", "{}.", "({})", "{}\u2026", "{} ."]
GAME_FUZZERS = {
    path.stem: runpy.run_path(path)["generate_reply"] for path in Path(__file__).with_name("fuzzers").glob("*.py")
}


class FuzzingPlayer:
    """Generates perfect, plausible or corrupted replies, at rates that `random` draws once per episode.

    `noise` holds extra strings to splice into replies. A game's plausible replies come from the method
    `generate_GAME_tokens`, or from `generate_reply` in `fuzzers/GAME.py`.
    """

    def __init__(self, panel, case, random, noise):
        self.data, self.random, self.noise = case.data, random, [*noise, *NOISE_FRAGMENTS]
        self.game_name = re.sub("_specificroom|_withclue|_withcritic", "", get_game_name(panel.id))
        self.game_fuzzer = GAME_FUZZERS.get(self.game_name) and partial(GAME_FUZZERS[self.game_name], case)
        self.build_perfect_reply = partial(panel.game.controls["scripted-valid"].reply, case)
        self.perfect_rate, self.corruption_rate = (
            random.choice([0, 0, 0.5, 0.9, 1]),
            random.choice([0, 0.03, 0.1, 0.3, 0.7]),
        )
        self.answer_corruption_rate, self.early_stop_rate = random.choice([0, 0, 0.4, 1]), random.choice([0, 0, 0.1])

    def __call__(self, request):
        random, corruption_rate = self.random, self.corruption_rate
        if self.game_name == "privateshared" and not request.messages[-1]["content"].startswith("ME: "):
            corruption_rate = self.answer_corruption_rate
        if self.game_fuzzer:
            text, corruption_rate = self.game_fuzzer(request, random), corruption_rate / 5
        elif self.game_name != "textmapworld" and random.random() < self.perfect_rate:
            text = self.build_perfect_reply(request)
        else:
            tag, *words = getattr(self, f"generate_{self.game_name}_tokens")(request)
            case_transforms = [str, str, str.upper, str.title]
            text = tag + "".join(random.choice(SEPARATORS) + random.choice(case_transforms)(word) for word in words)
        if random.random() < corruption_rate:
            noise, offset = random.choice(self.noise), random.randrange(len(text) + 1)
            mutations = [
                None,
                noise,
                noise + text,
                text + noise,
                text[:offset] + noise + text[offset:],
                text.swapcase(),
            ]
            text = random.choice(
                [*mutations, f"{text}\n{text}", text[:offset], text[:offset] + text.partition(" ")[0] + text[offset:]]
            )
        return Reply(text and random.choice(PADDINGS) + text + random.choice(PADDINGS))

    def generate_taboo_tokens(self, request):
        choice, target = self.random.choice, self.data["target"]
        forbidden_form = choice(WORD_FORMS).format(choice([target, *self.data["related"]]))
        neutral_words = ["thing", "large", "it's", "CLUE:", "GUESS:", "", choice(self.data["stopwords"])]
        if request.seat == "describer":
            return "CLUE:", *self.random.choices([forbidden_form, *neutral_words], k=3)
        return "GUESS:", choice([target, choice(WORD_FORMS).format(target), forbidden_form, choice(neutral_words)])

    def generate_referencegame_tokens(self, request):
        if request.seat == "giver":
            return "Expression:", *self.random.choices(["cross", "\u25a1", "", *self.noise[:2]], k=3)
        names = ["first", "second", "third", "1", "2", "3", "12", "4", "fir\u017ft", "th\u0130rd"]
        return "Answer:", *self.random.choices(names, k=self.random.choice([1, 1, 2]))

    def generate_privateshared_tokens(self, request):
        if request.messages[-1]["content"].startswith("ME: "):
            return "ASIDE:", self.random.choice(["yes", "no"] * 4 + ["yesterday", "not so", "ASIDE: no", "maybe"])
        return "ANSWER:", *self.random.choices([*self.data["slots"].values(), "no idea"], k=self.random.randrange(4))

    def generate_textmapworld_tokens(self, request):
        choice, prompt = self.random.choice, request.messages[-1]["content"].rpartition("\n")[2]
        if self.random.random() < (0.4 if len(request.messages) > 36 else self.early_stop_rate):
            return (choice(["DONE", "done"]),)
        directions = ["north", "east", "south", "west", "ea\u017ft"]
        exit_directions = [direction for direction in directions if direction in prompt]
        separator = choice([" ", " ", "", "\n", "\u2003"])
        return (
            choice(["GO:", "go:"]) + separator + choice([str, str.upper])(choice(exit_directions * 8 + directions)),
        )


@pytest.fixture(scope="session")
def create_fuzzer():
    return FuzzingPlayer


@pytest.fixture(scope="session")
def catalog():
    return Catalog.installed()


@pytest.fixture(scope="session")
def load_first_case(catalog, request):
    sources = Sources()

    def load_case(panel):
        if catalog.panels[panel].sources:
            request.getfixturevalue("mirror")
        return catalog.panels[panel].load(sources.read)[0]

    return load_case


@pytest.fixture(scope="session")
def play_case(catalog):
    def play_episode(panel, case, player):
        return asyncio.run(play_game(panel, catalog.scorer(panel), case, 0, Journal(seat=create_scripted_seat(player))))

    return play_episode


@pytest.fixture(scope="session")
def play(catalog, load_first_case, play_case):
    """Return a function that plays a panel's first case, with `overrides` applied to its data.

    Its `player` is a function of the request, or a list of replies in order.
    """

    def play_episode(name, player, **overrides):
        case = load_first_case(name)
        if isinstance(player, list):
            replies = iter(player)
            player = lambda request: Reply(next(replies))  # noqa: E731
        return play_case(catalog.panels[name], evolve(case, data={**case.data, **overrides}), player)

    return play_episode


@pytest.fixture(scope="session")
def check_explanations(catalog):
    """Return a function that checks a scored episode's metric ranges, outcome, invalid moves and drawings."""

    def check_result(result):
        replay, metrics, panel = result.replay, result.metrics, catalog.panels[result.replay.panel]
        scorer, view = catalog.scorer(panel), catalog.views[panel.game.name]
        for name, metric in scorer.metrics.items():
            assert metrics[name] is None or metric.low <= metrics[name] <= metric.high, name
        # `compute_clemscore_bounds` relies on this invariant.
        assert (metrics["main_score"] is not None) == metrics["played"]

        seats = [seat.name for seat in panel.roster if seat.role != "program"]
        view.draw(replay)
        for seat in seats:
            view.draw_for(replay, seat)

        outcome, moves = scorer.reasons.outcome(replay), scorer.reasons.invalid_moves(replay)
        verdict, score = scorer.reasons.endings[outcome.reason].verdict, metrics["main_score"] or 0
        assert (verdict == "aborted") == (not metrics["played"]), outcome
        assert (verdict in ("won", "partial")) == (score > 0), (outcome, score)
        assert verdict == "won" or score < 100, (outcome, score)
        assert outcome.seat in (None, *seats)
        assert sum(replay.calls[move.call].role == "learner" for move in moves) == metrics["learner_invalid_moves"]
        assert {move.reason for move in moves} <= set(scorer.reasons.faults)
        assert all(
            0 < len(explanation.text) < 500 and "\n" not in explanation.text for explanation in [outcome, *moves]
        )

    return check_result


@pytest.fixture(scope="session")
def read_source(mirror):
    return Sources().read
