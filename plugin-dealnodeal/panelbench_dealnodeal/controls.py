"""Control policies, which end the dialogue immediately and select invalidly, and the leak check's case variants."""

from collections.abc import Mapping

from panelbench import Case, Control, Request, Secret
from panelbench_dealnodeal.driver import SEATS
from panelbench_dealnodeal.parsing import SELECTION, format_selection
from panelbench_dealnodeal.prompts import is_selection_request


def _select_invalid_text(case: Case, request: Request) -> str:
    return "Whatever suits you is fine by me." if is_selection_request(request.messages[-1]["content"]) else SELECTION


def _select_invalid_allocation(case: Case, request: Request) -> str:
    excessive_counts = [count + 1 for count in case.data["counts"]]
    return (
        format_selection(excessive_counts, excessive_counts)
        if is_selection_request(request.messages[-1]["content"])
        else SELECTION
    )


def _get_expected_metrics(case: Case, seed: int) -> Mapping[str, object]:
    return {"realized_utility": 0, "agree": False, "invalid_selection": [True, True], "turn_words": [1]}


CONTROLS = {
    "invalid-text": Control(_select_invalid_text, _get_expected_metrics),
    "invalid-allocation": Control(_select_invalid_allocation, _get_expected_metrics),
}


def list_secrets(case: Case, seed: int) -> list[Secret]:
    """Return one case variant per seat with different item values, which are private to that seat."""
    variants = []
    for seat, name in enumerate(SEATS):
        values = list(case.data["values"])
        values[seat] = [0, 0, 1] if values[seat][0] else [1, 0, 0]
        variants.append(Secret(name, {**case.data, "values": values}))
    return variants
