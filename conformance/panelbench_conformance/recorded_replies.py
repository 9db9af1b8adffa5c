"""Answers requests with replies recorded elsewhere: in a trace, with another driver, or on another case."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence

from panelbench_core.game.journal import Journal
from panelbench_core.json_encoding import dumps
from panelbench_core.spec.seat import Message, Reply, Request, create_scripted_seat

RecordedReply = tuple[str, str | None, Reply]
"""A seat, the hash of the request that it answered or None, and its reply."""


def hash_request(messages: Sequence[Message]) -> str:
    """Return the hash of `messages` that identifies a request in a trace file."""
    return hashlib.sha256(dumps([[message["role"], message["content"]] for message in messages]).encode()).hexdigest()


def create_replay_journal(replies: Iterable[RecordedReply], fallback: Callable[[Request], str | Reply]) -> Journal:
    """Return a journal that answers from `replies`, and from `fallback` when none matches.

    A reply with a hash answers the request with that hash. Replies without one answer their seat's requests in order.
    """
    reply_queues: defaultdict[tuple[str, str | None], deque[Reply]] = defaultdict(deque)
    for seat, request_hash, reply in replies:
        reply_queues[seat, request_hash].append(reply)

    def answer(request: Request) -> str | Reply:
        queue = reply_queues[request.seat, None] or reply_queues[request.seat, hash_request(request.messages)]
        return queue.popleft() if queue else fallback(request)

    return Journal(seat=create_scripted_seat(answer), in_order=True)
