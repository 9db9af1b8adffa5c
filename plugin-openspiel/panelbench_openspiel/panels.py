"""The panels, families and summaries of each game: one group for each opponent, with the learner in each seat."""

from functools import cache, partial
from random import Random

from panelbench import Case, Family, Game, Panel, RosterSeat, Settings, Summary, rotate_seats
from panelbench_openspiel import parsing, players, prompts
from panelbench_openspiel.controls import DEALER_SEAT, create_controls, list_secrets
from panelbench_openspiel.driver import play
from panelbench_openspiel.poker import PUBLIC_CARD_INDEX, PokerRules
from panelbench_openspiel.policy import POLICY_PREFIX
from panelbench_openspiel.rules import SEATS, Rules
from panelbench_openspiel.scoring import compute_blunder_rate

SETTINGS = Settings(temperature=1, top_p=1, max_tokens=1024, request_seconds=120)


@cache
def list_panels(rules: Rules) -> list[Panel]:
    game = Game(
        name=rules.game_name,
        play=partial(play, rules),
        prompt_version=prompts.VERSION,
        parser_version=parsing.VERSION,
        controls=create_controls(rules),
        reference=partial(players.reply_as_player, rules, rules.reference),
        secrets=partial(list_secrets, rules) if isinstance(rules, PokerRules) else None,
        perfect_information=not isinstance(rules, PokerRules),
    )
    panels = []
    for opponent in rules.opponents:
        roster, panel_id = _build_roster(rules, opponent), _format_group_id(rules, opponent)
        panel = Panel(
            id=panel_id,
            game=game,
            roster=roster,
            settings=SETTINGS,
            size=rules.episodes_per_seat,
            load=lambda read: _list_cases(rules),
            parameters={"opponent_version": players.VERSION},
            about="episodes of one game against one fixed opponent, with the model in the first or second seat",
        )
        family = Family(
            id=f"train/{panel_id}", game=game, roster=roster, settings=SETTINGS, generate=partial(_generate_case, rules)
        )
        panels += [*rotate_seats(panel), *rotate_seats(family)]
    return panels


def list_summaries(rules: Rules) -> list[Summary]:
    summaries = []
    for opponent in rules.opponents:
        group_id = _format_group_id(rules, opponent)
        panel_ids = tuple(f"{group_id}/{seat}" for seat in SEATS)
        summaries.append(Summary(id=group_id, panels=panel_ids, native=True))
        if rules.is_solved:
            summaries.append(
                Summary(
                    id=f"{group_id}/blunder_rate",
                    panels=panel_ids,
                    native=True,
                    compute=compute_blunder_rate,
                    limits=(0, 1),
                    lower_is_better=True,
                    about="Of the model's turns that could lose game-theoretic value, the share that did. "
                    "Lower is better.",
                    why_undefined="No turn of the model could lose game-theoretic value.",
                )
            )
    return summaries


def _format_group_id(rules: Rules, opponent: str) -> str:
    return f"openspiel/{rules.name}/{opponent}"


def _build_roster(rules: Rules, opponent: str) -> tuple[RosterSeat, ...]:
    has_public_card = isinstance(rules, PokerRules) and rules.deal_size > PUBLIC_CARD_INDEX
    return (
        RosterSeat(SEATS[0], "learner"),
        RosterSeat(SEATS[1], "partner", baseline=POLICY_PREFIX + opponent, is_fixed=True),
        *[RosterSeat(DEALER_SEAT, "program")] * has_public_card,
    )


def _build_case(rules: Rules, case_id: str, deal_index: int) -> Case:
    """`case_id` seeds the opponent. `deal_index` selects the cards, modulo the number of deals."""
    deals = rules.list_deals() if isinstance(rules, PokerRules) else []
    data = {"deal": list(deals[deal_index % len(deals)])} if deals else {}
    return Case(case_id, f"{rules.name}-{case_id}", data, waits=rules.typical_move_count)


@cache
def _list_cases(rules: Rules) -> list[Case]:
    """Every deal occurs equally often, so the cards favour neither seat."""
    return [_build_case(rules, f"episode-{index}", index) for index in range(rules.episodes_per_seat)]


def _generate_case(rules: Rules, random: Random, index: int) -> Case:
    return _build_case(rules, f"episode-{index}-{random.getrandbits(32):08x}", random.getrandbits(32))
