"""What a self-hosted server reports of the weights that it serves."""

import asyncio

import pytest

from panelbench import SeatOptions
from panelbench.running.resolver import build_policy
from panelbench_core.catalog import Catalog
from tools.scripted_provider import ScriptedResponse


def fetch_weights(url):
    async def start_and_close():
        await policy.start()
        await policy.close()

    policy = build_policy(Catalog.installed(), "openai/model", SeatOptions(base_url=url))
    asyncio.run(start_and_close())
    return policy.weights


SERVERS = {
    "llama.cpp": (
        {
            "/props": {"default_generation_settings": {"n_ctx": 4096}, "model_path": "a.gguf"},
            "/v1/models": {"data": [{"id": "a.gguf", "created": 1, "meta": {"n_params": 7, "size": 9, "n_ctx": 4096}}]},
        },
        {"model_path": "a.gguf", "n_params": 7, "size": 9},
    ),
    "vLLM": (
        {
            "/v1/models": {
                "data": [{"id": "model", "created": 1, "root": "/step-4", "max_model_len": 9, "parent": None}]
            }
        },
        {"root": "/step-4"},
    ),
    "Ollama": (
        {
            "/api/ps": {"models": [{"name": "model:latest", "context_length": 4096, "expires_at": "2030"}]},
            "/api/tags": {"models": [{"name": "other", "digest": "00"}, {"name": "model:latest", "digest": "ab"}]},
        },
        {"digest": "ab"},
    ),
    "LM Studio": (
        {
            "/api/v0/models": {
                "data": [{"id": "model", "quantization": "Q4", "state": "loaded", "max_context_length": 9}]
            }
        },
        {"quantization": "Q4"},
    ),
    "unknown": ({"/v1/models": {"data": [{"id": "model", "root": "model", "created": 1}]}}, {}),
}


@pytest.mark.parametrize("server_name", SERVERS)
def test_weights_exclude_fields_that_change_on_restart(serve, server_name):
    pages, expected = SERVERS[server_name]
    assert fetch_weights(serve(pages={path: ScriptedResponse(body) for path, body in pages.items()}).url) == expected


def test_weights_are_none_for_an_unreachable_server(dead_url):
    assert fetch_weights(dead_url) is None
