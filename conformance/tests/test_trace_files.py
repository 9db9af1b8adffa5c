import gzip
import json
from copy import deepcopy

import pytest

import panelbench
from conformance.tests import faulty_plugin
from panelbench import Catalog, SetupError
from panelbench_conformance.recorded_replies import hash_request
from panelbench_conformance.traces import files


def build_call(seat, prompt, reply_text):
    messages = [{"role": "user", "content": prompt}]
    return {
        "seat": seat,
        "model": "partner" if seat == "keeper" else "learner",
        "request": {"messages": messages, "temperature": None},
        "request_sha256": hash_request(messages),
        "reply": {"role": "assistant", "content": reply_text},
    }


def build_game(code):
    calls = [
        build_call("keeper", f"Your code is {code}", "é"),
        build_call("guesser", "0: é", "700"),
        build_call("guesser", "1: é", None),
    ]
    return {"calls": calls, "outcome": "scored", "primary": int(code == 700), "native": {"empty": 1}}


TRACE_RECORD = {
    "panel": "practice/sound",
    "seed": 0,
    "games": list(map(build_game, range(700, 704))),
    "native": {"won": 0.25},
}
TRACE_LINE = json.dumps(TRACE_RECORD, ensure_ascii=False)


@pytest.fixture
def check_trace(tmp_path):
    def run(content, *selectors, name="trace.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return panelbench.conformance(*selectors, traces=name, catalog=Catalog().register(faulty_plugin, "faulty"))

    return run


def build_edited_line(path, value):
    line = parent = deepcopy(TRACE_RECORD)
    *keys, last_key = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in keys:
        parent = parent[key]
    if value is ...:
        del parent[last_key]
    else:
        parent[last_key] = value
    return json.dumps(line)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (f"{TRACE_LINE}\n{TRACE_LINE}\n", "clean.jsonl"),
        (f"\ufeff{TRACE_LINE}\r\n\r\n  \r\n{TRACE_LINE}", "windows.txt"),
        (f"{TRACE_LINE}\r{TRACE_LINE}\r", "mac.jsonl"),
        (gzip.compress(f"\ufeff{TRACE_LINE}\n\n{TRACE_LINE}".encode()), "PACKED.JSONL.GZ"),
    ],
    ids=["clean", "windows", "mac", "gzipped"],
)
def test_a_file_reads_the_same_however_it_was_saved(check_trace, content, name):
    assert [(result.panel, result.passed) for result in check_trace(content, name=name).results] == [
        ("practice/sound", True)
    ] * 2


@pytest.mark.parametrize(
    ("path", "value", "expected_message"),
    [
        ("games.1.primary", 1e-8, "game 1: primary is 0, but in the trace it is 1e-08"),
        ("games.1.primary", 10**400, "game 1: primary is 0, but in the trace it is 1000"),
        ("games.1.primary", ..., "game 1: primary is 0, but in the trace it is None"),
        ("games.2.native.empty", 2, "game 2: native.empty is 1, but in the trace it is 2"),
        ("games.2.native.other", 2, "game 2: native.other is missing"),
        ("games.0.outcome", "native_error", "the outcome is scored, but in the trace it is native_error"),
        ("games.0.calls.0.model", "learner", "call 0 went to the partner"),
        ("games.0.calls.1.request.messages.0.content", "0: e", "call 1: messages[0].content is '0: é'"),
        ("games.0.calls.1.request.temperature", 1, "call 1: settings.temperature is None"),
        ("games.3.calls.2.request_sha256", "0" * 64, "game 3: the request of call 2 to guesser differs"),
        ("games.3.calls.2", ..., "game 3: the outcome is transport (the trace has no such request to guesser)"),
        ("games.3", ..., "the panel has 4 games, but the trace has 3"),
        ("native.won", 0.5, "native.won is 0.25, but in the trace it is 0.5"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_any_difference_from_the_trace_is_reported(check_trace, path, value, expected_message):
    (failure,) = check_trace(build_edited_line(path, value)).failures

    assert expected_message in failure.detail


def test_floats_may_differ_by_a_billionth(check_trace):
    assert check_trace(build_edited_line("games.1.primary", 1e-10)).passed


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "no game of a selected panel is in trace.jsonl"),
        (f"\n{TRACE_LINE[:-5]}", "line 2 is not one whole JSON value"),
        (f"[{TRACE_LINE}]", "line 1: it must be an object"),
        (build_edited_line("seed", "0"), "'0' is not of the type int @ $.seed"),
        (build_edited_line("games.0.outcome", "Scored"), "@ $.games[0].outcome"),
        (build_edited_line("games.1.calls.2.reply", ...), "required field missing @ $.games[1].calls[2].reply"),
        (build_edited_line("panel", "practice/suond"), "Did you mean practice/sound?"),
        (build_edited_line("panel", "Practice/Sound"), "is not a panel's exact id, such as practice/sound"),
        (build_edited_line("panel", "clembench/taboo/guesser/high_en-0"), "panelbench-clembench is not installed"),
        ("[" * 101 + "]" * 101, "nests deeper than 100 levels"),
        ("[" * 100_000, "nests deeper than 100 levels"),
        (TRACE_LINE.encode("utf-16"), "cannot be read as UTF-8"),
        (gzip.compress(TRACE_LINE.encode()), "gzipped only if its name ends in .gz"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_one_message_that_names_the_cause(check_trace, content, expected_message):
    with pytest.raises(SetupError) as raised:
        check_trace(content)

    assert expected_message in str(raised.value)


def test_an_overlong_line_is_refused(check_trace, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARACTERS", 1_000)

    with pytest.raises(SetupError, match="line 1 is longer than 1,000 characters"):
        check_trace(TRACE_LINE)


def test_selectors_filter_the_trace_lines(check_trace):
    two_lines = f"{TRACE_LINE}\n{build_edited_line('panel', 'practice/leak')}"

    assert not check_trace(two_lines).passed
    assert [result.panel for result in check_trace(two_lines, "practice/sound").results] == ["practice/sound"]
