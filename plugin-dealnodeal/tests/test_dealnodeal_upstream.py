"""The plugin's driver and upstream's `Dialog` give the same requests and scores."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.both_drivers import open_both_drivers

GENERATED_GAMES = int(os.environ.get("PANELBENCH_GENERATED_GAMES", "200"))

markers = st.sampled_from(["<selection>", " <no_agreement>\n", "<think>so</think> <selection>"])
words = st.sampled_from(["ball", "<eos>", "<selection>", "<think>", "</think>", "item0=1", "é", "\u2003", "\n"])
turns = st.one_of(
    markers,
    st.text(max_size=20),
    st.lists(words, max_size=6).map(" ".join),
    st.sampled_from([2400, 4997, 4998, 4999, 6000]).map("a ".__mul__),
)
shares = st.tuples(*[st.integers(0, 4)] * 3)


def format_selection(own_share, other_share):
    return " ".join(f"item{item}={number}" for share in (own_share, other_share) for item, number in enumerate(share))


@pytest.fixture(scope="module")
def drivers(upstream):
    with open_both_drivers("dealnodeal", upstream / "dealnodeal") as drivers:
        yield drivers


def test_drivers_agree_under_the_controls(drivers):
    assert len(drivers.assert_same_under_controls()) == 2 * 2104


def test_drivers_agree_on_the_traces(drivers, traces):
    assert len(drivers.assert_same_on_traces(traces / "dealnodeal.jsonl.gz")) == 2104


@settings(max_examples=GENERATED_GAMES)
@given(data=st.data(), dialogue_turns=st.lists(turns, max_size=8), share=shares, seed=st.integers(0, 99))
def test_drivers_agree_on_generated_replies(drivers, data, dialogue_turns, share, seed):
    panel = data.draw(st.sampled_from(list(drivers.cases)))
    case = data.draw(st.sampled_from(drivers.cases[panel]))
    counts = case.data["counts"]
    seat0_share = list(map(min, share, counts, strict=False))
    seat1_share = [count - taken_count for count, taken_count in zip(counts, seat0_share, strict=True)]
    unusual_selections = st.one_of(
        turns, st.builds(format_selection, shares, shares), st.just(format_selection(counts, [0, 0, 0]))
    )
    selections = {
        "seat0": data.draw(st.just(format_selection(seat0_share, seat1_share)) | unusual_selections),
        "seat1": data.draw(st.just(format_selection(seat1_share, seat0_share)) | unusual_selections),
    }
    remaining_turns = iter(dialogue_turns)

    def script(request):
        is_selection_request = "\n" in request.messages[-1]["content"]
        return selections[request.seat] if is_selection_request else next(remaining_turns, "<selection>")

    assert drivers.assert_same_game(panel, case, seed, script).primary is not None
