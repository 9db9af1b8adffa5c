"""Plays Taboo's describer through `reset` and `step`, and prints the number of steps per CPU second.

    python taboo_steps.py panelbench|clemcore EPISODE_COUNT

Both libraries get the same clues and a guesser that is always wrong. The timing includes resets and scoring.
"""

# mypy: disable-error-code="import-not-found"

import logging
import sys
import time
import warnings
from itertools import cycle
from random import Random
from typing import Any

WARM_UP_EPISODES = 60


def generate_clues() -> list[str]:
    """Return clues of five words each, from a vocabulary of 2,000."""
    rng = Random(0)
    words = ["".join(rng.choices("bdgkqvxz", k=3) + rng.choices("aeiou", k=3)) for _ in range(2000)]
    return [f"CLUE: {' '.join(rng.sample(words, 5))}" for _ in range(10_000)]


def make_wrong_guess(observation: object) -> str:
    return "GUESS: nothing"


def make_env(library: str) -> Any:
    if library == "panelbench":
        import panelbench

        warnings.simplefilter("ignore")
        return panelbench.env("clembench/taboo/describer", partner=make_wrong_guess)
    from clemcore.clemgame import gym_env

    logging.disable(logging.INFO)  # clemcore logs one line per episode.

    return gym_env("taboo", env_agents={"player_1": make_wrong_guess})


def main(library: str, episode_count: int) -> None:
    env, clue_iterator = make_env(library), cycle(generate_clues())

    def play(count: int) -> int:
        step_count = 0
        for _ in range(count):
            env.reset()
            is_terminated = False
            while not is_terminated:
                is_terminated = env.step(next(clue_iterator))[2]
                step_count += 1
        return step_count

    play(WARM_UP_EPISODES)
    start = time.process_time()
    step_count = play(episode_count)
    seconds = time.process_time() - start
    if step_count != 3 * episode_count:
        raise SystemExit(f"expected {3 * episode_count} steps for {episode_count} episodes, got {step_count}")
    print(step_count / seconds)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
