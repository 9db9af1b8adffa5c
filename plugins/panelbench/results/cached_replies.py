"""Detects replies that a cache served again to another repeat of the same game."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from panelbench_core.spec.seat import Reply
from panelbench_core.store.reader import Store
from panelbench_core.store.records import GameRecord

_ID_FIELD = re.compile(r'\\"id\\"[^:]*:([^,}]*)')
"""Matches each `id` field, at any depth, of the raw responses in an encoded replay, where quotes are escaped."""


def count_cached_replies(store: Store, games: Sequence[GameRecord]) -> Counter[str]:
    """Return, by panel id, how many replies in `games` have the response id of a reply in another repeat.

    Some servers give every response the same id, so an id that occurs with different contents is ignored.
    """
    if not _may_share_ids(store, games):
        return Counter()
    content_hashes: defaultdict[str, set[int]] = defaultdict(set)
    first_repeats: dict[tuple[str, int, str], int] = {}
    copy_counts = Counter[tuple[str, str]]()
    for game in games:
        for call in store.read_calls(game.number, store.read_replay(game.number)):
            if call.reply and not call.by_agent and (response_id := _get_response_id(call.reply)):
                content_hashes[response_id].add(hash((call.reply.content, call.reply.reasoning, call.reply.tool_calls)))
                if first_repeats.setdefault((game.panel, game.index, response_id), game.repeat) != game.repeat:
                    copy_counts[game.panel, response_id] += 1
    counts_by_panel = Counter[str]()
    for (panel_id, response_id), count in copy_counts.items():
        if len(content_hashes[response_id]) == 1:
            counts_by_panel[panel_id] += count
    return counts_by_panel


def _may_share_ids(store: Store, games: Iterable[GameRecord]) -> bool:
    """Return False if no two repeats of a game share an id. This is much faster than decoding the replays."""
    ids_by_game: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
    for game in games:
        with store.report_corruption():
            ids = set(_ID_FIELD.findall(store.read_replay_text(game.number)))
        if not ids.isdisjoint(ids_by_game[game.panel, game.index]):
            return True
        ids_by_game[game.panel, game.index] |= ids
    return False


def _get_response_id(reply: Reply) -> str | None:
    try:
        response_id = json.loads(reply.raw or "{}")["id"]
    except ValueError, LookupError, TypeError, RecursionError:
        return None
    return str(response_id) if response_id else None
