"""Runs an adapter. The protocol is a stream of pickles over the standard streams.

The parent sends `(task_id, message)`, where a task's first message is `(method, arguments)`. Each message gets one
response, `(task_id, (kind, events, value))`. A response of kind `call` invokes a method of the game's bridge, and the
parent's next message is `(return_value,)`, or None to cancel the task. Responses contain built-in types only.
"""

import json
import os
import pickle
import random
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any

import panelbench
from panelbench import GameFailed, Message, Reply, Settings, Tool
from panelbench.upstream.worker.guard import install_guard

_execution_lock = Lock()
"""Held by the one task that is executing, so that tasks switch only while they await the parent."""


class _TaskCancelled(BaseException):
    """Not an Exception, which upstream code would catch and convert into a move."""


class _Unpickler(pickle.Unpickler):
    """Resolves panelbench's classes by their public names, which an isolated worker has too."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("panelbench_core.") and name in panelbench.__all__:
            return getattr(panelbench, name)
        return super().find_class(module, name)


class _Task:
    """One invocation of an adapter method. For `play`, it is also the `UpstreamTable`."""

    panel: str
    settings: Settings

    def __init__(self, send: Callable[[object], None]) -> None:
        self.inbox: SimpleQueue[tuple[Any] | None] = SimpleQueue()
        self._send = send
        self._events: list[tuple[str, str]] = []
        self._is_cancelled = False

    def call(self, method: str, /, *arguments: object) -> Any:
        if not self._is_cancelled:
            self._respond("call", json.dumps([method, arguments], default=dict))
            random_state = random.getstate()
            _execution_lock.release()
            message = self.inbox.get()
            _execution_lock.acquire()
            random.setstate(random_state)
            if message is not None:
                return message[0]
            self._is_cancelled = True
        raise _TaskCancelled

    def ask(self, seat: str, messages: Sequence[Message], *, tools: Sequence[Tool] = ()) -> Reply:
        reply: Reply = self.call("ask", seat, list(messages), list(tools))
        return reply

    def log(self, kind: str, /, **data: object) -> None:
        self._events.append((kind, json.dumps(data)))

    def run(self, function: Callable[[], object]) -> None:
        with _execution_lock:
            try:
                self._respond("done", json.dumps(function()))
            except NotImplementedError:
                self._respond("not_implemented", None)
            except GameFailed as error:
                self._respond("failed", (error.failure.kind, error.failure.message))
            except Exception as error:
                self._respond("failed", ("plugin_error", f"{type(error).__name__}: {error}"))
            except BaseException as error:
                self._respond("failed", ("plugin_error", f"upstream code exited with {error!r}"))

    def _respond(self, kind: str, value: object) -> None:
        events, self._events = self._events, []
        if not self._is_cancelled:
            self._send((kind, events, value))


class _Server:
    def __init__(self, output_stream: IO[bytes]) -> None:
        self._output_stream = output_stream
        self._tasks: dict[int, _Task] = {}
        self._adapter: Any = None

    def dispatch(self, task_id: int, message: Any) -> None:
        if task := self._tasks.get(task_id):
            task.inbox.put(message)
        elif message is not None:
            self._tasks[task_id] = _Task(partial(self._send, task_id))
            Thread(target=self._run_task, args=(task_id, *message), daemon=True).start()

    def _run_task(self, task_id: int, method: str, arguments: Sequence[Any]) -> None:
        task = self._tasks[task_id]
        if method == "play":
            task.panel, task.settings, *game_arguments = arguments
            arguments = [task, *game_arguments]
        task.run(lambda: (self._load_adapter if method == "load" else getattr(self._adapter, method))(*arguments))
        del self._tasks[task_id]

    def _load_adapter(
        self,
        name: str,
        module_path: str | None,
        checkout: str,
        pinned_files: Sequence[str],
        sources: object,
        options: Mapping[str, Any],
    ) -> None:
        install_guard(Path(checkout), pinned_files)
        _import_module(name.partition(":")[0], module_path)
        self._adapter = resolve_name(name)(Path(checkout), sources, **options)

    def _send(self, task_id: int, response: object) -> None:
        self._output_stream.write(pickle.dumps((task_id, response)))
        self._output_stream.flush()


def _import_module(name: str, path: str | None) -> None:
    """Import module `name` from `path`, or from `sys.path` if that is None."""
    spec = spec_from_file_location(name, path) if path else None
    if spec is None or spec.loader is None:
        import_module(name)
    else:
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def serve(home_directory: str) -> None:
    input_stream, output_stream = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, 1)
    server = _Server(output_stream)
    while input_stream.peek(1):
        server.dispatch(*_Unpickler(input_stream).load())
    shutil.rmtree(home_directory, ignore_errors=True)  # The parent exited without cleaning up.
    os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
