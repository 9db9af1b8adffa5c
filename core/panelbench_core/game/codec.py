"""Serializes calls and replays as JSON Lines."""

import json
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from attrs import evolve
from cattrs.fns import identity
from cattrs.preconf.json import make_converter

from panelbench_core.errors import Failure
from panelbench_core.json_encoding import dumps, encode_call_json
from panelbench_core.spec.case import Case
from panelbench_core.spec.replay import Call, Event, Replay
from panelbench_core.spec.seat import Reply, Usage

converter = make_converter(omit_if_default=True, detailed_validation=False)
# The default hook for an optional field costs two function calls per field and reply.
converter.register_unstructure_hook_func(lambda field_type: field_type in (str | None, float | None), identity)
_unstructure_reply = converter.get_unstructure_hook(Reply)
_structure_reply = converter.get_structure_hook(Reply)


def encode_call(call: Call) -> bytes:
    """Return `call` as one line of JSON."""
    return encode_call_json(unstructure_call(call))


def unstructure_call(call: Call) -> dict[str, Any]:
    """Return `call` as a JSON-compatible dict, omitting fields that have their default value."""
    entry: dict[str, Any] = {"position": call.position, "seat": call.seat, "role": call.role}
    if call.base is not None:
        entry["base"], entry["kept"] = call.base.position, call.kept
    entry["added"] = call.added
    if call.tools != (call.base.tools if call.base else ()):
        entry["tools"] = call.tools
    if call.params:
        entry["params"] = call.params
    if call.reply is not None:
        entry["reply"] = _unstructure_reply(call.reply)
    else:
        entry["failure"] = converter.unstructure(call.failure)
        if call.rejected is not None:
            entry["rejected"] = _unstructure_reply(call.rejected)
    if call.retries:
        entry["retries"] = call.retries
    if call.dropped:
        entry["dropped"] = converter.unstructure(call.dropped, list[Usage])
    if call.by_agent:
        entry["by_agent"] = True
    return entry


def decode_calls(lines: Iterable[str | bytes]) -> dict[str, Call]:
    """Parse journal `lines` into calls by position. A later line replaces a failed call at the same position."""
    calls: dict[str, Call] = {}
    for line in lines:
        entry = json.loads(line)
        base = calls[entry["base"]] if "base" in entry else None
        calls[entry["position"]] = Call(
            entry["position"],
            entry["seat"],
            entry["role"],
            base,
            entry.get("kept", 0),
            tuple(entry["added"]),
            tuple(entry.get("tools", base.tools if base else ())),
            _structure_reply(entry["reply"], Reply) if "reply" in entry else None,
            converter.structure(entry["failure"], Failure) if "failure" in entry else None,
            rejected=_structure_reply(entry["rejected"], Reply) if "rejected" in entry else None,
            retries=tuple(entry.get("retries", ())),
            by_agent=entry.get("by_agent", False),
            dropped=converter.structure(entry["dropped"], tuple[Usage, ...]) if "dropped" in entry else (),
            params=entry.get("params"),
        )
    return calls


def decode_events(line: str) -> tuple[Event, ...]:
    """Parse the events line of an encoded replay."""
    return tuple(Event(*entry) for entry in json.loads(line))


def encode_replay(replay: Replay) -> bytes:
    """Return `replay` as JSON Lines: a header, the events, then one line per call."""
    case = replay.case
    header = {
        "panel": replay.panel,
        "case": [case.id, case.component, case.data, case.sha256, case.waits],
        "seed": replay.seed,
        "unused": [call.position for call in replay.calls if not call.used],
        "failure": replay.failure and converter.unstructure(replay.failure),
    }
    events = [(event.kind, event.data, event.calls) for event in replay.events]
    lines = BytesIO()  # Joining a list would hold two copies of the replay in memory.
    lines.write(f"{dumps(header)}\n{dumps(events)}".encode())
    for call in (*replay.calls, *replay.agent_calls):
        lines.writelines((b"\n", encode_call(call)))
    return lines.getvalue()


def decode_replay(text: str) -> Replay:
    """Parse the output of `encode_replay`."""
    header_line, events, *call_lines = text.split("\n")
    header = json.loads(header_line)
    calls = decode_calls(call_lines)
    for position in header["unused"]:
        calls[position] = evolve(calls[position], used=False)
    failure = header["failure"] and converter.structure(header["failure"], Failure)
    case = Case(*header["case"])
    game_calls, agent_calls = (
        tuple([call for call in calls.values() if bool(call.agent_turn) == is_agent_call])
        for is_agent_call in (False, True)
    )
    return Replay(header["panel"], case, header["seed"], game_calls, decode_events(events), failure, agent_calls)
