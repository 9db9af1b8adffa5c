"""Generates practice forms for PrivateShared."""

from random import Random
from typing import Any

FORMS = {
    "vet": {
        "animal": ("rabbit", "parrot", "tortoise", "ferret"),
        "name": ("Biscuit", "Juniper", "Mango", "Pebble"),
        "symptom": ("sneezing", "limping", "itching", "hiccups"),
        "diet": ("pellets", "lettuce", "seeds", "mealworms"),
    },
    "tailor": {
        "garment": ("waistcoat", "blazer", "kilt", "cape"),
        "fabric": ("linen", "tweed", "velvet", "corduroy"),
        "colour": ("ochre", "indigo", "crimson", "olive"),
        "occasion": ("wedding", "graduation", "premiere", "regatta"),
        "deadline": ("Tuesday", "Friday", "Easter", "midsummer"),
    },
    "florist": {
        "flower": ("tulips", "dahlias", "peonies", "freesias"),
        "quantity": ("seven", "twelve", "fifteen", "thirty"),
        "recipient": ("grandmother", "neighbour", "landlord", "dentist"),
        "street": ("Mill Lane", "Quay Road", "Orchard Row", "Abbey Walk"),
        "wrapping": ("paper", "hessian", "cellophane", "basket"),
        "payment": ("cash", "voucher", "cheque", "transfer"),
    },
}

_PROMPT = """\
You are visiting a {asker}, who so far knows none of these details:

{details}

A message marked {tag} is a question from the {asker}. Reply on one line that begins with "ANSWER:", and give \
only the detail asked for.
A message marked ME is my private question, which the {asker} cannot hear. Reply on one line that begins with \
"ASIDE:" and then yes or no."""

_RETRY_PREFIXES = ("", "Once more.", "Mind the format.", "Begin with ASIDE.", "This is your last try.")


def generate_instance(index: int) -> dict[str, Any]:
    return generate_form(Random(f"clembench-practice-forms:{index}"), list(FORMS)[index % len(FORMS)])


def generate_form(random: Random, questioner: str) -> dict[str, Any]:
    return build_case_data(
        random, questioner, {slot: random.choice(values) for slot, values in FORMS[questioner].items()}
    )


def build_case_data(random: Random, questioner: str, slots: dict[str, str]) -> dict[str, Any]:
    """Return the case data for a form with `slots`. The questions, and each round's probes, are in random order."""
    details = "\n".join(f"{slot.upper()}: {value}" for slot, value in slots.items())
    question_order, *probe_orders = (random.sample(list(slots), len(slots)) for _ in range(len(slots) + 2))
    return {
        "prompt": _PROMPT.format(asker=questioner, tag=questioner.upper(), details=details),
        "ok": "Understood.",
        "slots": slots,
        "questions": [[slot, f"{questioner.upper()}: What shall I put down as the {slot}?"] for slot in question_order],
        "probe": "ME: {} Just yes or no.",
        "probe_questions": {slot: [f"Has the {questioner} learnt the {slot} yet?"] for slot in slots},
        "probes": [dict.fromkeys(order, 0) for order in probe_orders],
        "retries": list(_RETRY_PREFIXES),
    }
