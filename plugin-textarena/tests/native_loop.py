"""Replays episodes from stdin through TextArena's own loop, without the plugin, and prints requests and rewards.

Each input line has `env_id`, `seed`, `player_count` and `replies`.
"""

import contextlib
import hashlib
import json
import os
import random
import sys

import nltk
import numpy as np


def replay_episode(episode):
    import textarena
    from textarena.agents.basic_agents import STANDARD_GAME_PROMPT

    random.seed(episode["seed"])
    np.random.seed(episode["seed"])
    env = textarena.make(episode["env_id"])
    if episode["env_id"] == "WordChains-v0":
        env.word_list.sort()  # The library's order depends on the hash seed.
    env.reset(num_players=episode["player_count"], seed=episode["seed"])
    requests = []
    try:
        for reply in episode["replies"]:
            player_id, observation = env.get_observation()
            messages = [{"role": "system", "content": STANDARD_GAME_PROMPT}, {"role": "user", "content": observation}]
            requests.append([f"player{player_id}", hashlib.sha256(json.dumps(messages).encode()).hexdigest()])
            is_done, _ = env.step(action=reply.strip())
            if is_done:
                rewards, _ = env.close()
                result = {f"player{key}": float(rewards[key]) for key in rewards}
                # Poker exceeds its documented range when it eliminates a player twice.
                is_out_of_range = episode["env_id"].startswith("Poker") and max(result.values()) > 1
                return {"requests": requests, "result": "native_error" if is_out_of_range else result}
    except Exception:
        return {"requests": requests, "result": "native_error"}
    return {"requests": requests, "result": "episode_cap"}


if __name__ == "__main__":
    nltk.download = lambda *args, **kwargs: False
    list_directory = os.listdir
    os.listdir = lambda path: sorted(list_directory(path))  # The order depends on the file system.
    with contextlib.redirect_stdout(sys.stderr):
        results = [replay_episode(json.loads(line)) for line in sys.stdin]
    json.dump(results, sys.stdout)
