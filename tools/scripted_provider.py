"""A server on 127.0.0.1, in a thread of the test's process, whose responses come from a function."""

import json
import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread
from typing import Any

from attrs import Factory, define, frozen

from tools.event_streams import encode_event, to_requested_events

Json = dict[str, Any]


@frozen
class ScriptedRequest:
    """A POST request. `index` is its zero-based position in arrival order. Header names are in lower case."""

    index: int
    path: str
    headers: dict[str, str]
    body: Json

    @property
    def text(self) -> str:
        return str((self.body.get("messages") or self.body["input"])[-1]["content"])


@frozen
class ScriptedResponse:
    """A body that is not bytes is sent as JSON. With `status` 0, only raw bytes are sent, with no headers."""

    body: object
    status: int = 200
    headers: Mapping[str, str] = Factory(dict)
    delay_seconds: float = 0


@frozen
class EventStream:
    """An HTTP 200 response whose chunks are written one at a time. Closing the connection ends the body."""

    chunks: Iterable[bytes]
    content_type: str = "text/event-stream"


Script = Callable[[ScriptedRequest], ScriptedResponse | EventStream | Json | str]
"""A string is the content of a chat completion, and a dict is a complete body.

Either is streamed if the request sets `stream` and the body is a finished reply. A `ScriptedResponse` never is.
"""


def build_completion(
    content: object = "hello", finish_reason: str = "stop", usage: Json | None = None, **message: object
) -> Json:
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    return {"choices": [choice], "usage": usage or {"prompt_tokens": 10, "completion_tokens": 5}}


def build_error_response(
    status: int, message: str = "no", headers: Mapping[str, str] | None = None, **fields: object
) -> ScriptedResponse:
    return ScriptedResponse({"error": {"message": message, **fields}}, status, headers or {})


def _is_finished_reply(body: Json) -> bool:
    match body:
        case {"error": dict()}:
            return False
        case {"choices": [{"message": dict(), "finish_reason": str()}]}:
            return True
        case {"output": list(), "status": str()} | {"content": list(), "stop_reason": str()}:
            return True
    return False


@define
class ScriptedProvider:
    """`script` handles POST requests, and `pages` maps paths to GET responses. Both may be changed at any time."""

    script: Script
    pages: dict[str, ScriptedResponse]
    root_url: str = ""
    requests: list[ScriptedRequest] = Factory(list)

    @property
    def url(self) -> str:
        return f"{self.root_url}/v1"


@contextmanager
def start_scripted_provider(
    script: Script, pages: Mapping[str, ScriptedResponse] | None = None, tls: ssl.SSLContext | None = None
) -> Iterator[ScriptedProvider]:
    provider, requests_lock, shutdown_event = ScriptedProvider(script, dict(pages or {})), Lock(), Event()

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.send(provider.pages.get(self.path, ScriptedResponse({}, 404)))

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with requests_lock:
                headers = {name.lower(): value for name, value in self.headers.items()}
                provider.requests.append(request := ScriptedRequest(len(provider.requests), self.path, headers, body))
            response = provider.script(request)
            response = build_completion(response) if isinstance(response, str) else response
            if isinstance(response, dict) and body.get("stream") and _is_finished_reply(response):
                response = EventStream([b"".join(map(encode_event, to_requested_events(body, response, 16)))])
            if isinstance(response, EventStream):
                self.send_stream(response)
            else:
                self.send(response if isinstance(response, ScriptedResponse) else ScriptedResponse(response))

        def send_stream(self, stream: EventStream) -> None:
            with suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Type", stream.content_type)
                self.end_headers()
                for chunk in stream.chunks:
                    self.wfile.write(chunk)

        def send(self, response: ScriptedResponse) -> None:
            if shutdown_event.wait(response.delay_seconds):
                return
            if not response.status:
                self.wfile.write(response.body if isinstance(response.body, bytes) else b"")
                return
            content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            with suppress(ConnectionError):
                self.send_response(response.status)
                for name, value in {"Content-Length": str(len(content)), **response.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 512

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        provider.root_url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield provider
        finally:
            shutdown_event.set()
            server.shutdown()
