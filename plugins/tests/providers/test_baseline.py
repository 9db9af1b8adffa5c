"""The baseline partner is the same model on every run, whoever hosts it."""

from functools import partial

import pytest

import panelbench
from panelbench import SetupError
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response

BASELINE_MODEL = "meta-llama/Llama-3.3-70B-Instruct"
QUANTIZED_NAMES = [
    "llama3.3:70b-instruct-q4_K_M",
    "/models/Meta-Llama-3.3-70B-Instruct-Q8_0-00001-of-00002.gguf",
    "RedHatAI/Llama-3.3-70B-Instruct-FP8-dynamic",
    f"/hub/models--meta-llama--Llama-3.3-70B-Instruct/snapshots/{'6f' * 20}",
]


def create_model_listing(*names):
    return {"/v1/models": ScriptedResponse({"data": [{"id": name} for name in names]})}


def test_openrouter_is_asked_for_unquantized_hosts_which_are_recorded(serve, play, point_providers_at):
    server = point_providers_at(
        serve(lambda request: build_completion() | {"provider": ["Lambda", "Nebius"][request.index // 2 % 2]})
    )
    run = play(policy="openrouter/vendor/model", partner="baseline", turns=3)
    learner_routing, partner_routing = (request.body["provider"] for request in server.requests[:2])
    assert learner_routing == {"require_parameters": True}
    assert partner_routing == {"require_parameters": True, "quantizations": ["bf16", "fp16", "fp32"]}
    assert run.report()["usage"]["partner"]["hosts"] == {"Lambda": 2, "Nebius": 1}
    assert "Nebius" in run.describe()


@pytest.mark.parametrize("partner", ["self", f"openrouter/{BASELINE_MODEL.lower()}"])
def test_the_baseline_is_unquantized_also_when_it_is_the_model_under_test(serve, play, point_providers_at, partner):
    server = point_providers_at(serve())
    play(policy=f"openrouter/{BASELINE_MODEL.lower()}", partner=partner)
    assert ["quantizations" in request.body["provider"] for request in server.requests] == [False, True]


def test_with_no_unquantized_host_the_advice_works(serve, play, point_providers_at):
    no_host_response = build_error_response(404, "No endpoints found for the request with quantization: bf16,fp16,fp32")
    point_providers_at(
        serve(lambda request: no_host_response if "quantizations" in request.body.get("provider", {}) else "hello")
    )
    with pytest.raises(SetupError, match=r"--partner-param provider\.quantizations=null"):
        play(partner="baseline")
    assert play(partner="baseline", partner_params={"provider.quantizations": None}).report()["complete"]
    baseline = {"policy": f"openrouter/{BASELINE_MODEL.lower()}"}
    cross_play = partial(play, partner="each", out="cross")
    with pytest.raises(SetupError, match=r"provider\.quantizations=null in that policy's own params"):
        cross_play(policies=["openrouter/other", baseline])
    runs = cross_play(policies=["openrouter/other", baseline | {"params": {"provider.quantizations": None}}], out="any")
    assert [run.report()["complete"] for run in runs] == [True, True]


@pytest.mark.parametrize(
    ("served_model", "listed_models"),
    [
        (BASELINE_MODEL, [BASELINE_MODEL]),
        (BASELINE_MODEL, ["meta-llama/Llama-3.3-70B", BASELINE_MODEL]),
        ("llama3.3:70b", ["qwen3:8b", "llama3.3:70b"]),
        *((name, [name]) for name in QUANTIZED_NAMES),
        ("meta-llama/llama-3.3-70b-instruct", []),
    ],
)
def test_a_self_hosted_baseline_gets_a_plain_request_for_its_served_model(serve, play, served_model, listed_models):
    def respond_like_vllm(request):
        if request.body["model"] != served_model:
            return build_error_response(404, "The model does not exist.")
        return (
            build_error_response(400)
            if request.body.keys() & {"provider", "plugins"}
            else build_completion() | {"model": served_model}
        )

    run = play(
        serve(), partner="baseline", partner_base_url=serve(respond_like_vllm, create_model_listing(*listed_models)).url
    )
    assert run.report()["complete"]
    assert run.report()["labels"] == {}


def test_another_model_is_not_the_baseline(serve, play, parse_advice):
    learner_server, baseline_server = (
        serve(),
        serve(lambda request: build_completion() | {"model": "smol.gguf"}, create_model_listing("smol.gguf")),
    )
    with pytest.raises(SetupError, match=r"answers with the model 'smol\.gguf'") as error_info:
        play(learner_server, partner="baseline", partner_base_url=baseline_server.url)
    assert panelbench.load("run").report()["usage"]["partner"]["output_tokens"] == 5
    assert play(learner_server, partner_base_url=baseline_server.url, **parse_advice(error_info)[0]).report()[
        "complete"
    ]


def test_another_model_is_not_the_baseline_in_self_play(serve, play, parse_advice):
    baseline_server = serve(lambda request: build_completion() | {"model": "smol.gguf"})
    with pytest.raises(SetupError, match=r"answers with the model 'smol\.gguf'") as error_info:
        play(
            policies=[{"policy": f"openrouter/{BASELINE_MODEL.lower()}", "base_url": baseline_server.url}],
            partner="self",
        )
    (run,) = play(
        policies=[{"base_url": baseline_server.url} | parse_advice(error_info)[0]], partner="self", out="other"
    )
    assert run.report()["complete"]


@pytest.mark.parametrize(
    "served_model",
    [
        "my-sft-llama-3.3-70b-step400",
        "llama-3.3-70b-step400",
        "DeepSeek-R1-Distill-Llama-3.3-70B",
        "Llama-3.3-70B-Instruct-abliterated-Q4_K_M.gguf",
        f"{BASELINE_MODEL}/checkpoint-400",
        "/runs/sft_step400/Llama-3.3-70B-Instruct",
    ],
)
@pytest.mark.parametrize("is_named_in_reply", [True, False])
def test_a_fine_tuned_model_is_not_the_baseline(serve, play, served_model, is_named_in_reply):
    response = build_completion() | ({"model": served_model} if is_named_in_reply else {})
    baseline_server = serve(lambda request: response, create_model_listing(served_model))
    with pytest.raises(SetupError, match="your server for it answers with the model"):
        play(serve(), partner="baseline", partner_base_url=baseline_server.url)
