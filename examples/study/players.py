"""Five mock models: the benchmarks' reference policies, which reply with an invalid move at different rates."""

from collections.abc import Callable
from random import Random

from panelbench import Reply, Request, Usage
from panelbench_barterbench.reference import trade
from panelbench_dealnodeal.reference import negotiate

CHARACTERS_PER_TOKEN = 4


def make_noisy_policy(error_rate: float) -> Callable[[Request], Reply]:
    def get_reply(request: Request) -> Reply:
        is_error = Random(f"{error_rate} {request.game} {request.messages}").random() < error_rate
        move = "Hmm." if is_error else trade(request) if request.tools else negotiate(request)
        reply = Reply(move) if isinstance(move, str) else move
        input_tokens = sum(len(message["content"]) for message in request.messages) // CHARACTERS_PER_TOKEN
        return Reply(reply.content, reply.tool_calls, usage=Usage(input_tokens=input_tokens, output_tokens=20))

    return get_reply


tiny, small, medium, large, huge = map(make_noisy_policy, (0.5, 0.3, 0.15, 0.05, 0))
