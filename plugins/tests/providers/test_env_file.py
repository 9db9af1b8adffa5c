"""Realistic variants of the .env file. A key is sent only to the URL that it was configured for."""

import os
from pathlib import Path

import pytest

from panelbench import SetupError
from panelbench.providers.vendors.openai import OpenAI


@pytest.fixture(autouse=True)
def default_server(serve, monkeypatch):
    """Replaces OpenAI's URL, to detect a request that is sent there by mistake."""
    server = serve()
    monkeypatch.setattr(OpenAI, "default_url", server.url.replace("127.0.0.1", "localhost"))
    return server


def get_received_key(server):
    (request,) = server.requests
    return request.headers.get("authorization", "").removeprefix("Bearer ") or None


@pytest.mark.parametrize(
    "text",
    [
        "OPENAI_API_KEY=saved\nOPENAI_BASE_URL={}",
        "OPENAI_API_KEY=saved\nOPENAI_API_BASE={}",
        "\ufeffOPENAI_API_KEY=saved\r\n\r\nOPENAI_BASE_URL={}\r\n",
        "OPENAI_API_KEY=saved\rOPENAI_BASE_URL={}\r",
        "# keys\nexport OPENAI_API_KEY='saved' \nOPENAI_BASE_URL = \"{}\"  # was OPENAI_BASE_URL=x\n",
        "openai_api_key=saved\nopenai_base_url={}\n",
        "# OPENAI_BASE_URL: no\n#OPENAI_API_KEY=old\nnot ours\nOPENAI_API_KEY=saved\nOPENAI_BASE_URL={}\n",
        "AZURE_OPENAI_API_KEY=other\nMINE=saved\nOPENAI_API_KEY=${{MINE}}\nOPENAI_BASE_URL={}\nOPENAI_API_BASE=\n",
    ],
)
def test_a_base_url_in_the_env_file_gets_the_key_from_that_file(serve, play, monkeypatch, text):
    server = serve()
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-itself")
    Path(".env").write_bytes(text.format(server.url).encode())
    play()
    assert get_received_key(server) == "saved"
    assert "OPENAI_BASE_URL" not in os.environ


@pytest.mark.parametrize(
    ("text", "line_number"),
    [
        ("\nOPENAI_BASE_URL: {}", 2),
        ("\nOPENAI_BASE_URL:{}", 2),
        ("\n\n\nset OPENAI_BASE_URL={}", 4),
        ('\nOPENAI_BASE_URL="{}', 2),
        ("\nOPENAI_BASE_URL=${{UNSET}}", 2),
        ('\n"OPENAI_BASE_URL={}"', 2),
        ("\n'OPENAI_API_BASE={}'", 2),
        ("\n“OPENAI_BASE_URL={}”", 2),
        ("\n\u200bOPENAI_BASE_URL={}", 2),
        ("\n$env:OPENAI_BASE_URL={}", 2),
        ("OPENAI_BASE_URL={}", 1),
        ("_OPENAI_BASE_URL={}", 1),
        (" OPENAI_API_BASE={}", 1),
        ("\nMODEL=gptOPENAI_BASE_URL={}", 2),
        ("\nMODEL=gpt;OPENAI_BASE_URL={}", 2),
        ("\n# my gatewayOPENAI_BASE_URL={}", 2),
        ("\nOPENAI-BASE-URL={}", 2),
        ("\nbase url: {}", 2),
        ("\nOPENAI_BASE_URL=\n{}", 3),
        ('\n"OPENAI_API_URL={}"', 2),
        ('\nNOTE="open\nOPENAI_BASE_URL={}"', 3),
    ],
)
def test_an_address_that_cannot_be_read_is_an_error_that_names_its_line(serve, play, default_server, text, line_number):
    Path(".env").write_text("OPENAI_API_KEY=gateways-key" + text.format(serve().url), encoding="utf-8")
    with pytest.raises(SetupError, match=rf"line {line_number} of .*\.env gives OPENAI_\w+ no value") as error_info:
        play()
    assert "gateways-key" not in str(error_info.value)
    assert not default_server.requests


@pytest.mark.parametrize(
    "name", ["OPENAI_API_BASE_URL", "OPENAI_API_URL", "OPEN_AI_BASEURL", "OPENAI_HOST", "OPENAI_BASE_PATH", "BASE_URL"]
)
def test_a_url_in_another_tools_variable_is_an_error_until_the_base_url_is_set(serve, play, default_server, name):
    Path(".env").write_text(f"OPENAI_API_KEY=saved\n{name}={serve().url}\n")
    with pytest.raises(SetupError, match=f"{name}, .* Set OPENAI_BASE_URL"):
        play()
    assert not default_server.requests
    Path(".env").write_text(f"{Path('.env').read_text()}OPENAI_BASE_URL={default_server.url}")
    play()
    assert get_received_key(default_server) == "saved"


@pytest.mark.parametrize("key_line", ["OPENAI_API_KEY=", 'OPENAI_API_KEY=""', "# OPENAI_API_KEY=old", ""])
def test_the_shells_key_never_goes_to_the_files_address(serve, play, monkeypatch, key_line):
    server = serve()
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-itself")
    Path(".env").write_text(f"OPENAI_BASE_URL={server.url}\n{key_line}\n")
    play()
    assert get_received_key(server) is None


def test_the_files_key_never_goes_to_another_address(serve, play):
    gateway, other_server = serve(), serve()
    Path(".env").write_text(f"OPENAI_BASE_URL={gateway.url}\nOPENAI_API_KEY=saved\n")
    play(other_server)
    play(gateway, out="gateway")
    assert (get_received_key(other_server), get_received_key(gateway)) == (None, "saved")


@pytest.mark.parametrize(("exported_key", "expected_key"), [("exported", "exported"), ("", "saved")])
def test_without_an_address_the_environment_comes_first(play, default_server, monkeypatch, exported_key, expected_key):
    Path(".env").write_text("OPENAI_API_KEY=saved\nOPENAI_BASE_URL=\nDATABASE_URL=postgres://db.test\nHOST=0.0.0.0")
    monkeypatch.setenv("BASE_URL", "http://site.test")
    monkeypatch.setenv("OPENAI_SITE_URL", "http://site.test")
    monkeypatch.setenv("OPENAI_API_KEY", exported_key)
    play()
    assert get_received_key(default_server) == expected_key
    assert default_server.requests[0].body["max_completion_tokens"] == 100


def test_a_non_utf8_env_file_is_refused(play):
    Path(".env").write_text("OPENAI_API_KEY=saved", encoding="utf-16")
    with pytest.raises(SetupError, match=r"\.env is not UTF-8"):
        play()
