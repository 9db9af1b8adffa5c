"""Runs one program, and kills it and its descendants when a pipe closes, as it does even if panelbench is killed.

    python -I -S supervisor.py PIPE_DESCRIPTOR SIGTERM_DELAY SIGKILL_DELAY PROGRAM [ARGUMENT...]

It exits with the program's status, or with 128 plus the number of the signal that ended the program.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def build_supervised_command(
    pipe: int, arguments: Sequence[str], *, sigterm_delay: float, sigkill_delay: float
) -> list[str]:
    """Return a command that runs `arguments` until the descriptor `pipe` is closed or readable.

    SIGTERM follows after `sigterm_delay` seconds, and SIGKILL after another `sigkill_delay`.
    """
    return [sys.executable, "-I", "-S", __file__, *map(str, (pipe, sigterm_delay, sigkill_delay)), *arguments]


def main() -> None:
    pipe, delays, arguments = int(sys.argv[1]), list(map(float, sys.argv[2:4])), sys.argv[4:]
    os.set_inheritable(pipe, False)
    if sys.platform == "linux":  # Orphans become children of this process, even if they leave the process group.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        default_signals = signal.SIGPIPE, signal.SIGXFSZ  # Python ignores these.
        pid = os.posix_spawnp(arguments[0], arguments, os.environ, setpgroup=0, setsigdef=default_signals)
    except OSError as error:
        sys.exit(f"cannot start {arguments[0]}: {error.strerror}")
    signal.signal(signal.SIGTERM, lambda *_: _signal_group(pid, signal.SIGKILL))
    threading.Thread(target=_stop_at_end_of_pipe, args=(pipe, pid, delays), daemon=True).start()
    while (exit_info := os.wait())[0] != pid:
        pass
    _signal_group(pid, signal.SIGKILL)
    _kill_orphans()
    status = os.waitstatus_to_exitcode(exit_info[1])
    os._exit(status if status >= 0 else 128 - status)


def _stop_at_end_of_pipe(pipe: int, pid: int, delays: list[float]) -> None:
    os.read(pipe, 1)
    for delay, signal_number in zip(delays, (signal.SIGTERM, signal.SIGKILL), strict=True):
        time.sleep(delay)
        _signal_group(pid, signal_number)
    with suppress(OSError):  # The program may have left its process group.
        os.kill(pid, signal.SIGKILL)


def _signal_group(group_id: int, signal_number: int) -> None:
    with suppress(OSError):
        os.killpg(group_id, signal_number)


def _kill_orphans() -> None:
    """Kill and reap this process's children. Their own children are then adopted, and are killed in turn."""
    with suppress(OSError):
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as children:  # noqa: PTH123 (pathlib imports slowly)
                for child in children.read().split():
                    os.kill(int(child), signal.SIGKILL)
            os.wait()


if __name__ == "__main__":
    main()
