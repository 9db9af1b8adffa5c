import hashlib
import json
from collections import Counter

import jsonschema
import pytest
from click.testing import CliRunner

from panelbench_registry import freeze
from panelbench_registry.fleet import FLEET_FILE

FLEET = json.loads(FLEET_FILE.read_text())
SCHEMA = json.loads(FLEET_FILE.with_name(FLEET["$schema"]).read_text())


def test_fleet_matches_its_schema():
    jsonschema.validate(FLEET, SCHEMA)


@pytest.mark.parametrize("change", [{"digest": "abc"}, {"games": []}, {"prompt": "upstream's words"}])
def test_the_schema_refuses_a_wrong_entry(change):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(FLEET | {"panels": [FLEET["panels"][0] | change]}, SCHEMA)


def test_the_fleet_lists_every_official_panel_and_game():
    entries_by_benchmark = [(entry["declaration"]["id"].split("/")[0], entry) for entry in FLEET["panels"]]
    games = [(benchmark, game["component"]) for benchmark, entry in entries_by_benchmark for game in entry["games"]]

    assert Counter(benchmark for benchmark, _ in entries_by_benchmark) == {
        "dealnodeal": 212,
        "barterbench": 2,
        "clembench": 400,
        "clembench-v3": 17,
        "textarena": 394,
        "openspiel": 74,
    }
    assert Counter(benchmark for benchmark, _ in games) == {
        "dealnodeal": 2104,
        "barterbench": 20,
        "clembench": 400,
        "clembench-v3": 813,
        "textarena": 3940,
        "openspiel": 2810,
    }
    assert Counter(benchmark for benchmark, _ in set(games)) == {
        "dealnodeal": 200,
        "barterbench": 11,
        "clembench": 190,
        "clembench-v3": 623,
        "textarena": 2130,
        "openspiel": 460,
    }


def test_each_digest_and_pin_can_be_checked_from_the_file_alone():
    sha256_by_path = {source["path"]: source["sha256"] for source in FLEET["sources"]}

    assert FLEET["panels"]
    for entry in FLEET["panels"]:
        canonical_json = json.dumps(entry["declaration"], sort_keys=True, separators=(",", ":"))
        assert hashlib.sha256(canonical_json.encode()).hexdigest() == entry["digest"]
        assert entry["declaration"]["sources"].items() <= sha256_by_path.items()


def test_the_fleet_is_not_stale(mirror):
    result = CliRunner().invoke(freeze.main, ["--check"])

    assert result.exit_code == 0, result.output


def test_a_stale_fleet_fails_the_check_until_it_is_regenerated(mirror, tmp_path):
    stale_file = tmp_path / "fleet.json"
    stale_file.write_text(FLEET_FILE.read_text().replace('"max_tokens":512', '"max_tokens":513', 1))

    assert CliRunner().invoke(freeze.main, ["--check", "--file", stale_file]).exit_code == 1
    assert '"max_tokens":513' in stale_file.read_text()
    assert CliRunner().invoke(freeze.main, ["--file", stale_file]).exit_code == 0
    assert stale_file.read_text() == FLEET_FILE.read_text()
