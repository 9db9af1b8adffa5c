"""Identifies the baseline model on the user's own server, which may name it differently."""

import re
from collections.abc import Sequence
from functools import lru_cache

from panelbench.advice import attach_remedies
from panelbench.providers.diagnostics.remedies import OptionSelector
from panelbench_core.errors import Remedy, ReplyDropped
from panelbench_core.spec.policy import SeatOptions
from panelbench_core.spec.seat import Reply

# Suffixes that denote only a format or quantization, matched without punctuation. Any other may denote other weights.
_PACKAGING_SUFFIX = (
    r"(?>instruct|latest|turbo|versatile|hf|gguf|mlx|awq|gptq|bnb|dynamic|ud|\d{5}of\d{5}|snapshots[0-9a-f]{40}"
    r"|(nv|mx)?fp(4|8|16|32)|b?f(16|32)|int[48]|[48]bit|w[48]a(8|16)|i?q\d[01k]?(xxs|xs|xl|nl|[sml](?![an]|lx|tep|ft|ora))?)*"
)
_TRAINING_DIRECTORY = re.compile(r"\b(sft|dpo|rl|grpo|ppo|lora|fine\W?tun\w+|(step|epoch|checkpoint)\W?\d+)\b")


def select_served_model(baseline: str, served_models: Sequence[str]) -> str:
    """Return the model to request. A server's only model is always requested, and its reply is checked."""
    if baseline in served_models:
        return baseline
    matches = [name for name in served_models if _is_same_model(baseline, name)]
    candidates = matches or (served_models if len(served_models) == 1 else [])
    return max(candidates, key=lambda name: "instruct" in name.lower(), default=baseline)


def check_is_baseline(baseline: str, requested_model: str, reply: Reply, options: SeatOptions) -> None:
    served_model = reply.model or requested_model
    if not _is_same_model(baseline, served_model):
        problem = f"the baseline is {baseline}, and your server for it answers with the model {served_model!r}"
        policy = OptionSelector(options).select_policy(f"openai/{served_model}")
        raise attach_remedies(ReplyDropped(problem, reply.usage), Remedy("play that model, in a custom league", policy))


@lru_cache
def _is_same_model(baseline: str, served_model: str) -> bool:
    """Return whether `served_model` names `baseline`, as llama3.3:70b and Llama-3.3-70B-Instruct-Q8_0.gguf do."""
    *_, publisher, name = ["", *baseline.lower().split("/")]
    prefix = "|".join(["models", *re.findall("[a-z0-9]+", publisher)])
    pattern = f"({prefix}){{0,4}}{_strip_punctuation(name).removesuffix('instruct')}{_PACKAGING_SUFFIX}"
    components = re.split(r"[/\\]", served_model.lower())
    for index, component in enumerate(components):
        # The match extends to the end of the path, since a model's directory may hold checkpoints derived from it.
        if re.fullmatch(pattern, _strip_punctuation("".join(components[index:]))):
            return True
        if _TRAINING_DIRECTORY.search(component.replace("_", "-")):
            return False
    return False


def _strip_punctuation(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name)
