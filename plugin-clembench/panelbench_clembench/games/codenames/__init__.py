"""Codenames: one seat gives one-word clues so that the other finds their team's words before the opponent does."""

from panelbench_clembench.sources import declare_pinned_file

CLUE_GIVER, GUESSER = "clue_giver", "guesser"

TEAM, OPPONENT, INNOCENT, ASSASSIN = KINDS = "team", "opponent", "innocent", "assassin"

TEMPLATES = {
    name: declare_pinned_file(f"codenames/resources/{path}.template", sha256)
    for name, path, sha256 in [
        (
            "first_clue",
            "initial_prompts/prompt_cluegiver",
            "4d277569ac0d2c9fac35d8d85af6620b4345ec3071308c414e482dbfc094213b",
        ),
        (
            "first_guess",
            "initial_prompts/prompt_guesser",
            "9d4a6c53ab8ccce6d6242e5163421033078db7cab3ff1520c068f3aee84864a6",
        ),
        (
            "next_clue",
            "intermittent_prompts/prompt_cluegiver",
            "9788bb4c86a156a1d95aa3721d0ee421ace043b319c8e3ca450fbdcfa5fc08dd",
        ),
        (
            "next_guess",
            "intermittent_prompts/prompt_guesser",
            "0cf207a1a29c21ef85767abc2c581f5de7bb84c71944df51d192aaa63b462268",
        ),
    ]
}
