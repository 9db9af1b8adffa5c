"""Checks that no seat's request depends on another seat's secret before the rules disclose it."""

from collections.abc import Callable, Sequence

from attrs import define, evolve, field

from panelbench_conformance.checks.panel_under_test import PanelUnderTest, PlayedEpisode, describe_game
from panelbench_conformance.checks.undeclared_secrets import check_undeclared_secrets
from panelbench_conformance.differences import find_divergence, iter_call_divergences
from panelbench_conformance.report import CheckSkipped, ConformanceError
from panelbench_core.game.play import create_case_factory, score_replay
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Secret
from panelbench_core.spec.replay import Call, Replay


@define
class _Coverage:
    """What the comparisons so far have exercised. The sets hold values of `Secret.seats`.

    `prompted_holders` received at least one request. `informed_holders` received one that depends on their secret.
    """

    request_count: int = 0
    has_any_effect: bool = False
    prompted_holders: set[tuple[str, ...]] = field(factory=set)
    informed_holders: set[tuple[str, ...]] = field(factory=set)


async def check_leaks(subject: PanelUnderTest) -> str:
    """Replay each reference, control and fuzzed episode with each secret changed, and compare the requests."""
    game = subject.panel.game
    if game.leak_check_skip_reason:
        raise CheckSkipped(game.leak_check_skip_reason)
    if game.secrets is None:
        if game.perfect_information:
            return "the game declares perfect information"
        raise ConformanceError("the game declares no secrets")
    coverage = _Coverage()
    for case_index, case in enumerate(subject.cases):
        secrets, episodes = list(game.secrets(case, subject.seed)), subject.list_episodes(case_index)
        for secret in secrets:
            _validate_holders(subject, secret)
            variant_factory = create_case_factory(evolve(case, data=secret.data))
            for episode in episodes:
                await _check_secret(subject, secret, variant_factory, episode, coverage)
        await check_undeclared_secrets(subject, case, secrets, episodes)
    if not coverage.request_count:
        raise ConformanceError("no request to another seat was compared")
    if not coverage.has_any_effect:
        raise ConformanceError("the declared changes alter nothing in any game, so they are not secrets")
    if uninformed_holders := coverage.prompted_holders - coverage.informed_holders:
        names = " and ".join(min(uninformed_holders))
        raise ConformanceError(f"changing the secrets of {names} alters no request to {names}, who should know them")
    return f"requests compared: {coverage.request_count}"


def _validate_holders(subject: PanelUnderTest, secret: Secret) -> None:
    if not secret.seats:
        raise ConformanceError("a secret is declared for no seat")
    for seat in secret.seats:
        if seat not in subject.seat_names:
            raise ConformanceError(f"a secret is declared for {seat}, which is not in the roster")


async def _check_secret(
    subject: PanelUnderTest,
    secret: Secret,
    variant_factory: Callable[[], Case],
    episode: PlayedEpisode,
    coverage: _Coverage,
) -> None:
    original, holders = episode.result.replay, secret.seats
    variant = await subject.replay_on_variant(episode, variant_factory)
    coverage.request_count += _compare_outsider_requests(secret, episode, variant)
    if not coverage.has_any_effect:
        coverage.has_any_effect = find_divergence(score_replay(subject.scorer, variant), episode.result, "") is not None
    if holders not in coverage.informed_holders and any(call.seat in holders for call in original.calls):
        coverage.prompted_holders.add(holders)
        actual, expected = ([call for call in replay.calls if call.seat in holders] for replay in (variant, original))
        if any(iter_call_divergences(actual, expected, "")):
            coverage.informed_holders.add(holders)


def _compare_outsider_requests(secret: Secret, episode: PlayedEpisode, variant: Replay) -> int:
    """Return the number of requests compared. Raise if one to a seat outside `secret.seats` differs in `variant`."""
    original, count_calls = episode.result.replay, secret.calls_before_disclosure
    call_count = min(count_calls(original), count_calls(variant)) if count_calls else None
    expected = _select_outsider_calls(secret.seats, original.calls[:call_count])
    actual = _select_outsider_calls(secret.seats, variant.calls[:call_count])
    for divergence in iter_call_divergences(list(actual.values()), list(expected.values()), "without the change"):
        assert divergence.call is not None
        call_index = list(expected if len(expected) > len(actual) else actual)[divergence.call]
        raise ConformanceError(
            f"{describe_game(episode.result)}, with the secrets of {' and '.join(secret.seats)} changed: "
            f"call {call_index}: {divergence.message} (played by {episode.player_name})"
        )
    return len(expected)


def _select_outsider_calls(holders: Sequence[str], calls: Sequence[Call]) -> dict[int, Call]:
    return {call_index: call for call_index, call in enumerate(calls) if call.seat not in holders}
