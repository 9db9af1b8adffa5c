"""Writes replays as a trace file, from which the fake provider serves its replies."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path

from panelbench import Replay
from panelbench_conformance.recorded_replies import hash_request
from tools.fake_provider import compute_loose_keys


def write_provider_traces(replays: Iterable[Replay], output_directory: Path, *, loose: bool = False) -> Path:
    """Write the calls of `replays`, using each call's role as its model name. Return the file's path."""
    calls = [
        {
            "model": call.role,
            "request_sha256": hash_request(call.messages),
            "loose_keys": compute_loose_keys([message["content"] for message in call.messages]) if loose else [],
            "reply": {"role": "assistant", "content": call.reply.content},
        }
        for replay in replays
        for call in replay.calls
        if call.reply
    ]
    path = output_directory / "replies.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps({"games": [{"calls": calls}]}).encode()))
    return path
