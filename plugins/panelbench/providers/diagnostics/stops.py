"""Builds the error for each reason why the circuit breaker stops a run."""

from panelbench.advice import attach_remedies
from panelbench.providers.diagnostics.remedies import OptionSelector
from panelbench.providers.http.credentials import Access
from panelbench.providers.http.errors import RequestError
from panelbench_core.circuit_breaker import MAX_WAIT_SECONDS, StopReason
from panelbench_core.errors import PanelbenchError, Remedy, RunStopped, SetupError
from panelbench_core.spec.policy import SeatOptions

RESUME_NOTE = "Rerun the command to resume."
TIMEOUT_FACTOR = 4


def create_stop_error(
    title: str, access: Access, options: SeatOptions, timeout: float, reason: StopReason, error: RequestError
) -> PanelbenchError:
    if reason == "not_found":
        return SetupError(f"{title} is not found ({error.message}). Check the model's name and the address.")
    if reason == "timeout":
        overrides = OptionSelector(options).select_overrides(request_seconds=TIMEOUT_FACTOR * timeout)
        stop = RunStopped(f"{title} is too slow, or has stopped answering ({error.message})")
        return attach_remedies(stop, Remedy("resume with a longer timeout", overrides), note=RESUME_NOTE)
    problem = {
        "key": f"refuses the key in {access.key_variable}" if access.key else f"wants a key: set {access.key_source}",
        "quota": "has no quota or credit left",
        "long_wait": f"asks for a wait of {error.retry_after or 0:,.0f} s",
        "rate_limit": f"has rate-limited every call for {MAX_WAIT_SECONDS:g} s",
        "outage": "is not answering",
    }[reason]
    return (SetupError if reason == "key" else RunStopped)(f"{title} {problem} ({error.message}). {RESUME_NOTE}")
