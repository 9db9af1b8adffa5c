import json

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import panelbench

negotiator = Agent(instructions="Write the next message of this conversation. Add up an offer's value first.")


@negotiator.tool_plain
def add(numbers: list[int]) -> int:
    """Return the sum of the numbers."""
    return sum(numbers)


class Player(panelbench.Agent):
    async def act(self, request):
        provider = OpenAIProvider(base_url=self.base_url, api_key=self.api_key)
        model = OpenAIChatModel(self.model_name, provider=provider)
        return (await negotiator.run(json.dumps(request.messages), model=model)).output
