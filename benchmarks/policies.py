"""The Python policies that the measured processes import."""

from time import thread_time

from panelbench import Agent, Reply, Request

CPU_SECONDS_PER_CALL = 0.1


def reply_empty(request: Request) -> str:
    return ""


def spin_cpu(request: Request) -> str:
    start = thread_time()
    while thread_time() - start < CPU_SECONDS_PER_CALL:
        sum(range(1000))
    return "<selection>"


class PassThroughAgent(Agent):
    """Forwards each request to its model once, so any additional cost is the framework's overhead."""

    model = "openai/learner"

    async def act(self, request: Request) -> Reply:
        return await self.ask(request.messages, tools=request.tools)
