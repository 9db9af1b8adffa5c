"""The rules, on a practice panel."""

import pytest

import panelbench

PANEL = "practice/dealnodeal/role0/000"
NO_DEAL = ["<no_agreement>"] * 6


def parse_item_counts(request):
    return [int(line.split()[2]) for line in request.messages[0]["content"].splitlines() if " in the pile," in line]


def make_policy(turn_text="<selection>", selection_template="<no_agreement>"):
    """In `selection_template`, {0} to {2} are replaced by the item counts."""

    async def reply(request):
        return (
            selection_template.format(*parse_item_counts(request))
            if "\n" in request.messages[-1]["content"]
            else turn_text
        )

    return reply


def run_and_get_metrics(learner, partner):
    games = panelbench.run(PANEL, policy=learner, partner=partner).games()
    assert {game["status"] for game in games} == {"scored"}
    return [game["metrics"] for game in games]


SELECT_ALL = "item0={0} item1={1} item2={2} item0=0 item1=0 item2=0"
SELECT_NONE = "item0=0 item1=0 item2=0 item0={0} item1={1} item2={2}"


@pytest.mark.parametrize(
    ("learner_selection", "partner_selection", "utility", "agree"),
    [
        (SELECT_ALL, SELECT_NONE, 10, True),
        (SELECT_NONE, SELECT_ALL, 0, True),
        (SELECT_ALL, SELECT_ALL, 0, False),
        (SELECT_ALL, "<no_agreement>", 10, True),
        (SELECT_ALL, "never", 10, True),
        ("<no_agreement>", "<no_agreement>", 0, False),
    ],
)
def test_seats_agree_when_their_shares_sum_to_the_item_counts(learner_selection, partner_selection, utility, agree):
    games = run_and_get_metrics(
        make_policy(selection_template=learner_selection), make_policy(selection_template=partner_selection)
    )
    assert {(game["realized_utility"], game["agree"]) for game in games} == {(utility, agree)}


@pytest.mark.parametrize(
    ("selection", "invalid_count"),
    [
        (f"<think>all of it</think>\n {SELECT_ALL.replace(' ', chr(10))}", 0),
        (" ".join(NO_DEAL), 0),
        (" ".join(NO_DEAL[:2]), 1),
        (f"{SELECT_ALL}.", 1),
        (f"<think>{SELECT_ALL}", 1),
        (SELECT_ALL.replace("item0=0", "item0=1"), 1),
        (SELECT_ALL.replace("item0=0", "item0=00"), 1),
        (SELECT_ALL.replace("item0=0", "item0=\u0660"), 1),
        (SELECT_ALL.upper(), 1),
        ("", 1),
    ],
)
def test_a_selection_is_valid_only_in_its_exact_form(selection, invalid_count):
    games = run_and_get_metrics(make_policy(selection_template=selection), make_policy())
    assert {game["invalid_selections"] for game in games} == {invalid_count}
    assert not invalid_count or all(game["choices"][0] == NO_DEAL for game in games)


@pytest.mark.parametrize(
    ("word_count", "expected_turn_words"),
    [(2000, [2001, 2001, 998]), (4997, [4998, 2]), (4998, [4999]), (9999, [5000])],
)
def test_the_dialogue_ends_when_the_word_limit_is_reached(word_count, expected_turn_words):
    verbose_policy = make_policy(turn_text="<selection> " * word_count)
    assert [game["turn_words"] for game in run_and_get_metrics(verbose_policy, verbose_policy)] == [
        expected_turn_words
    ] * 10


def test_reasoning_and_selections_stay_private():
    learner = make_policy(turn_text="<think>my secret</think> hello", selection_template="my report")
    run = panelbench.run(PANEL, policy=learner, partner="reference")
    partner_prompts = " ".join(
        message["content"]
        for replay in run.replays()
        for call in replay.calls
        if call.role == "partner"
        for message in call.messages
    )
    assert "hello" in partner_prompts
    assert "my secret" not in partner_prompts
    assert "my report" not in partner_prompts


def test_the_reference_policy_makes_valid_selections_and_averages_above_six():
    games = panelbench.run("practice/dealnodeal", policy="reference").games()
    assert len(games) == 200
    assert not any(game["metrics"]["invalid_selections"] for game in games)
    assert panelbench.mean(game["primary"] for game in games) > 6


def test_practice_scenarios_satisfy_upstreams_constraints():
    replays = list(panelbench.run("practice/dealnodeal/role0", policy="control/invalid-text").replays())
    assert len(replays) == 100
    for replay in replays:
        counts, values = replay.case.data["counts"], replay.case.data["values"]
        assert min(counts) >= 1
        assert 5 <= sum(counts) <= 7
        assert [sum(map(int.__mul__, counts, seat_values, strict=False)) for seat_values in values] == [10, 10]
        assert all(map(any, zip(*values, strict=True)))
        assert any(map(all, zip(*values, strict=True)))
