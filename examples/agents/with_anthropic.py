import json
from datetime import datetime

from anthropic import AsyncAnthropic, beta_async_tool

import panelbench


@beta_async_tool
async def add(numbers: list[int]) -> str:
    """Return the sum of the numbers."""
    return str(sum(numbers))


async def negotiate(client, model, conversation):
    runner = client.beta.messages.tool_runner(
        model=model,
        max_tokens=1024,
        system=f"It is {datetime.now()}. Write the next message of this conversation. Add up an offer's value first.",
        messages=[{"role": "user", "content": json.dumps(conversation)}],
        tools=[add],
        stream=True,
    )
    return "".join(block.text for block in (await runner.until_done()).content if block.type == "text")


class Player(panelbench.Agent):
    async def act(self, request):
        async with AsyncAnthropic(base_url=self.base_url, api_key=self.api_key) as client:
            return await negotiate(client, self.model_name, request.messages)
