"""Checks that a seat's thinking, in `Reply.reasoning` or `Reply.raw`, is never sent to another seat."""

import re

from attrs import evolve

from panelbench_conformance.checks.panel_under_test import PanelUnderTest, Script
from panelbench_conformance.report import ConformanceError
from panelbench_core.spec.seat import Reply, Request, to_reply

_CANARY = re.compile(r"thinkingofseat(\d+)")


def add_thinking(subject: PanelUnderTest, script: Script) -> Script:
    """Return `script` with a canary that identifies the seat as the thinking of every reply."""

    def reply_with_thinking(request: Request) -> Reply:
        canary = f"thinkingofseat{subject.seat_names.index(request.seat)}."
        return evolve(to_reply(script(request)), reasoning=canary, raw=canary)

    return reply_with_thinking


async def check_thinking(subject: PanelUnderTest) -> str:
    """Search for canaries in the fuzzed episodes, and in one reference episode or, if `thorough`, in all."""
    cases = subject.cases if subject.thorough else subject.cases[:1]
    replays = [await subject.drive(case, add_thinking(subject, subject.reference)) for case in cases]
    replays += [result.replay for results in subject.fuzzed_results.values() for result in results]
    for replay in replays:
        for call_index, call in enumerate(replay.calls):
            for seat_index in _CANARY.findall(str((call.added, call.tools)).lower()):
                if (owner := subject.seat_names[int(seat_index)]) != call.seat:
                    raise ConformanceError(
                        f"game {replay.case.id}: call {call_index} sends {call.seat} the thinking of {owner}, "
                        "from Reply.reasoning or Reply.raw"
                    )
    return f"requests searched: {sum(len(replay.calls) for replay in replays)}"
