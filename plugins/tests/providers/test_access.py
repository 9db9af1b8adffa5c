"""Keys, headers, addresses, proxies and certificates."""

import json
import os
import re
import ssl
import subprocess
import sys
import zlib
from base64 import b64decode, b64encode
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest

import panelbench
from panelbench import Reply, SetupError
from panelbench_core import circuit_breaker
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response, start_scripted_provider
from tools.wire_formats import build_response_body

KEY = "sk-0123456789/abcdefghij"
ANTHROPIC_RESPONSE = {"content": [{"type": "text", "text": "hello"}], "stop_reason": "end_turn"}


def get_received_keys(server):
    return {
        value
        for request in server.requests
        for name, value in request.headers.items()
        if name in ("authorization", "x-api-key")
    }


def test_each_key_goes_to_its_own_provider(serve, play, monkeypatch):
    learner_server, partner_server = serve(), serve(lambda request: ANTHROPIC_RESPONSE)
    for name in ("OPENAI", "ANTHROPIC", "OPENROUTER", "PARTNER"):
        monkeypatch.setenv(f"{name}_API_KEY", f" {name}-key\n")
    monkeypatch.setenv("OPENAI_BASE_URL", learner_server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", partner_server.root_url)
    assert play(partner="anthropic/claude").report()["complete"]
    assert (get_received_keys(learner_server), get_received_keys(partner_server)) == (
        {"Bearer OPENAI-key"},
        {"ANTHROPIC-key"},
    )


@pytest.mark.parametrize(("partner_key", "expected_keys"), [("", set()), ("own", {"Bearer own"})])
def test_the_partners_server_gets_only_the_partners_key(serve, play, monkeypatch, partner_key, expected_keys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("PARTNER_API_KEY", partner_key)
    partner_server = serve()
    play(serve(), partner="openai/other", partner_base_url=partner_server.url)
    assert len(partner_server.requests) == 1
    assert get_received_keys(partner_server) == expected_keys


@pytest.mark.parametrize(
    ("prefix", "key_header", "key_variable", "token_variable"),
    [
        ("anthropic", "x-api-key", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("azure", "api-key", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    ],
)
def test_a_token_is_sent_as_a_bearer_unless_a_key_is_set(
    serve, play, list_replies, point_providers_at, monkeypatch, prefix, key_header, key_variable, token_variable
):
    server = point_providers_at(serve(lambda request: build_response_body(request.path, Reply(KEY))))
    Path(".env").write_text(f"{token_variable}={KEY}")
    (reply,) = list_replies(play(policy=f"{prefix}/model"))
    assert reply.content == "[redacted]"
    monkeypatch.setenv(key_variable, "key")
    play(policy=f"{prefix}/model", out="key")
    credentials = [
        (request.headers.get("authorization"), request.headers.get(key_header)) for request in server.requests
    ]
    assert credentials == [(f"Bearer {KEY}", None), (None, "key")]


def test_the_shells_token_is_not_sent_to_the_env_files_address(serve, play, monkeypatch):
    server = serve(lambda request: ANTHROPIC_RESPONSE)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    Path(".env").write_text(f"ANTHROPIC_BASE_URL={server.root_url}")
    assert play(policy="anthropic/claude").report()["complete"]
    assert not get_received_keys(server)


def test_the_organization_and_project_accompany_only_openais_key(serve, play, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    Path(".env").write_text("OPENAI_PROJECT_ID=proj-1")
    servers = serve(), serve()
    play(servers[0], partner="openai/other", partner_base_url=servers[1].url)
    header_names = ("openai-organization", "openai-project")
    headers = [[server.requests[0].headers.get(name) for name in header_names] for server in servers]
    assert headers == [["org-1", "proj-1"], [None, None]]
    monkeypatch.setenv("OPENAI_ORG_ID", "line\nbreak")
    with pytest.raises(SetupError, match="OPENAI_ORG_ID must be printable"):
        play(servers[0], out="invalid")


def test_a_key_that_a_server_repeats_is_written_nowhere(serve, cli):
    responses_with_key = [
        build_completion(f"your key is {KEY}"),
        build_error_response(503, f"bad {KEY}"),
        ScriptedResponse(b'{"error": "%s"}' % KEY.replace("/", "\\/").encode(), 400),
        build_error_response(401, "x" * 380 + KEY),
    ]
    server = serve(lambda request: responses_with_key[min(request.index, 3)])
    seat_arguments = ("--policy", "openai/model", "--partner", "self", "--base-url", server.url, "--concurrency", 1)
    process = cli(
        "-vv",
        "run",
        "practice/dealnodeal",
        *seat_arguments,
        "--out",
        "run",
        status=2,
        env=os.environ | {"OPENAI_API_KEY": KEY},
    )
    run = panelbench.load("run")
    output = [process.stdout, process.stderr, repr(run.games()), repr(list(run.replays()))]
    output += [path.read_text("latin-1") for path in Path("run").iterdir()]
    assert "bad [redacted]" in process.stderr
    assert "your key is [redacted]" in "".join(output)
    assert KEY[:8] not in "".join(output)


def test_another_providers_key_in_a_reply_is_redacted(serve, play, list_replies):
    Path(".env").write_text(f"ANTHROPIC_API_KEY={KEY}")
    (reply,) = list_replies(play(serve(lambda request: f"I saw {KEY}")))
    assert reply.content == "I saw [redacted]"
    assert KEY not in reply.raw


def test_a_password_in_the_address_is_used_and_not_shown(serve, play):
    server = serve(lambda request: build_error_response(401, "no hunter2"))
    with pytest.raises(SetupError) as error_info:
        play(base_url=server.url.replace("//", "//me:hunter2@") + "?key=hunter2")
    assert "hunter2" not in str(error_info.value)
    assert get_received_keys(server) == {"Basic bWU6aHVudGVyMg=="}


@pytest.mark.parametrize("url_suffix", ["/", "/chat/completions", " ", "/?api-version=1"])
def test_a_base_url_may_have_a_trailing_path_query_or_space(serve, play, url_suffix):
    server = serve()
    play(base_url=server.url + url_suffix)
    assert server.requests[0].path == "/v1/chat/completions" + "?api-version=1" * ("?" in url_suffix)


def test_a_key_in_a_policys_exception_is_written_nowhere(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-real-secret")
    Path("leaky.py").write_text("import os\ndef play(request): raise ValueError(os.environ['OPENAI_API_KEY'])")
    seat_arguments = ("--policy", "python:leaky:play", "--partner", "self")
    process = cli("-vv", "run", "practice/barterbench", *seat_arguments, "--out", "run", status=1, traceback=True)
    output = process.stdout + process.stderr + repr(list(panelbench.load("run").replays()))
    assert "ValueError: [redacted]" in process.stderr
    assert "sk-a-real-secret" not in output


def test_a_base_url_that_no_seat_would_use_is_refused(serve, play):
    with pytest.raises(SetupError, match="set OPENROUTER_BASE_URL"):
        play(serve(), policy=lambda request: "", partner="baseline")


def test_another_server_or_other_code_gets_another_directory(serve, play, monkeypatch):
    server = serve()
    play_same_version = partial(play, out=None, policy_version="1")
    assert play_same_version(server).folder == play_same_version(server).folder != play_same_version(serve()).folder
    directories = set()
    for text in ("one", "other"):
        Path("edited.py").write_text(f"def play(request): return {text!r}")
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        directories.add(play(policy="python:edited:play", out=None).folder)
    assert len(directories) == 2


def test_a_timeout_override_for_one_seat_keeps_the_self_play_run_directory(serve, play):
    play_same_version = partial(play, serve(), partner="self", out=None, policy_version="1")
    assert play_same_version().folder == play_same_version(overrides={"partner.request_seconds": 99}).folder


def test_a_token_budget_stops_the_run_if_token_counts_are_zero(serve, play):
    server = serve(lambda request: build_completion(usage={"prompt_tokens": 0, "total_tokens": 9}))
    with pytest.raises(panelbench.RunStopped, match="reports no token counts"):
        play(server, turns=2, token_budget=100)


@pytest.mark.parametrize("key", ["two words", "line\nbreak", "“quoted”"])
def test_a_key_that_is_an_invalid_header_value_is_refused_without_being_shown(serve, play, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(SetupError, match="OPENAI_API_KEY holds") as error_info:
        play(serve())
    assert key not in str(error_info.value)


def test_a_proxy_is_used_and_netrc_is_not(serve, play, monkeypatch):
    proxy = serve()
    Path("netrc").write_text("default login me password other")
    monkeypatch.setenv("NETRC", "netrc")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("http_proxy", proxy.root_url)
    monkeypatch.delenv("no_proxy")
    assert play(base_url="http://model.test/v1").report()["complete"]
    assert proxy.requests[0].path == "http://model.test/v1/chat/completions"
    assert get_received_keys(proxy) == {f"Bearer {KEY}"}


def test_two_names_for_one_model_stop_the_run(serve, play):
    server = serve(lambda request: build_completion() | {"model": "only.gguf"})
    with pytest.raises(SetupError, match=r"both answered by the model 'only\.gguf'"):
        play(server, partner="openai/other")
    assert panelbench.load("run").report()["scored"] == 0
    assert play(server, partner="self", out="self").report()["complete"]


def test_another_model_on_resume_stops_the_run(serve, play):
    server = serve(
        lambda request: (
            build_error_response(402)
            if request.index == 1
            else build_completion() | {"model": f"model-{request.index}"}
        )
    )
    with pytest.raises(panelbench.RunStopped):
        play(server, turns=2)
    with pytest.raises(SetupError, match="'model-0' earlier in this run, and now by 'model-2'"):
        play(server, turns=2)
    usage = panelbench.load("run").report()["usage"]["learner"]
    assert (usage["calls"], usage["output_tokens"]) == (1, 10)


def test_a_discarded_reply_is_counted_once_while_other_calls_wait_to_retry(serve, play, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "INITIAL_BACKOFF_SECONDS", 60)

    def script(request):
        if "game 0" not in request.text:
            return build_error_response(500)
        return ScriptedResponse(build_completion() | {"model": f"model-{request.index}"}, delay_seconds=0.1)

    with pytest.raises(SetupError, match="earlier in this run, and now by"):
        play(serve(script), games=4, turns=2, concurrency=4)
    assert panelbench.load("run").report()["usage"]["learner"]["output_tokens"] == 10


@pytest.mark.parametrize("key", ["anything", "not-needed", "EMPTY", "sk-no-key-required", "token-abc123", "lm-studio"])
def test_a_placeholder_key_is_not_redacted_from_replies(serve, play, list_replies, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    text = f"That is {key} here, in Deal or No Deal."
    run = play(serve(lambda request: text), headers={"X-Title": "Deal or No Deal"})
    assert list_replies(run)[0].content == text


SECRET = "Zq7+x/9Kd=Wm4&Tt8"
SECRET_ENCODINGS = [
    SECRET,
    quote(SECRET, safe=""),
    quote(quote(SECRET, safe=""), safe=""),
    quote(SECRET, safe="").replace("%2B", "%2b"),
    SECRET.replace("+", " "),
    SECRET.replace("&", "&amp;").replace("/", "&#x2F;"),
    SECRET.replace("/", "\\/").replace("+", "\\u002B"),
    "".join(f"%{ord(character):x}" for character in SECRET),
    "".join(f"&#{ord(character)};" for character in SECRET),
    SECRET.encode().hex(),
    *(b64encode(f"{'x' * offset}{SECRET}".encode()).decode() for offset in range(3)),
]


def read_all_files(directory):
    """Return all file contents, with site data unpacked: base64 hides secrets, and may match short ones by chance."""
    text = "".join(path.read_text("latin-1") for path in Path(directory).rglob("*") if path.is_file())
    return re.sub(r"deliver\('([\w+/=]+)'\)", lambda packed: zlib.decompress(b64decode(packed[1])).decode(), text)


@pytest.mark.usefixtures("short_backoff")
@pytest.mark.parametrize("location", ["query", "password", "header", "key"])
def test_a_secret_is_nowhere_in_any_encoding(serve, play, monkeypatch, location):
    echo = " | ".join(SECRET_ENCODINGS)
    escaped = "".join(f"\\u{ord(character):04x}" for character in SECRET)
    responses = [
        ScriptedResponse(b"HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n", 0),
        build_completion(echo) | {"debug": echo},
        build_error_response(503, echo),
        build_error_response(400, failed_generation=echo),
        ScriptedResponse(json.dumps(build_completion("SECRET")).replace("SECRET", escaped).encode()),
    ]
    server = serve(lambda request: responses[int(request.text.split()[1])])
    url_encoded_secret = quote(SECRET, safe="")
    monkeypatch.setenv("OPENAI_API_KEY", SECRET * (location == "key"))
    options = {
        "query": {"base_url": f"{server.url}?api-key={url_encoded_secret}"},
        "password": {"base_url": server.url.replace("//", f"//me:{url_encoded_secret}@")},
        "header": {"headers": {"X-Gateway": f"Bearer {SECRET}"}},
        "key": {},
    }
    run = play(server, games=len(responses), **options[location])
    panelbench.view(run.folder, out="site")
    output = repr([run.games(), list(run.calls()), run.report()])
    output += read_all_files(".")
    assert "malformed response" in output
    assert "[redacted]" in read_all_files("site")
    assert [
        part
        for part in ("9Kd", "%39%4b%64", "u0039", *(encoded_secret[6:16] for encoded_secret in SECRET_ENCODINGS[-5:]))
        if part in output
    ] == []


def test_each_seats_headers_go_only_to_its_own_server(serve, play):
    learner_server, partner_server = serve(), serve()
    headers = {"headers": {"X-One": "1", "AUTHORIZATION": "Token mine"}, "partner_headers": {"X-Two": "2"}}
    play(learner_server, partner="self", partner_base_url=partner_server.url, **headers)
    header_names = ("x-one", "authorization", "x-two")
    assert [learner_server.requests[0].headers.get(name) for name in header_names] == ["1", "Token mine", None]
    assert [partner_server.requests[0].headers.get(name) for name in header_names] == [None, None, "2"]


@pytest.mark.parametrize(("variable", "expected_keys"), [(None, set()), ("MINE", {"Bearer mine"})])
def test_a_policys_own_server_gets_only_the_key_that_it_names(serve, play, monkeypatch, variable, expected_keys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MINE", "mine")
    server = serve()
    play(policy=[{"policy": "openai/model", "base_url": server.url, "key_variable": variable}])
    assert len(server.requests) == 1
    assert get_received_keys(server) == expected_keys


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_loopback_is_reached_without_the_proxy(serve, play, monkeypatch, host, variable):
    server, proxy = serve(), serve()
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("http_proxy")
    monkeypatch.setenv(variable, proxy.root_url)
    play(base_url=server.url.replace("127.0.0.1", host))
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


@pytest.mark.usefixtures("short_backoff")
@pytest.mark.parametrize(
    "proxy_response", [build_error_response(403), build_error_response(407), build_error_response(502), None]
)
def test_an_error_through_a_proxy_names_the_proxy_variable(serve, play, monkeypatch, dead_url, proxy_response):
    monkeypatch.setenv("http_proxy", serve(lambda request: proxy_response).root_url if proxy_response else dead_url)
    with pytest.raises(panelbench.PanelbenchError, match="through the proxy in HTTP_PROXY"):
        play(base_url="http://model.test/v1", games=40)


def test_a_private_certificate_authority_is_named_and_the_advice_works(play, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    subprocess.run(
        f"{command} -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(), check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with start_scripted_provider(lambda request: "hello", tls=tls) as server:
        with pytest.raises(SetupError, match="SSL_CERT_FILE"):
            play(server)
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert play(server).report()["complete"]
