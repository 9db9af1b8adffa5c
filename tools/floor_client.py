"""A minimal client, the lower bound for CPU per call: POST a growing chat, parse the reply, append it to a file.

python -m tools.floor_client BASE_URL EPISODE_COUNT CONCURRENCY
"""

import asyncio
import json
import sys
import tempfile

import aiohttp

CALLS_PER_EPISODE = 9
RULES = "Split the books, hats and balls with the other player. " * 14


async def main(base_url: str, episode_count: int, concurrency: int) -> None:
    limiter = asyncio.Semaphore(concurrency)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        with tempfile.TemporaryFile("w") as journal:

            async def play_episode(episode_index: int) -> None:
                messages = [{"role": "system", "content": f"{RULES}{episode_index}"}]
                for _ in range(CALLS_PER_EPISODE):
                    messages.append({"role": "user", "content": "let us split them evenly"})
                    body = {"model": "learner", "messages": messages, "temperature": 1, "max_tokens": 512}
                    async with limiter, session.post(f"{base_url}/chat/completions", json=body) as response:
                        response_text = await response.text()
                    print(response_text, file=journal, flush=True)
                    messages.append(json.loads(response_text)["choices"][0]["message"])

            await asyncio.gather(*map(play_episode, range(episode_count)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
