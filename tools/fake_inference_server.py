"""A stand-in for `vllm serve` and `transformers serve`, which accepts only options that those document.

Its reply is the text in the checkpoint's weight file, except for the values in `FAULTS`. It appends its start and
each request to the JSON lines file that FAKE_SERVER_LOG names. Like the real servers, it has a worker process.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FAULTS = ("fail to load", "load forever", "crash", "hang")
CONTEXT_TOKENS = 4096
Json = dict[str, Any]


def parse_arguments(backend: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model", type=Path)
    for name in ("--host", "--port", "--dtype"):
        parser.add_argument(name)
    parser.add_argument("--trust-remote-code", action="store_true")
    if backend == "vllm":
        for name in ("--generation-config", "--max-model-len", "--tool-call-parser", "--lora-modules"):
            parser.add_argument(name)
        parser.add_argument("--gpu-memory-utilization", type=float)
        parser.add_argument("--max-lora-rank", type=int, choices=[1, 8, 16, 32, 64, 128, 256, 320, 512])
        parser.add_argument("--enable-lora", action="store_true")
        parser.add_argument("--enable-auto-tool-choice", action="store_true")
    return parser.parse_args()


def log_event(**fields: object) -> None:
    with Path(os.environ["FAKE_SERVER_LOG"]).open("a") as log_file:
        log_file.write(json.dumps(fields) + "\n")


def count_running_servers() -> int:
    log_path = Path(os.environ["FAKE_SERVER_LOG"])
    events = map(json.loads, log_path.read_text().splitlines() if log_path.exists() else [])
    server_count = 0
    for pid in [event["pids"][0] for event in events if event["event"] == "start"]:
        with suppress(ProcessLookupError):
            os.kill(pid, 0)
            server_count += 1
    return server_count


def load_replies(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the reply text by model name."""
    weight_file = min(arguments.model.glob("*.safetensors"))  # An adapter's sorts first.
    replies = {str(arguments.model): weight_file.read_text()}
    if getattr(arguments, "enable_lora", False):
        name, _, directory = arguments.lora_modules.partition("=")
        replies[name] = Path(directory, "adapter_model.safetensors").read_text()
    return replies


def serve_checkpoint(backend: str) -> None:
    arguments = parse_arguments(backend)
    replies = load_replies(arguments)
    template = (arguments.model / "chat_template.jinja").read_text()
    worker = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600"])
    log_event(
        event="start",
        backend=backend,
        options={name: str(value) for name, value in vars(arguments).items() if value},
        pids=[os.getpid(), os.getppid(), worker.pid],
        files=sorted(path.name for path in arguments.model.iterdir()),
        generation_config=json.loads((arguments.model / "generation_config.json").read_text()),
        template=template,
        variable_names=list(os.environ),
        other_server_count=count_running_servers(),
    )
    if "fail to load" in replies.values():
        sys.exit("Loading weights\nOutOfMemoryError: tried to allocate 2 GiB")
    if "load forever" in replies.values():
        time.sleep(600)
    active_requests: list[object] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            limit = {"max_model_len": CONTEXT_TOKENS} if backend == "vllm" else {}
            self.send_json({"data": [{"id": name, **limit} for name in replies]})

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = replies[body["model"]]
            if body.get("max_tokens") != 1:
                active_requests.append(self)
                log_event(event="request", pid=os.getpid(), body=body, in_flight=len(active_requests))
                if text == "crash":
                    print("CUDA error: device-side assert", flush=True)
                    os._exit(3)
                time.sleep(600 if text == "hang" else 0.02)
                active_requests.remove(self)
            usage = {"prompt_tokens": 30 if "tools" in body and "tools" in template else 10, "completion_tokens": 1}
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            self.send_json({"model": body["model"], "choices": [choice], "usage": usage})

        def send_json(self, body: Json) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    ThreadingHTTPServer((arguments.host, int(arguments.port)), Handler).serve_forever()
