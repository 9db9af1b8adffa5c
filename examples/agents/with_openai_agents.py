from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool, set_tracing_disabled

import panelbench

set_tracing_disabled(True)


@function_tool
def add(numbers: list[int]) -> int:
    """Return the sum of the numbers."""
    return sum(numbers)


negotiator = Agent(name="Negotiator", instructions="Add up an offer's value before you answer.", tools=[add])


class Player(panelbench.Agent):
    async def act(self, request):
        provider = OpenAIProvider(base_url=self.base_url, api_key=self.api_key)
        config = RunConfig(model=self.model_name, model_provider=provider)
        return (await Runner.run(negotiator, request.messages, run_config=config)).final_output
