"""The workload of tools/floor_client.py as an Inspect AI solver. It requires `inspect-ai` and `openai`.

python peer_inspect.py BASE_URL EPISODE_COUNT CONCURRENCY
"""

import sys
from importlib import import_module
from typing import Any

CALLS_PER_EPISODE = 9
RULES = "Split the books, hats and balls with the other player. " * 14


def main(base_url: str, episode_count: int, concurrency: int) -> None:
    inspect, models = import_module("inspect_ai"), import_module("inspect_ai.model")
    config = models.GenerateConfig(temperature=1, max_tokens=512, max_connections=concurrency)
    seats = [
        models.get_model(f"openai-api/fake/{name}", base_url=base_url, api_key="unused", config=config)
        for name in ("learner", "partner")
    ]

    def make_solver() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            histories = [[models.ChatMessageSystem(content=state.input_text)] for _ in seats]
            last_message = "You speak first."
            for turn in range(CALLS_PER_EPISODE):
                history = histories[turn % 2]
                history.append(models.ChatMessageUser(content=last_message))
                output = await seats[turn % 2].generate(history)
                history.append(output.message)
                last_message = output.completion
            return state

        return solve

    samples = [
        import_module("inspect_ai.dataset").Sample(input=f"{RULES}{episode_index}")
        for episode_index in range(episode_count)
    ]
    task = inspect.Task(dataset=samples, solver=import_module("inspect_ai.solver").solver(make_solver)())
    (log,) = inspect.eval(task, model=seats[0], max_samples=concurrency, display="none", log_dir="logs")
    if log.status != "success":
        sys.exit(f"Inspect AI failed: {log.error}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
