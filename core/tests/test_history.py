import pytest

from panelbench import Conversation
from panelbench_core.game.history import copy_messages


def build_messages(texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize("sequence_type", [list, tuple])
@pytest.mark.parametrize(
    ("texts", "expected_prefix_length"), [("abc", 3), ("abcde", 3), ("aXcd", 1), ("Xbc", 0), ("ab", 2), ("", 0)]
)
def test_copies_are_reused_up_to_the_first_message_that_changed(texts, expected_prefix_length, sequence_type):
    previous_copies, messages = build_messages("abc"), sequence_type(build_messages(texts))

    prefix_length, copies = copy_messages(messages, previous_copies, messages)

    assert (prefix_length, copies, previous_copies) == (
        expected_prefix_length,
        build_messages(texts),
        build_messages("abc"),
    )
    assert all(
        copy is previous_copy for copy, previous_copy in zip(copies[:prefix_length], previous_copies, strict=False)
    )
    assert not any(copy is message for copy, message in zip(copies, messages, strict=True))


def test_message_mutated_in_place_is_detected():
    messages = build_messages("abc")
    _, previous_copies = copy_messages(messages, [], None)
    messages[1]["content"] = "X"

    assert copy_messages(messages, previous_copies, messages) == (1, build_messages("aXc"))
    assert previous_copies == build_messages("abc")


def test_mutating_a_returned_message_does_not_change_the_conversation():
    conversation = Conversation()
    conversation.add("user", "a")
    _, previous_copies = copy_messages(conversation, [], None)
    for message in (conversation[0], *conversation[:1], *conversation):
        message["content"] = "X"
    conversation.add("user", "b")

    assert list(conversation) == build_messages("ab")
    assert copy_messages(conversation, previous_copies, conversation) == (1, build_messages("ab"))


def test_a_conversation_that_replaces_another_is_compared_with_it():
    first, second = Conversation(), Conversation()
    first.add("user", "a")
    second.add("user", "X")
    _, previous_copies = copy_messages(first, [], None)

    assert copy_messages(second, previous_copies, first) == (0, build_messages("X"))
