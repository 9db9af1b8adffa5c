"""The driver of Adventuregame: each reply is one command, until the player sends `done`."""

from panelbench import Case, Table
from panelbench_clembench.dialogue import Speaker
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.adventuregame import ADVENTURER
from panelbench_clembench.games.adventuregame.interpreter import EpisodeAborted, Interpreter
from panelbench_clembench.instances import Json

TAG, PLAN_TAG, DONE = ">", "\nNext actions:", "done"
_SUCCESS_CLAIM_WORDS = ("complete", "finish", "done", "successfully")
_MAX_PLAN_STEPS = 2500
"""Half the 5,000-token output limit: a step and its comma take at least two tokens."""


async def play(table: Table, case: Case, seed: int) -> None:
    data, adventurer = case.data, Speaker(ADVENTURER)
    interpreter, plans = Interpreter(data), list[list[str]]()
    prompt = data["prompt"] + interpreter.narrator.describe_room()
    for _ in range(data["max_turns"]):
        reply = await adventurer.ask(table, prompt)
        try:
            command = _extract_command(reply, data["with_plans"])
            result = interpreter.run(command)
            goals_met = interpreter.goals_met
            plan = _evaluate_plan(interpreter, plans, reply, command) if data["with_plans"] else None
        except EpisodeAborted as error:
            [reason] = error.args
            claims_success = reason == "command_tag_missing" and any(word in reply for word in _SUCCESS_CLAIM_WORDS)
            adventurer.log_fault(table, reason, reply=quote_text(reply))
            table.log("abort", reason=reason, claims_success=claims_success)
            return
        if result.failure:
            adventurer.log_fault(table, result.failure, reply=quote_text(command))
        table.log(
            "turn",
            command=quote_text(command),
            action=result.action,
            failure=result.failure,
            phase=result.phase,
            room=interpreter.world.room,
            goals_met=goals_met,
            plan=plan,
        )
        if result.action == DONE:
            return
        prompt = result.text


def _extract_command(reply: str, with_plans: bool) -> str:
    if not reply.startswith(TAG):
        raise EpisodeAborted("command_tag_missing")
    if with_plans and PLAN_TAG not in reply and DONE not in reply:
        raise EpisodeAborted("next_actions_missing")
    return reply.removeprefix(TAG).partition("\n")[0].strip()


def _evaluate_plan(interpreter: Interpreter, plans: list[list[str]], reply: str, command: str) -> Json:
    """Append the plan in `reply`, if any, to `plans`, and return the latest plan's `viability` and `followed`.

    `viability` is the fraction of its steps that succeed before the first failure. `followed` is whether `command` is
    the first step of the previous plan.
    """
    if PLAN_TAG in reply:
        plans.append([step.strip() for step in reply.split(PLAN_TAG, 2)[1].split(",")])
    if not plans:
        raise EpisodeAborted("no_first_plan")
    success_count = interpreter.simulate_plan(plans[-1][:_MAX_PLAN_STEPS])
    if success_count == _MAX_PLAN_STEPS:
        raise EpisodeAborted("endless_command")
    return {"viability": success_count / len(plans[-1]), "followed": len(plans) > 1 and plans[-2][0] == command}
