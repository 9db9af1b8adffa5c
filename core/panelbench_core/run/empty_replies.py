"""Stops a run in which billed policies exchange only empty replies."""

from collections import Counter
from collections.abc import Container

from panelbench_core.errors import Failure, RunStopped
from panelbench_core.run.observer import RunObserver
from panelbench_core.run.plan import Job
from panelbench_core.spec.replay import Call

MAX_EMPTY_REPLIES = 20


class EmptyReplyObserver(RunObserver):
    """Stops the run after too many consecutive empty replies in one episode.

    A game that ends at a word limit would last thousands of turns on empty replies. They are still moves, so an episode
    gets at least its estimated number of calls. Only a change of seat counts as a turn, since a driver bounds how often
    it asks one seat again. A resume resets the counts.

    While a whole run gets only empty replies, one episode of each game goes on alone, to show whether that game ends.
    """

    def __init__(self, active_job_numbers: Container[int]) -> None:
        self._active_job_numbers = active_job_numbers
        self._run_turn_count = 0
        self._trial_job_numbers: dict[str, int] = {}
        self._ending_game_names: set[str] = set()
        self._turn_counts = Counter[int]()
        self._last_seats: dict[int, str] = {}

    def must_wait(self, job: Job, seat: str) -> bool:
        """Whether a request of `job` is held back for the trial episode. If there is none, `job` becomes it."""
        if self._run_turn_count < MAX_EMPTY_REPLIES or not job.planned.policies[seat].is_model:
            return False
        if (name := job.planned.panel.game.name) in self._ending_game_names:
            return False
        if self._trial_job_numbers.get(name, -1) not in self._active_job_numbers:
            self._trial_job_numbers[name] = job.number
        return self._trial_job_numbers[name] != job.number

    def check_request(self, job: Job, seat: str) -> None:
        turn_count = self._turn_counts.get(job.number, 0)
        if turn_count >= MAX_EMPTY_REPLIES and turn_count > job.sequential_call_count:
            raise RunStopped(
                f"the last {turn_count} replies in game {job.index} of {job.planned.panel.id} were all empty, and the "
                f"game has not ended. Check the server and the token cap of {job.planned.policies[seat].name}. "
                "Rerun the command to resume."
            )

    def on_call(self, job: Job, call: Call) -> None:
        reply = call.reply
        if reply is None or call.by_agent:
            return
        if reply.tool_calls or (reply.content and not reply.content.isspace()):
            self._run_turn_count = 0
            self._reset_job(job)
        elif self._last_seats.get(job.number) != call.seat:
            self._last_seats[job.number] = call.seat
            policy = job.planned.policies[call.seat]
            is_paid = reply.usage is not None or (policy.agent_model or policy).is_model
            self._turn_counts[job.number] += is_paid
            self._run_turn_count += is_paid

    def on_game_end(self, job: Job, failure: Failure | None) -> None:
        if failure is None and self._turn_counts[job.number] and self._run_turn_count >= MAX_EMPTY_REPLIES:
            self._ending_game_names.add(job.planned.panel.game.name)
        self._reset_job(job)

    def _reset_job(self, job: Job) -> None:
        self._turn_counts.pop(job.number, None)
        self._last_seats.pop(job.number, None)
