"""Estimates a server's queue from the send and reply times of requests."""

from collections import defaultdict, deque
from collections.abc import Hashable
from heapq import heapreplace
from math import inf

from attrs import define

REPLY_WINDOW_SIZE = 16
REORDER_SECONDS = 0.05
"""Requests that are sent within this time of each other may arrive in any order."""


@define(eq=False)
class TrackedRequest:
    """One request at the server. `in_flight_count` includes it, and is taken when it is sent.

    `predecessor_count` is the number of requests that certainly arrived before it.
    """

    sequence_number: int
    predecessor_count: int
    time_limit: float
    in_flight_count: int
    sent_at: float
    started_at: float = inf


class ServiceTimes:
    """The server's processing times for requests with one timeout, excluding queueing."""

    def __init__(self) -> None:
        self._samples = deque[float](maxlen=REPLY_WINDOW_SIZE)

    def add(self, seconds: float) -> None:
        self._samples.append(seconds)

    @property
    def maximum(self) -> float:
        return max(self._samples, default=0)

    @property
    def estimate(self) -> float:
        """The midpoint of the mean and the maximum. It is biased upwards, since an overestimate causes no timeout."""
        return (sum(self._samples) / max(1, len(self._samples)) + self.maximum) / 2


class ServerQueue:
    """Models the server as `slot_count` parallel slots with a FIFO queue.

    `slot_count` is the maximum observed parallelism. When the server answered a request, it was certainly processing
    every earlier one that was still unanswered. Replies within the preceding minimum service time probably came from
    separate slots too.
    """

    def __init__(self) -> None:
        self.slot_count = 1
        self.overall_times = ServiceTimes()
        self._service_times = defaultdict[float, ServiceTimes](ServiceTimes)
        self._requests: dict[Hashable, TrackedRequest] = {}
        self._running: dict[TrackedRequest, None] = {}
        self._waiting: dict[TrackedRequest, None] = {}
        self._abandoned: set[TrackedRequest] = set()
        self._sent_count = self._ended_before_window_count = self._sequence_number_at_last_halving = 0
        self._certain_slots = self._likely_slots = 1
        self._recent_send_times, self._recent_reply_times = deque[float](), deque[float]()
        self._min_latency, self._max_service_seconds = inf, 0.0
        self._max_unqueued_latency = self._unqueued_reply_count = self._likely_slots_window = 0.0

    def __len__(self) -> int:
        return len(self._running) + len(self._waiting)

    @property
    def has_answered(self) -> bool:
        return bool(self._service_times)

    def get_service_times(self, time_limit: float) -> ServiceTimes:
        return self._service_times.get(time_limit, self.overall_times)

    def compute_max_wait(self) -> float:
        """An upper bound on the wait of a request that is sent now, computed in constant time."""
        return len(self) // self.slot_count * self._max_service_seconds

    def estimate_excess_wait(self, now: float, tolerated_seconds: float) -> float:
        """The seconds by which the wait of a request that is sent now would exceed `tolerated_seconds`."""
        self._drop_abandoned(now)
        if len(self) < self.slot_count:
            return 0
        free_times = sorted(max(now, self._estimate_end_time(pending)) for pending in self._running)[-self.slot_count :]
        for pending in self._waiting:
            heapreplace(free_times, free_times[0] + self.get_service_times(pending.time_limit).estimate)
        return max(0, free_times[0] - now - tolerated_seconds)

    def estimate_free_slot_wait(self, now: float) -> float:
        """Return the seconds until a slot is free, or infinity if only a reply can free one."""
        self._drop_abandoned(now)
        if len(self) < self.slot_count:
            return 0
        return min(map(self._estimate_end_time, self._abandoned), default=inf) - now + 0.001

    def record_send(self, key: Hashable, time_limit: float, now: float) -> None:
        self._sent_count += 1
        self._recent_send_times.append(now)
        while self._recent_send_times[0] < now - REORDER_SECONDS:
            self._recent_send_times.popleft()
        request = self._requests[key] = TrackedRequest(
            self._sent_count, self._sent_count - len(self._recent_send_times), time_limit, len(self) + 1, now
        )
        self._waiting[request] = None
        self._start_waiting_requests(now)

    def record_reply(self, key: Hashable, now: float) -> TrackedRequest:
        request = self._requests.pop(key)
        self._count_slots(request, now)
        if request.started_at <= now or not self._service_times:
            seconds = max(self._min_latency, now - request.started_at)
            self._service_times[request.time_limit].add(seconds)
            self.overall_times.add(seconds)
            self._max_service_seconds = max(self._max_service_seconds, seconds)
            if request.sequence_number % REPLY_WINDOW_SIZE == 0:  # Expires outliers.
                self._max_service_seconds = max([times.maximum for times in self._service_times.values()])
        self._recent_reply_times.append(now)
        self._remove_request(request, now)
        return request

    def record_timeout(self, key: Hashable, now: float) -> TrackedRequest:
        """Mark the request as abandoned. It holds its slot until its estimated end, as many servers still finish it."""
        request = self._requests.pop(key)
        self._ended_before_window_count += 1
        self._abandoned.add(request)
        if not self._service_times or (request in self._running and self._estimate_end_time(request) <= now):
            self._remove_request(request, now)
        return request

    def discard_request(self, key: Hashable, now: float) -> None:
        """Stop tracking a request that was refused or never sent."""
        if request := self._requests.pop(key, None):
            self._ended_before_window_count += 1
            self._remove_request(request, now)

    def halve_slot_count(self) -> None:
        self.slot_count = self._certain_slots = self._likely_slots = max(1, self.slot_count // 2)
        self._sequence_number_at_last_halving = self._sent_count

    def _count_slots(self, request: TrackedRequest, now: float) -> None:
        min_service_seconds = self._estimate_min_service_time(
            now - request.sent_at, was_unqueued=request.in_flight_count <= self.slot_count
        )
        while self._recent_reply_times and self._recent_reply_times[0] <= now - min_service_seconds:
            self._recent_reply_times.popleft()
            self._ended_before_window_count += 1
        # Reset `_likely_slots` if its window was much longer than the minimum service time.
        if min_service_seconds < 0.6 * self._likely_slots_window:
            self._likely_slots, self._likely_slots_window = 1, 0
        if request.sequence_number > self._sequence_number_at_last_halving:
            overtaken_count = max(
                0, request.predecessor_count - self._ended_before_window_count - len(self._recent_reply_times)
            )
            self._certain_slots = max(self._certain_slots, 1 + overtaken_count)
            if (likely_slot_count := 1 + overtaken_count + len(self._recent_reply_times)) >= self._likely_slots:
                self._likely_slots, self._likely_slots_window = likely_slot_count, min_service_seconds
        self.slot_count = max(self._certain_slots, self._likely_slots)
        self._start_waiting_requests(None)

    def _estimate_min_service_time(self, latency: float, *, was_unqueued: bool) -> float:
        """The minimum latency, less a margin that is wide while samples are few or dispersed."""
        self._min_latency = min(self._min_latency, latency)
        # Treat a latency up to `_max_unqueued_latency` as unqueued; otherwise `slot_count` stays underestimated.
        if was_unqueued or latency <= self._max_unqueued_latency:
            self._unqueued_reply_count += 1
            self._max_unqueued_latency = max(self._max_unqueued_latency, latency)
        margin = (self._min_latency + 4 * (self._max_unqueued_latency - self._min_latency)) / (
            self._unqueued_reply_count + 1
        )
        return max(0, self._min_latency - margin)

    def _start_waiting_requests(self, now: float | None) -> None:
        """Move waiting requests into free slots, as started at `now` or, if that is None, when they were sent."""
        while self._waiting and len(self._running) < self.slot_count:
            request = next(iter(self._waiting))
            del self._waiting[request]
            request.started_at = request.sent_at if now is None else max(request.sent_at, now)
            self._running[request] = None

    def _remove_request(self, request: TrackedRequest, now: float) -> None:
        self._running.pop(request, None)
        self._waiting.pop(request, None)
        self._abandoned.discard(request)
        self._start_waiting_requests(now)

    def _drop_abandoned(self, now: float) -> None:
        while (
            self._abandoned
            and self._estimate_end_time(oldest := min(self._abandoned, key=self._estimate_end_time)) <= now
        ):
            self._remove_request(oldest, self._estimate_end_time(oldest))

    def _estimate_end_time(self, request: TrackedRequest) -> float:
        times = self.get_service_times(request.time_limit)
        return request.started_at + (times.maximum if request in self._abandoned else times.estimate)
