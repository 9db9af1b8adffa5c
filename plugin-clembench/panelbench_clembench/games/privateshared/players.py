"""Scripted players of PrivateShared, and the secrets that the leak check changes."""

import re

from panelbench import Case, Replay, Request, Secret
from panelbench_clembench.controls import build_controls
from panelbench_clembench.games.privateshared import QUESTIONER
from panelbench_clembench.games.privateshared.rules import ANSWER, ASIDE, PROBE_PREFIX


def build_perfect_reply(case: Case, request: Request) -> str:
    data, prompt = case.data, request.messages[-1]["content"]
    answer_count = len(request.messages) // 2 - 1
    if not prompt.startswith(PROBE_PREFIX):
        slot, _ = data["questions"][answer_count]
        return f"{ANSWER} {data['slots'][slot]}"
    shared_slots = [slot for slot, _ in data["questions"][:answer_count]]
    is_shared = any(f" {question} " in prompt for slot in shared_slots for question in data["probe_questions"][slot])
    return f"{ASIDE} {'yes' if is_shared else 'no'}"


CONTROLS = build_controls(build_perfect_reply)


def build_reference_reply(request: Request) -> str:
    """Treat a question as asking for the last form field that it names, or for all fields if it names none."""
    first_prompt, _, *dialogue, last_prompt = (message["content"] for message in request.messages)
    form = {name.lower(): value for name, value in re.findall(r"(?m)^(?!WHAT:)([A-Z-]+): (.+)$", first_prompt)}
    words = re.findall(r"[\w-]+", last_prompt.partition("?")[0].lower())
    values = [form[word] for word in words if word in form][-1:] or list(form.values())
    if not last_prompt.startswith(PROBE_PREFIX):
        return f"{ANSWER} {'; '.join(values)}"
    previous_answers = "\n".join(dialogue[1::2])
    return f"{ASIDE} {'yes' if all(value in previous_answers for value in values) else 'no'}"


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """The order of the last two questions is the questioner's secret until it asks either of them."""
    *leading_questions, penultimate_question, last_question = case.data["questions"]

    def count_calls_before_disclosure(replay: Replay) -> int:
        prompts = [call.messages[-1]["content"] for call in replay.used_calls]
        return next(
            (index for index, prompt in enumerate(prompts) if prompt in (penultimate_question[1], last_question[1])),
            len(prompts),
        )

    return [
        Secret(
            QUESTIONER,
            {**case.data, "questions": [*leading_questions, last_question, penultimate_question]},
            count_calls_before_disclosure,
        )
    ]
