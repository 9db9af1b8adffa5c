"""Finds private case data that no `Secret` changes, and that the driver passes to another seat.

Without this, a game could pass the leak check by declaring only an unimportant secret.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve

from panelbench_conformance.checks.panel_under_test import PanelUnderTest, PlayedEpisode, describe_game
from panelbench_conformance.differences import format_excerpt
from panelbench_conformance.report import ConformanceError
from panelbench_core.game.play import create_case_factory
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Secret
from panelbench_core.spec.replay import Call, Replay

FieldPath = tuple[str, ...]


async def check_undeclared_secrets(
    subject: PanelUnderTest, case: Case, secrets: Sequence[Secret], episodes: Sequence[PlayedEpisode]
) -> None:
    """Replay `episodes` with each scalar field that `secrets` leave unchanged set to its value in another case.

    Raises `ConformanceError` if a seat's first request does not depend on the field, another seat's does, and the
    driver later writes the field's value into a request to the former.
    """
    for path, value in _iter_scalar_fields(case.data):
        if any(_get_field(secret.data, path) != value for secret in secrets):
            continue
        other_values = (_get_field(other_case.data, path) for other_case in subject.cases)
        substitute = next((other for other in other_values if type(other) is type(value) and other != value), None)
        if substitute is None:
            continue
        variant_factory = create_case_factory(evolve(case, data=_replace_field(case.data, path, substitute)))
        for episode in episodes:
            original = episode.result.replay
            if not _can_leak(original, str(value)):
                continue
            variant = await subject.replay_on_variant(episode, variant_factory)
            if (call_index := _find_leaking_call(original, variant, str(value), str(substitute))) is not None:
                raise ConformanceError(
                    f"{describe_game(episode.result)}: call {call_index} tells {original.calls[call_index].seat} "
                    f"that data.{'.'.join(map(str, path))} is {format_excerpt(value)}, which at first only other seats "
                    f"were told. Declare a Secret that changes it (played by {episode.player_name})"
                )


def _can_leak(replay: Replay, text: str) -> bool:
    """Return whether a seat's first request and a later request contain `text`. This avoids most replays."""
    matching_calls = [call for call in replay.calls if _count_occurrences(call, text)]
    return len({call.seat for call in matching_calls}) > 1 and len({call.base is None for call in matching_calls}) > 1


def _find_leaking_call(original: Replay, variant: Replay, value: str, substitute: str) -> int | None:
    """Return the index of the first call in which an uninformed seat gets `substitute` in place of `value`."""
    is_informed: dict[str, bool] = {}
    leaking_indices = []
    for call_index, (call, variant_call) in enumerate(zip(original.calls, variant.calls, strict=False)):
        if call.seat != variant_call.seat:
            break
        if (
            not is_informed.setdefault(call.seat, call.added != variant_call.added)
            and _count_occurrences(call, value) > _count_occurrences(variant_call, value)
            and _count_occurrences(call, substitute) < _count_occurrences(variant_call, substitute)
        ):
            leaking_indices.append(call_index)
    return leaking_indices[0] if leaking_indices and any(is_informed.values()) else None


def _count_occurrences(call: Call, text: str) -> int:
    return sum(str(message.get("content")).count(text) for message in call.added)


def _iter_scalar_fields(data: Mapping[str, Any], prefix: FieldPath = ()) -> Iterator[tuple[FieldPath, str | int]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _iter_scalar_fields(value, (*prefix, key))
        elif type(value) in (str, int):
            yield (*prefix, key), value


def _get_field(data: Any, path: FieldPath) -> object:
    for key in path:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def _replace_field(data: Mapping[str, Any], path: FieldPath, value: object) -> dict[str, Any]:
    key, subpath = path[0], path[1:]
    return {**data, key: _replace_field(data[key], subpath, value) if subpath else value}
