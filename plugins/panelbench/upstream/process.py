"""The parent's end of a worker process, which isolates upstream's modules and global state from panelbench's."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import accumulate, count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import IO, Any

from attrs import evolve

from panelbench_core.errors import GameFailed, RunStopped, SetupError
from panelbench_core.spec.upstream import Upstream
from panelbench_registry.sources import Sources

type Response = tuple[str, list[tuple[str, str]], Any]
"""`(kind, events, value)`, as `worker.server` describes it."""

_INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT")
_INTERPRETER_VARIABLES = ("PYTHONPATH", "PYTHONHOME")
_ISOLATED_ENTRY_POINT = Path(__file__).parent / "worker" / "isolated.py"


class Worker:
    def __init__(self, output_stream: IO[bytes], input_stream: IO[bytes], stderr_path: Path) -> None:
        self._output_stream = output_stream
        self._stderr_path = stderr_path
        self._task_ids = count()
        self._pending: dict[int, Future[Response]] = {}
        self._send_lock = Lock()
        self._has_exited = False
        self.reader_thread = Thread(target=self._read_responses, args=(input_stream,), daemon=True)
        self.reader_thread.start()

    def create_task_id(self) -> int:
        return next(self._task_ids)

    def send_request(self, task_id: int, message: object) -> Future[Response]:
        response: Future[Response] = Future()
        response.set_running_or_notify_cancel()
        self._pending[task_id] = response
        self.send(task_id, message)
        if self._has_exited:
            self._fail_pending()
        return response

    def send(self, task_id: int, message: object) -> None:
        with self._send_lock, suppress(BrokenPipeError):  # The reader thread reports the worker's exit.
            self._output_stream.write(pickle.dumps((task_id, message)))
            self._output_stream.flush()

    def call(self, method: str, *arguments: object) -> Any:
        kind, _, value = self.send_request(self.create_task_id(), (method, arguments)).result()
        return decode_result(kind, value)

    def _read_responses(self, input_stream: IO[bytes]) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                task_id, response = pickle.load(input_stream)
                self._pending.pop(task_id).set_result(response)
        self._has_exited = True
        self._fail_pending()

    def _fail_pending(self) -> None:
        last_line = "".join(self._stderr_path.read_text(errors="replace").strip().splitlines()[-1:])
        with suppress(KeyError):
            while True:
                self._pending.popitem()[1].set_exception(RunStopped(f"the upstream worker exited. {last_line}".strip()))


def decode_result(kind: str, value: Any) -> Any:
    if kind == "not_implemented":
        raise NotImplementedError
    if kind == "failed":
        raise GameFailed(*value)
    return json.loads(value)


@contextmanager
def start_worker(upstream: Upstream, checkout: Path, interpreter: Path) -> Iterator[Worker]:
    """Run the adapter of `upstream`. The worker is isolated unless `interpreter` is the running one."""
    sources = {source: Sources().read(source) for source in upstream.sources}
    variable_names: tuple[str, ...] = _INHERITED_VARIABLES
    with TemporaryDirectory(prefix="panelbench-") as home, Path(home, "stderr.log").open("wb") as stderr:
        if interpreter == Path(sys.executable):
            arguments, module_path = ["-m", "panelbench.upstream.worker.server", home], None
            variable_names += _INTERPRETER_VARIABLES
        else:
            module_path, packages = _locate_adapter(upstream)
            arguments = [str(_ISOLATED_ENTRY_POINT), home, json.dumps(packages)]
            # Unpickling a `derive` function would import the plugin.
            sources = {evolve(key, derive=None, derived_from=(), beside=()): data for key, data in sources.items()}
        environment = {name: os.environ[name] for name in variable_names if name in os.environ}
        environment |= {"HOME": home, "USERPROFILE": home, "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
        process = subprocess.Popen(
            [interpreter, "-P", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=home,
            env=environment,
            start_new_session=True,  # SIGINT from the terminal must reach only the parent.
        )
        assert process.stdin is not None
        assert process.stdout is not None
        worker = Worker(process.stdin, process.stdout, Path(stderr.name))
        try:
            try:
                files, options = list(upstream.files), dict(upstream.options)
                worker.call("load", upstream.adapter, module_path, str(checkout), files, sources, options)
            except GameFailed as error:
                raise SetupError(_format_load_error(upstream, interpreter, str(error))) from None
            yield worker
        finally:
            process.kill()
            worker.reader_thread.join()
            with suppress(BrokenPipeError), process:
                pass


def _locate_adapter(upstream: Upstream) -> tuple[str | None, dict[str, list[str]]]:
    """Return the file of the adapter's module, and the search paths of each of its parent packages."""
    module_name = upstream.adapter.partition(":")[0]
    try:
        spec = find_spec(module_name)
    except ImportError:
        spec = None
    if spec is None:
        raise SetupError(f"the adapter module {module_name} of {upstream.repository} is not installed")
    package_names = accumulate(module_name.split(".")[:-1], "{}.{}".format)
    return spec.origin, {name: list(import_module(name).__path__) for name in package_names}


def _format_load_error(upstream: Upstream, interpreter: Path, cause: str) -> str:
    message = f"the code of {upstream.repository} did not load in {interpreter}: {cause}"
    if cause.startswith(("ModuleNotFoundError", "ImportError")):
        message += (
            ". An adapter can import only the adapter API of panelbench, the packages in Upstream.requirements "
            "and those of --upstream-python."
        )
    return message
