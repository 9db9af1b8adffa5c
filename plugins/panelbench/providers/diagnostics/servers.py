"""Probes a self-hosted server (llama.cpp, vLLM, Ollama, LM Studio) for its context length and weights."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from panelbench.providers.formats.fields import parse_count
from panelbench.providers.http.credentials import Access
from panelbench.providers.http.errors import RequestError
from panelbench.providers.http.transport import Transport
from panelbench.providers.provider import Json
from panelbench.providers.vendors.baseline import select_served_model
from panelbench_core.json_encoding import dumps

PROBE_TIMEOUT_SECONDS = 20
LOAD_TIMEOUT_SECONDS = 300


@frozen(kw_only=True)
class ServerInfo:
    """A server's metadata.

    `model` is its name for the model, and `context_tokens` is its limit for one request, if reported.
    """

    model: str | None = None
    context_tokens: int | None = None
    weights: Mapping[str, str | int] = field(factory=dict)
    is_ollama: bool = False
    is_lm_studio: bool = False
    drops_tools: bool = False


class ServerProbe:
    """Reads the metadata endpoints of one server."""

    def __init__(self, transport: Transport, access: Access) -> None:
        self._transport = transport
        self._access = access

    async def fetch_info(self, model: str, *, is_baseline: bool = False) -> ServerInfo:
        """Return the server's metadata for `model`, with empty fields for an unknown kind of server.

        Raises `RequestError` if the server is unreachable.
        """
        responses = await asyncio.gather(*map(self._fetch_json, ("/props", "models", "/api/ps", "/api/v0/models")))
        if all(isinstance(error, RequestError) and error.cause != "transient" for error in responses):
            raise responses[0]
        properties, listing, ollama_listing, lm_studio_listing = responses
        entries = _list_entries(listing, "data")
        if is_baseline:
            model = select_served_model(model, [entry["id"] for entry in entries if isinstance(entry.get("id"), str)])
        entry = _find_entry(entries, "id", model)
        if isinstance(properties, dict) and "default_generation_settings" in properties:
            return _parse_llama_cpp(model, properties, entries[0] if len(entries) == 1 else entry)
        if isinstance(ollama_listing, dict) and isinstance(ollama_listing.get("models"), list):
            return await self._fetch_ollama(model, _list_entries(ollama_listing, "models"))
        if "max_context_length" in (details := _find_entry(_list_entries(lm_studio_listing, "data"), "id", model)):
            weights = _select_fields(details, "publisher", "arch", "compatibility_type", "quantization")
            context_tokens = parse_count(details, "loaded_context_length") or None
            return ServerInfo(model=model, context_tokens=context_tokens, weights=weights, is_lm_studio=True)
        # Only vLLM's `root` is the path of the weights. Other servers repeat the name there.
        weights = _select_fields(entry, "root", "parent") if "max_model_len" in entry else {}
        return ServerInfo(model=model, context_tokens=parse_count(entry, "max_model_len") or None, weights=weights)

    async def _fetch_ollama(self, model: str, initial_entries: list[Json]) -> ServerInfo:
        entry = _find_entry(initial_entries, "name", model)
        # Only a loaded model has a context length, and a request without a prompt loads it.
        load_request = dumps({"model": model, "stream": False}).encode()
        if not parse_count(entry, "context_length") and isinstance(
            await self._fetch_json("/api/generate", load_request, LOAD_TIMEOUT_SECONDS), dict
        ):
            loaded = _list_entries(await self._fetch_json("/api/ps"), "models")
            # Ollama lists models that share weights under the first one's name, in an entry that loading updates.
            updated = [candidate for candidate in loaded if candidate not in initial_entries] or loaded
            entry = updated[0] if len(updated) == 1 else _find_entry(loaded, "name", model)
        installed = _list_entries(await self._fetch_json("/api/tags"), "models")
        weights = _select_fields(_find_entry(installed, "name", model), "digest")
        context_tokens = parse_count(entry, "context_length") or None
        return ServerInfo(model=model, context_tokens=context_tokens, weights=weights, is_ollama=True)

    async def _fetch_json(self, path: str, body: bytes | None = None, timeout: float | None = None) -> Any:
        """Return None for an error status or invalid JSON, and the `RequestError` if there is no response."""
        try:
            status, _, text = await self._transport.exchange(
                self._access.url(path), body, timeout or PROBE_TIMEOUT_SECONDS
            )
            return json.loads(self._transport.redact_move(text)) if status == 200 else None
        except ValueError, RecursionError:
            return None
        except RequestError as error:
            return error


def _list_entries(listing: object, key: str) -> list[Json]:
    entries = listing.get(key) if isinstance(listing, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _find_entry(entries: list[Json], key: str, model: str) -> Json:
    names = (model.lower(), f"{model.lower()}:latest")
    return next((entry for entry in entries if str(entry.get(key)).lower() in names), {})


def _parse_llama_cpp(model: str, properties: Json, entry: Json) -> ServerInfo:
    capabilities = properties.get("chat_template_caps")
    metadata = _select_fields(entry.get("meta"), "n_params", "size", "n_vocab", "n_embd", "n_ctx_train")
    return ServerInfo(
        model=model,
        context_tokens=parse_count(properties["default_generation_settings"], "n_ctx") or None,
        weights=_select_fields(properties, "model_path") | metadata,
        drops_tools=isinstance(capabilities, dict) and capabilities.get("supports_tools") is False,
    )


def _select_fields(entry: object, *names: str) -> dict[str, str | int]:
    if not isinstance(entry, dict):
        return {}
    return {name: entry[name] for name in names if isinstance(entry.get(name), str | int)}
