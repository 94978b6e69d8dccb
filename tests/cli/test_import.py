import json

import pytest

from onetake import Registry
from tests.sources.support import write
from tests.support.processes import cli, json_lines, sample


def test_tau_bench_gives_its_published_figures(location):
    source = sample("tau-bench-gpt-4o-airline.csv")
    command = ["import", location, source, "--as", "gpt-4o", "--order-field", "trial"]
    done = cli(*command, "--score-field", "reward")
    assert "Imported 200 attempts by 'gpt-4o': 200 completed; 50 canonical." in done.stdout
    assert "only the ids seen" in done.stderr
    assert "Already imported: 200 rows." in cli(*command).stdout
    summary = json.loads(cli("summary", location, "--as", "gpt-4o", "--json").stdout)
    published = {"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}
    assert summary["pass_all"] == pytest.approx(published, abs=0.0005)
    assert (summary["first"]["mean"], summary["best"]["mean"]) == pytest.approx((0.42, 0.72))
    cli("verify", location)


def test_each_field_has_its_flag(location):
    runs = [
        {"map": "m1", "who": "x", "end": "won", "moves": 30, "n": 2, "t": "02|01|2024"},
        {"map": "m1", "who": "x", "end": "quit", "moves": 3, "n": 1, "t": "01|01|2024"},
    ]
    write("maps/m1.txt", "")
    write("maps/m2.txt", "")
    flags = (
        "--items maps --lower-is-better --at runs --id-field map --as-field who --json "
        "--score-field moves --status-field end --status-word won=completed --order-field n "
        "--started-field t --ended-field t --time-format %d|%m|%Y"
    )
    done = cli("import", location, "-", *flags.split(), input=json.dumps({"runs": runs}))
    assert done.stderr == ""
    assert json.loads(done.stdout).items() >= {"imported": 2, "participants": ["x"]}.items()
    log = json_lines(cli("log", location, "--json").stdout)
    assert [(a["item"], a["status"], a["score"], a["ended"][:10]) for a in log] == [
        ("m1.txt", "aborted", None, "2024-01-01"),
        ("m1.txt", "completed", 30, "2024-01-02"),
    ]
    with Registry(location, items="maps", lower_is_better=True) as registry:
        assert registry.summary("x").remaining == 1


def test_a_dry_run_makes_no_registry(location, tmp_path):
    done = cli("import", location, "-", "--dry-run", input="id,score\na,1\n")
    assert "Would import 1 attempt" in done.stdout
    cli("status", location, status=2)
    assert not list(tmp_path.iterdir())


def test_a_dry_run_reports_what_the_import_then_does(location, registry):
    registry.import_results([{"id": "a", "score": 1}])
    command, before = ["import", location, "-", "--json"], registry.events()
    dry = json.loads(cli(*command, "--dry-run", input="id,score\na,1\nb,0\n").stdout)
    assert registry.events() == before
    real = json.loads(cli(*command, input="id,score\na,1\nb,0\n").stdout)
    assert dry == real | {"dry_run": True}
    assert (real["imported"], real["already_imported"]) == (1, 1)


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        ("id,score\na,1\nb,high", [], "line 3 has the score 'high'"),
        ("id,score\na,1\nz,1", ["--items", "pool.txt"], "'z', which the pool lacks"),
        ("id,score\na,1", ["--items", "missing.txt"], "These are the --items"),
        ("id,score\na,1", ["--status-word", "ok"], "WORD=STATUS"),
    ],
    ids=["score", "id", "items", "flag"],
)
def test_bad_input_exits_2_and_makes_no_registry(location, tmp_path, table, flags, words):
    write("pool.txt", "a\n")
    assert words in cli("import", location, "-", *flags, input=table, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["pool.txt"]


def test_a_reserved_item_exits_75(location, registry):
    with registry.reserve(item="a"):
        cli("import", location, "-", input="id,score\na,1", status=75)


def test_a_rows_text_cannot_drive_the_terminal(location):
    table = "id,who,score\n\x1b[2J,\x1b[31m,1\n\x1b[2J,\x1b[31m,\n"
    done = cli("import", location, "-", "--as-field", "who", input=table)
    assert "[31m" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
