"""Oversized and deeply nested option values are rejected with the limit, in every interface."""

from functools import reduce
from pathlib import Path

import pytest
from click.testing import CliRunner

import panelbench
from panelbench import Price, SetupError
from panelbench.cli import main
from panelbench.cli.run import command as run_command

SELECTOR = "practice/dealnodeal/role0/000"
DIGIT_LIMIT_MESSAGE, NESTING_LIMIT_MESSAGE = "limit of 40 digits", "limit of 64 levels"
INTEGER_OPTIONS = [option.name for option in run_command.params if option.type.name == "integer"]
parametrize_digit_count = pytest.mark.parametrize("digit_count", [41, 400, 5000])


def assert_cli_rejects(message, *arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(result.stderr) < 300
    assert not Path("runs").exists()


def assert_run_rejects(message, *arguments):
    assert_cli_rejects(message, "run", SELECTOR, "--policy", "reference", *arguments)


def assert_study_rejects(message, line):
    Path("study.toml").write_text(f'selectors = "{SELECTOR}"\n{line}\n')
    assert_cli_rejects(message, "run", "study.toml", "--policy", "reference")


@parametrize_digit_count
def test_every_integer_option_rejects_an_oversized_number(digit_count):
    assert {"sample", "seed", "token_budget"} < set(INTEGER_OPTIONS)
    for name in INTEGER_OPTIONS:
        assert_run_rejects(DIGIT_LIMIT_MESSAGE, f"--{name.replace('_', '-')}", "9" * digit_count)
    for name in (*INTEGER_OPTIONS, "cost_budget", "price", "margin", "detect"):
        assert_study_rejects(DIGIT_LIMIT_MESSAGE, f"{name} = {'9' * digit_count}")
        for sign in (1, -1):
            with pytest.raises(SetupError, match=DIGIT_LIMIT_MESSAGE):
                panelbench.run(SELECTOR, policy="reference", **{name: sign * 10**digit_count})


@parametrize_digit_count
@pytest.mark.parametrize(
    "template",
    [
        "--param=seed={}",
        "--partner-param=stop=[{}]",
        "--override=max_tokens={}",
        "--override=request_seconds={}",
        "--price={},1",
    ],
)
def test_an_oversized_number_inside_a_value_is_rejected(template, digit_count):
    assert_run_rejects(DIGIT_LIMIT_MESSAGE, template.format("9" * digit_count))


@parametrize_digit_count
def test_api_functions_other_than_run_reject_an_oversized_number(digit_count):
    number = 10**digit_count
    assert_cli_rejects(DIGIT_LIMIT_MESSAGE, "conformance", SELECTOR, "--seed", "9" * digit_count)
    for call in (
        lambda: panelbench.conformance(SELECTOR, seed=number),
        lambda: panelbench.conformance("train/dealnodeal", games=number),
        lambda: panelbench.compare("a", "b", fail_if_lower=True, margin=number),
        lambda: panelbench.compare("a", "b", detect=number),
        lambda: panelbench.estimate(SELECTOR, policy="reference", price=Price(number, 1)),
        lambda: panelbench.env("train/dealnodeal").reset(seed=number),
    ):
        with pytest.raises(SetupError, match=DIGIT_LIMIT_MESSAGE):
            call()


@pytest.mark.parametrize("depth", [65, 3000, 200_000])
def test_a_deeply_nested_value_is_rejected(depth):
    nested_list = "[" * depth + "1" + "]" * depth
    for value in (f"a={nested_list}", "a=" + '{"a":' * depth + "1" + "}" * depth, "a." * depth + "a=1"):
        assert_run_rejects(NESTING_LIMIT_MESSAGE, "--param", value)
    for line in (f"params.a = {nested_list}", f"seed = {nested_list}", "params" + ".a" * min(depth, 3000) + " = 1"):
        assert_study_rejects(NESTING_LIMIT_MESSAGE, line)
    value = reduce(lambda inner, _: {"a": inner}, range(depth), 1)
    for name in ("params", "partner_params", "overrides", "headers", "seats", "partner", "sample", "profile"):
        with pytest.raises(SetupError, match=NESTING_LIMIT_MESSAGE):
            panelbench.run(SELECTOR, policy="reference", **{name: value})


def test_a_cyclic_value_is_rejected():
    params = {}
    params["a"] = params["b"] = params
    with pytest.raises(SetupError, match=NESTING_LIMIT_MESSAGE):
        panelbench.run(SELECTOR, policy="reference", params=params)


def test_values_at_the_limits_are_accepted(provider):
    number = 10**40 - 1
    run = panelbench.run(
        SELECTOR,
        policy="openai/a",
        partner="reference",
        base_url=provider().url,
        seed=-number,
        sample=number,
        limit=number,
        token_budget=number,
        overrides={"request_seconds": 1e39},
        params=reduce(lambda inner, _: {"a": inner}, range(64), number),
    )
    assert run.report()["complete"]
    assert panelbench.verify(run.folder).passed
