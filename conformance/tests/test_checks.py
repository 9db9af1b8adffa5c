import hashlib

import pytest
from attrs import evolve

import panelbench
from conformance.tests import faulty_plugin
from conformance.tests.faulty_plugin import FAULTS, PANELS, SCORERS
from panelbench import Case, Catalog, SetupError, Source, hookimpl
from panelbench_conformance.checks import batches, suite, workers
from panelbench_conformance.report import CHECKS


@pytest.fixture(scope="module")
def catalog():
    return Catalog().register(faulty_plugin, "faulty")


@pytest.fixture(scope="module")
def report(catalog):
    return panelbench.conformance(catalog=catalog)


def get_failures(report, panel):
    return {result.check: result.detail for result in report.failures if result.panel == panel}


def check_unimportable_plugin(panel, scorers=SCORERS[:1]):
    hooks = {"panelbench_panels": lambda: [panel], "panelbench_scorers": lambda: scorers}
    plugin = type("Plugin", (), {name: staticmethod(hookimpl(hook)) for name, hook in hooks.items()})
    return get_failures(panelbench.conformance(catalog=Catalog().register(plugin(), "alone")), panel.id)


@pytest.mark.parametrize("panel", FAULTS)
def test_a_fault_is_caught_by_its_checks_and_by_no_other(report, panel):
    checks, expected_message = FAULTS[panel]

    failures = get_failures(report, panel)

    assert set(failures) == set(checks), failures
    assert not checks or expected_message in failures[checks[0]]


def test_every_check_has_an_injected_bug_and_is_reported_for_every_panel(report):
    assert {checks[0] for checks, _ in FAULTS.values() if checks} == set(CHECKS)
    assert [(result.panel, result.check) for result in report.results] == [
        (panel, check) for panel in FAULTS for check in CHECKS
    ]
    assert not report.passed
    assert len({result.panel for result in report.failures}) >= 30


def test_worker_processes_find_the_same_faults(catalog, report, monkeypatch):
    local_batches, check_batch = [], suite.check_batch
    monkeypatch.setattr(suite, "MAX_SINGLE_PROCESS_CALLS", 0)
    monkeypatch.setattr(suite, "check_batch", lambda subject: local_batches.append(subject) or check_batch(subject))
    monkeypatch.setattr(workers.BatchQueue, "claim_batches", lambda self: [])

    worker_report = panelbench.conformance(catalog=catalog)

    assert [(result.panel, result.check) for result in worker_report.failures] == [
        (failure.panel, failure.check) for failure in report.failures
    ]
    assert not local_batches


@pytest.mark.parametrize("faulty_index", [None, 0, 5, 11])
def test_every_batch_of_a_family_is_checked_even_if_no_worker_can_load_it(monkeypatch, faulty_index):
    monkeypatch.setattr(suite, "MAX_SINGLE_PROCESS_CALLS", 0)
    monkeypatch.setattr(batches, "MAX_BATCH_CALLS", 40)
    installed_catalog = Catalog.installed()
    family = installed_catalog.panels["train/dealnodeal"]
    name, control = next(iter(family.game.controls.items()))
    faulty_case_id = None if faulty_index is None else family.case(0, faulty_index).id

    def get_expected_metrics(case, seed):
        return {"absent": 1} if case.id == faulty_case_id else control.expected(case, seed)

    family = evolve(
        family, size=12, game=evolve(family.game, controls={name: evolve(control, expected=get_expected_metrics)})
    )

    failures = check_unimportable_plugin(family, [installed_catalog.scorer(family)])

    assert len(list(batches.split_into_batches(family, family.load(None)))) >= 3
    assert set(failures) == ({"process", "controls"} if faulty_case_id else {"process"})


def test_thorough_mode_checks_the_calls_outside_the_sample(catalog, report):
    panel = "practice/falls-back-once"

    thorough_report = panelbench.conformance(panel, thorough=True, catalog=catalog)

    assert list(get_failures(thorough_report, panel)) == ["failures"]
    resume_details = [
        result.detail
        for checked_report in (report, thorough_report)
        for result in checked_report.results
        if (result.panel, result.check) == (panel, "resume")
    ]
    assert resume_details == ["calls resumed at: 3", "calls resumed at: 12"]


@pytest.mark.parametrize(
    ("change", "check", "expected_message"),
    [
        ({"size": 5}, "coverage", "declares 5 games and loaded 4"),
        ({"load": lambda read: 1 / 0}, "coverage", "ZeroDivisionError"),
        ({"load": lambda read: [Case("a", "a", {"pile": {1}})] * 4}, "coverage", "cases whose data is JSON"),
        ({"load": lambda read: [{}] * 4}, "coverage", "cases whose data is JSON"),
        ({"parameters": {"most": float("inf")}}, "coverage", "needs parameters that are JSON"),
        ({"game": evolve(PANELS[0].game, reference=None)}, "declarations", "no reference"),
    ],
)
def test_checks_that_cannot_run_do_not_pass(change, check, expected_message):
    failures = check_unimportable_plugin(evolve(PANELS[0], **change))

    assert expected_message in failures[check]
    assert set(failures) >= set(CHECKS) - {"declarations"}


def test_a_plugin_that_another_process_cannot_import_fails_only_that_check():
    assert list(check_unimportable_plugin(PANELS[0])) == ["process"]


def test_unofficial_panel_cannot_use_an_official_prefix():
    assert (
        "official name prefix"
        in check_unimportable_plugin(evolve(PANELS[0], id="dealnodeal/role2/000"))["declarations"]
    )


def test_a_source_needs_its_hash_licence_and_url(tmp_path, monkeypatch):
    monkeypatch.setenv("PANELBENCH_MIRROR", str(tmp_path))
    (tmp_path / "data").write_bytes(b"")
    notice = Source(path="notice", sha256="ABC", licence="MIT", credit="us", url="file:///notice")
    incomplete_source = Source(
        path="data", sha256=hashlib.sha256().hexdigest(), licence="", credit="us", beside=(notice,)
    )

    assert check_unimportable_plugin(evolve(PANELS[0], sources=(incomplete_source,)))["declarations"].split("; ") == [
        "a practice panel must need no sources",
        "the source data lacks a licence or a credit",
        "the source data has neither a url nor a derive function",
        "the source notice has no SHA-256 in lower-case hex",
    ]


def test_missing_data_is_a_setup_error_and_not_a_check_failure():
    missing_source = Source(path="absent.txt", sha256="0" * 64, licence="MIT", credit="us")

    with pytest.raises(SetupError, match=r"absent\.txt is missing from the mirror"):
        check_unimportable_plugin(evolve(PANELS[0], sources=(missing_source,)))
