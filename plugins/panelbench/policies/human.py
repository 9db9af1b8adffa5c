"""The policy `human`, which reads replies from the terminal."""

import asyncio
import sys
from concurrent.futures import Future
from functools import partial
from threading import Thread

from panelbench.terminal import print_notice
from panelbench_core.errors import RunStopped
from panelbench_core.json_encoding import dumps
from panelbench_core.limiter import ConcurrencyLimiter
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.policy import Policy, SeatOptions
from panelbench_core.spec.seat import Reply, Request, Seat, Tool, ToolCall


class HumanPolicy(Policy):
    """Plays one episode at a time, and prints only each request's new messages. Input time is not counted."""

    kind = "human"
    max_concurrent_games = 1

    def __init__(self, name: str, options: SeatOptions) -> None:
        self.name = name
        self.limiter = options.shared.setdefault(HumanPolicy, ConcurrencyLimiter(1))

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        return partial(_prompt_user, panel.id, {})


async def _prompt_user(panel_id: str, last_requests: dict[str, Request], request: Request) -> Reply:
    previous = last_requests.get(request.seat)
    if previous is None:
        print_notice(f"\n=== {panel_id}, as {request.seat}. End a line with \\ to write another. ===")
    old_messages = previous.messages if previous else []
    pairs = enumerate(zip(old_messages, request.messages, strict=False))
    start = next(
        (index for index, (old, new) in pairs if old != new), min(len(old_messages), len(request.messages) - 1)
    )
    for message in request.messages[start:]:
        print_notice(f"\n[{message['role']}]\n{message['content']}")
    if request.tools and (previous is None or previous.tools != request.tools):
        print_notice('\nTo call a tool, type its name and then its arguments as JSON: NAME {"ARGUMENT": VALUE}')
        print_notice("\n".join(map(_describe_tool, request.tools)))
    last_requests[request.seat] = request

    lines = [await _read_line(f"{request.seat}> ")]
    while lines[-1].endswith("\\"):
        lines[-1:] = [lines[-1][:-1], await _read_line("... ")]
    reply_text = "\n".join(lines)
    name, _, arguments = reply_text.strip().partition(" ")
    if any(tool["function"]["name"] == name for tool in request.tools):
        return Reply(tool_calls=(ToolCall(name, arguments or "{}"),))
    return Reply(reply_text)


def _describe_tool(tool: Tool) -> str:
    function = tool["function"]
    return f"  {function['name']}: {function.get('description', '')}\n    {dumps(function.get('parameters', {}))}"


async def _read_line(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    line_future: Future[bytes] = Future()
    line_future.set_running_or_notify_cancel()

    def read_stdin() -> None:
        # Unbuffered and in a daemon thread, so that Ctrl-C ends the program while the read still waits.
        try:
            with open(0, "rb", buffering=0, closefd=False) as terminal:
                line_future.set_result(terminal.readline())
        except OSError:
            line_future.set_result(b"")

    Thread(target=read_stdin, daemon=True).start()
    line = await asyncio.wrap_future(line_future)
    if not line:
        raise RunStopped("the input has ended. Rerun the command to resume.")
    return line.decode("utf-8-sig", errors="replace").rstrip("\r\n")
