"""A subprocess that does not outlive this process, with its log."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO

from attrs import frozen

from panelbench.policies.command.supervisor import build_supervised_command

POLL_SECONDS = 0.05
SHUTDOWN_TIMEOUT_SECONDS = 10
LOG_TAIL_BYTES = 8192
LOG_TAIL_LINES = 30
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "VLLM_NO_USAGE_STATS": "1"}


@frozen
class SupervisedProcess:
    _supervisor: subprocess.Popen[bytes]
    _log_file: IO[bytes]

    @property
    def exit_status(self) -> int | None:
        """None while the process or any descendant runs."""
        return self._supervisor.poll()

    async def wait_for_exit(self) -> None:
        while self.exit_status is None:
            await asyncio.sleep(POLL_SECONDS)

    def read_log_tail(self) -> str:
        descriptor = self._log_file.fileno()
        # Unlike `seek`, `pread` leaves the file offset, which the subprocess shares.
        tail = os.pread(descriptor, LOG_TAIL_BYTES, max(0, os.fstat(descriptor).st_size - LOG_TAIL_BYTES))
        return "\n".join(tail.decode(errors="replace").strip().splitlines()[-LOG_TAIL_LINES:])


@asynccontextmanager
async def start_process(
    command: Sequence[str], environment: Mapping[str, str], *, log_stderr: bool = True
) -> AsyncIterator[SupervisedProcess]:
    """Run `command` until the context exits, in its own session, so that it answers pending requests after Ctrl-C."""
    read_end, write_end = os.pipe()
    with (
        os.fdopen(read_end, "rb"),
        os.fdopen(write_end, "wb", buffering=0) as stop_pipe,
        TemporaryFile() as log_file,
        subprocess.Popen(
            build_supervised_command(read_end, command, sigterm_delay=0, sigkill_delay=SHUTDOWN_TIMEOUT_SECONDS),
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file if log_stderr else None,
            env={**environment, **_NO_TELEMETRY, "PYTHONUNBUFFERED": "1"},
            pass_fds=[read_end],
            start_new_session=True,
        ) as supervisor,
    ):
        process = SupervisedProcess(supervisor, log_file)
        try:
            yield process
        finally:
            stop_pipe.write(b"\n")  # Closing is not enough if a forked child of ours holds the pipe.
            try:
                await process.wait_for_exit()
            finally:
                supervisor.terminate()  # After a cancellation, the supervisor then sends SIGKILL at once.
