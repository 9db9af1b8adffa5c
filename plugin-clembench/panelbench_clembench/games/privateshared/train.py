"""Generates PrivateShared's training forms. No official form has these questioners or these sets of fields."""

from random import Random
from typing import Any

from panelbench_clembench.games.privateshared.practice import FORMS, build_case_data, generate_form

_COLOURS = (
    "amber", "azure", "beige", "bronze", "coral", "cyan", "ebony", "green", "grey", "ivory",
    "lilac", "maroon", "mauve", "navy", "pink", "purple", "ruby", "scarlet", "teal", "yellow",
)  # fmt: skip
_LONG_FORMS = (("locksmith", "safe", 10), ("porter", "locker", 15))
"""(questioner, object, field count) of each long form. Two of the five official forms have these lengths."""


def generate_instance(random: Random, index: int) -> dict[str, Any]:
    form_index = index % (len(FORMS) + len(_LONG_FORMS))
    if form_index < len(FORMS):
        return generate_form(random, list(FORMS)[form_index])
    questioner, object_name, field_count = _LONG_FORMS[form_index - len(FORMS)]
    # Codes are distinct and of equal length, so no code is a substring of another.
    codes = zip(random.sample(_COLOURS, field_count), random.sample(range(10_000, 100_000), field_count), strict=True)
    return build_case_data(random, questioner, {f"{colour}-{object_name}-code": str(code) for colour, code in codes})
