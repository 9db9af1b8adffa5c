"""Prompt templates. Any change to their text requires a new VERSION."""

from functools import cache, lru_cache

from panelbench_dealnodeal.parsing import format_selection

VERSION = "negotiation-v1"
ITEMS = ("book", "hat", "ball")
PARTNER_PREFIX = "Other player: "
EMPTY_TURN_TEXT = "(silence)"
FIRST_TURN_PROMPT = "You speak first."

_RULES = """\
You and another player are dividing a pile of books, hats and balls between you.

The pile, and what one of each item is worth to you:
{pile}

The other player sees the same pile but has values of their own. You cannot see their values, and they cannot \
see yours.

First you talk, in turns, about who gets what. Then each of you reports the split in private. If the two reports \
fit together, you score the worth of the items that you get. If they do not, or there is no deal, you both score 0. \
Score as many points as you can.

How to talk:
- Each reply goes to the other player as you wrote it. Keep it to a sentence or two, and write only your own turn.
- Items cannot be cut up, and every item must go to one of you, so settle all three kinds.
- Once you have both agreed on a split, end the talk by replying with exactly: <selection>
- To end the talk without a deal, reply with exactly: <no_agreement>
- These two markers work only as your entire reply. With any other word or punctuation the talk just goes on.
- The talk also ends once the two of you have used {budget:,} words.

When the talk has ended you will be asked for your report, and shown its format."""

_SELECTION = """\
The talk is over. Now report the split. The other player will not see your report.

If you agreed on a split, reply with one line in this format, with a digit in place of each letter:
item0=A item1=B item2=C item0=X item1=Y item2=Z

A, B and C are the books, hats and balls that YOU get.
X, Y and Z are the books, hats and balls that the OTHER player gets.
They must add up to the pile: A + X = {counts[0]}, B + Y = {counts[1]}, C + Z = {counts[2]}.
For example, had you agreed that you get one hat and nothing else, the line would be:
{example}

If you did not agree on a split, reply with: <no_agreement>

Reply with that line alone: no explanation, quotes, commas or code block."""


@lru_cache(maxsize=256)
def format_rules(counts: tuple[int, ...], values: tuple[int, ...], budget: int) -> str:
    item_lines = (
        f"- {item}s: {count} in the pile, each worth {value} to you"
        for item, count, value in zip(ITEMS, counts, values, strict=True)
    )
    return _RULES.format(pile="\n".join(item_lines), budget=budget)


@cache
def format_selection_request(counts: tuple[int, ...]) -> str:
    return _SELECTION.format(counts=counts, example=format_selection((0, 1, 0), counts))


def is_selection_request(message: str) -> bool:
    """Only the selection request contains a newline: the other seat's turns are always joined into one line."""
    return "\n" in message
