import csv
import hashlib
import io
import json
import shutil
from pathlib import Path

import pytest

import onetake
from onetake import Layout, Registry
from onetake.sources import files
from onetake.sources.pools import read_items
from onetake.sources.rows import read_rows
from onetake.sources.where import rows_where
from tests.sources.support import refused, write
from tests.support.processes import cli, posix_only, python

FILES = {"id_field": "name", "path_field": "file", "sha256_field": "sha"}
HUMAN = {"items_at": "maps", "where": {"pool": "human"}, **FILES}
FLAGS = ["--items-at", "maps", "--id-field", "name", "--path-field", "file"]
FLAGS += ["--sha256-field", "sha", "--where", "pool=human"]
MANIFEST = "data/manifest.json"


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def row(number, pool="human"):
    text = f"{number}\n"
    write(f"data/maps/m{number}.csv", text)
    file = f"maps/m{number}.csv"
    return {"name": f"n{number}", "pool": pool, "size": number % 2, "file": file, "sha": sha(text)}


def save(rows):
    return write(MANIFEST, json.dumps({"version": 1, "maps": rows}))


def as_csv(rows, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.fixture
def rows():
    """Three rows for people and one for machines, saved as MANIFEST."""
    save(rows := [row(1), row(2), row(3), row(4, "machine")])
    return rows


def test_17_rows_of_5500_hash_17_files(monkeypatch):
    absent = [{"name": f"x{n}", "pool": "machine", "file": f"x{n}.csv"} for n in range(5483)]
    save([*absent[:99], *map(row, range(17)), *absent[99:]])
    hashed, digest_file = [], files._digest_file
    monkeypatch.setattr(files, "_digest_file", lambda *a: hashed.append(a[0]) or digest_file(*a))
    with Registry("results", items=MANIFEST, **HUMAN) as registry:
        assert hashed == [item.path for item in registry.items()]
    assert len(hashed) == 17


def test_an_item_has_its_file_its_row_and_the_manifests_digest(location, rows):
    with Registry(location, items=MANIFEST, **HUMAN) as registry:
        assert [item.data for item in registry.items()] == rows[:3]
        assert [item.digest for item in registry.items()] == [each["sha"] for each in rows[:3]]
        registry.run(lambda attempt: int(attempt.item.path.read_text()), "p")
        groups = registry.summary("p", by="size").to_dict()["groups"]
        assert {name: each["first"]["mean"] for name, each in groups.items()} == {"0": 2, "1": 2}
        seal = registry.verify().seal
    save([dict(reversed(each.items())) for each in rows[2::-1]])
    with Registry(location, items=MANIFEST, **HUMAN) as registry:
        assert registry.add(MANIFEST).changed == ()
        assert registry.verify().seal == seal


def test_the_commands_take_the_same_flags(rows):
    assert "3 items" in cli("init", "results", "--items", MANIFEST, *FLAGS).stdout
    code = "import sys; print(int(open(sys.argv[1]).read()) + 10 * int(sys.argv[2]))"
    command = python(code, "{path}", "{data.size}")
    cli("run", "results", "--items", MANIFEST, *FLAGS, "--", *command)
    with Registry("results") as registry:
        assert {a.item: a.score for a in registry.history()} == {"n1": 11, "n2": 2, "n3": 13}
    added = cli("add", "results", "--items", MANIFEST, *FLAGS, "--where", "pool=machine")
    assert "Added 1 item; 3 already" in added.stdout
    shown = cli("show", "results", f"sha256:{rows[3]['sha']}", "--json")
    assert json.loads(shown.stdout)["item"]["data"] == rows[3]
    part = cli("run", "results", "--where", "pool=human", "--", *command)
    assert "3/3 items completed" in part.stdout  # and not the fourth, which is a machine's


def test_an_item_is_named_by_id_stem_or_digest_unless_several_fit(rows, capsys):
    save([*rows, rows[2] | {"name": "twin"}])
    with Registry("results", items=MANIFEST, **HUMAN) as registry:
        assert f"entry 3 and {MANIFEST} entry 5 both name" in capsys.readouterr().err
        digest = rows[0]["sha"]
        for name in ("n1", "m1", digest, digest[:6].upper(), f"sha256:{digest}"):
            assert registry.reserve(name, item=name).item.id == "n1"
        for name in ("m3", rows[2]["sha"]):
            with refused("fits 'n3', 'twin'"):
                registry.reserve(item=name)


def test_a_file_that_has_changed_is_not_dealt(rows):
    with Registry("results", items=MANIFEST, **HUMAN) as registry:
        write("data/maps/m1.csv", "other")
        with refused("'n1'", "has changed"):
            registry.reserve(item="n1")


def test_a_clone_finds_its_own_files_and_moved_files_are_found_by_their_manifest(rows):
    with Registry("results", items=MANIFEST, export="evidence", **HUMAN) as registry:
        registry.reserve(item="n1").complete(1)
    for name in ("data", "evidence"):
        shutil.move(name, Path("clone", name))
    onetake.restore("clone/evidence", "clone/results")
    with Registry("clone/results") as registry, registry.reserve(item="m2") as attempt:
        assert (attempt.item.path, attempt.item.data) == (
            Path("clone/data/maps/m2.csv").resolve(),
            rows[1],
        )
        attempt.complete(1)
    with Registry("results", items=f"clone/{MANIFEST}", **HUMAN) as registry:
        assert registry.reserve(item="m2").item.path == Path("clone/data/maps/m2.csv").resolve()


def test_a_row_that_is_edited_in_an_export_is_found(rows):
    Registry("results", items=MANIFEST, export="evidence", **HUMAN).close()
    assert onetake.verify("evidence").problems == ()
    pool = Path("evidence/pool.jsonl")
    pool.write_bytes(pool.read_bytes().replace(b'"size":0', b'"size":7'))
    assert onetake.verify("evidence").problems


def test_a_changed_row_is_refused_until_its_item_is_retired(location, rows):
    Registry(location, items=MANIFEST, **HUMAN).close()
    save([rows[0] | {"size": 9}, rows[1], row(5)])
    with refused("1 new: 'n5'", "1 missing: 'n3'", "1 changed: 'n1'", "row differs in 'size'."):
        Registry(location, items=MANIFEST, **HUMAN)
    with Registry(location) as registry:
        with refused("already holds 'n1'", "row differs in 'size'."):
            registry.add(MANIFEST, items_at="maps")
        registry.retire(["n1", "n3"], "faulty")
        save([rows[0] | {"size": 9}, *rows[1:3]])
        assert registry.add(MANIFEST, items_at="maps").changed == ("n1",)


def test_a_file_and_its_digest_that_changed_together_are_refused(rows):
    Registry("results", items=MANIFEST, **HUMAN).close()
    write("data/maps/m1.csv", "other")
    save([rows[0] | {"sha": sha("other")}, *rows[1:]])
    with refused("1 changed: 'n1'. Undo"):
        Registry("results", items=MANIFEST, **HUMAN)


def test_a_pool_of_files_or_of_rows_is_not_taken_for_a_manifests(rows):
    Registry("rows", items=rows).close()
    with refused("'n1' without a file"):
        Registry("rows", items=MANIFEST, items_at="maps", **FILES)
    Registry("files", items={each["name"]: Path("data", each["file"]) for each in rows}).close()
    with refused("'n1' as a file without a row"):
        Registry("files", items=MANIFEST, items_at="maps", **FILES)
    with Registry("later", items=["a"]) as registry:
        registry.add(MANIFEST, items_at="maps", path_field="file")
        with refused("'n1' from a manifest", "--path-field"):
            registry.add(MANIFEST, items_at="maps")


def test_further_rows_are_read_and_checked_as_the_first_were(rows):
    with Registry("results", items=MANIFEST, **HUMAN) as registry:
        save([*rows, row(5)])
        assert registry.add(MANIFEST).changed == ("n5",)
        assert registry.add(MANIFEST, where={}).changed == ("n4",)
    more = write("data/more.csv", as_csv([row(6), row(7) | {"sha": sha("")}]))
    with Registry("results") as registry:
        with refused("more.csv line 3 gives the SHA-256"):
            registry.add(more)
        assert registry.add(more, path_field="file").changed == ("n6", "n7")
        assert registry.items()[-1].path.name == "m7.csv"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.json", lambda rows: "\ufeff" + json.dumps(rows)),
        ("m.jsonl", lambda rows: "\r\n".join(map(json.dumps, rows))),
        ("m.csv", lambda rows: "\ufeff" + as_csv(rows, delimiter=";")),
        ("m.txt", lambda rows: as_csv(rows, delimiter="\t").encode("utf-16")),
        ("m.csv", lambda rows: as_csv([r | {"sha": r["sha"].upper()} for r in rows])),
        ("m.csv", lambda rows: as_csv([r | {"sha": f" SHA256:{r['sha']}"} for r in rows])),
        ("m.csv", lambda rows: as_csv(rows).replace("maps/", ".\\maps\\")),
        ("sub/m.csv", lambda rows: as_csv(rows).replace("maps/", "../maps/")),
        (
            "m.csv",
            lambda rows: as_csv([r | {"file": Path.cwd() / "data" / r["file"]} for r in rows]),
        ),
    ],
)
def test_manifests_as_people_save_them_give_the_same_files(rows, name, text):
    found = read_items(write(f"data/{name}", text(rows)), where={"size": 1}, **FILES)
    assert [(item.id, item.digest, item.path.resolve()) for item in found] == [
        (each["name"], each["sha"], Path("data", each["file"]).resolve()) for each in rows[::2]
    ]


def test_rows_from_python_name_files_from_the_current_folder(rows, monkeypatch):
    monkeypatch.chdir("data")
    rows[0] |= {"file": Path(rows[0]["file"]), "size": float("nan")}
    first, *rest = read_items({"version": 1, "maps": rows}, **HUMAN)
    assert (first.path.read_text(), first.data["size"], len(rest)) == ("1\n", None, 2)
    with refused("no field 'maps'"):
        list(read_items({"map": rows}, **HUMAN))
    with refused("a single value at 'maps'"):
        list(read_items({"maps": "abc"}, items_at="maps"))


def test_the_keyword_stands_in_for_the_layouts_items_at(rows):
    assert len(list(read_items(MANIFEST, layout=Layout(items_at="other"), **HUMAN))) == 3


@pytest.mark.parametrize(("stored", "named"), [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
def test_accents_may_be_composed_either_way(stored, named):
    write(stored, "1")
    (item,) = read_items([{"name": "a", "file": named, "sha": sha("1")}], **FILES)
    assert item.path.read_text() == "1"


def test_an_import_reads_its_items_as_the_registry_did(rows):
    source = write("data/all.csv", as_csv(rows))
    Registry("results", items=source, **FILES).close()
    assert onetake.import_results("results", [{"id": "m1", "score": 1}], items=source).imported == 1


@posix_only("links need a privilege on Windows")
def test_a_link_keeps_its_own_name(rows):
    Path("data/link.csv").symlink_to("maps/m1.csv")
    save([rows[0] | {"file": "../data/link.csv"}])
    assert [item.path.name for item in read_items(MANIFEST, **HUMAN)] == ["link.csv"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"file": "maps/gone.csv"}, "'maps/gone.csv', which is missing"),
        ({"file": "a\0b"}, "which is missing"),
        ({"file": ""}, "nothing in 'file'"),
        ({"file": ["a"]}, "where a path should be"),
        ({"file": "maps"}, "is a folder"),
        ({"file": "maps/m1.csv"}, sha("1\n")),
        ({"sha": sha("other")}, "Put the original file back"),
        ({"sha": sha("2\r\n")}, "Only its line ends differ"),
        ({"sha": None}, "nothing in 'sha'"),
        ({"sha": sha("2\n")[:32]}, "64 hex digits"),
        ({"name": "n1"}, "the same id, 'n1'. Remove one"),
    ],
)
def test_a_faulty_row_is_named_with_its_cause_and_nothing_is_made(rows, change, cause):
    save([rows[0], rows[1] | change])
    with refused(f"{MANIFEST} entry 2", cause):
        Registry("results", items=MANIFEST, export="evidence", **HUMAN)
    assert [path.name for path in Path().iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"where": {"pool": "Human"}}, ["no row with pool=Human", "'human', 'machine'"]),
        ({"where": {"pol": ""}}, ["no field 'pol'", "'name', 'pool', 'size'"]),
        ({"where": {"pool": "machine", "size": 1}}, ["pool=machine and size=1", "'0', '1'"]),
        ({"where": "pool=human"}, ["where maps fields to values"]),
        ({"path_field": "path"}, ["entry 1 has no field 'path'", "'file'"]),
        ({"path_field": None}, ["--sha256-field needs --path-field"]),
        ({"sha256_field": ""}, ["needs a field's name"]),
        ({"items": "data/maps", "where": None}, ["is itself an item"]),
        ({"items": ["a", "b"]}, ["no rows with fields"]),
    ],
)
def test_options_that_do_not_fit_show_what_there_is(rows, change, words):
    with refused(*words):
        Registry("results", **{"items": MANIFEST} | HUMAN | change)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"n": "7"}, "ab"),
        ({"n": 7}, "abc"),
        ({"n": ["7.0", "true"]}, "acd"),
        ({"n": ""}, "ef"),
        ({"data.N": 7, "more.tag": "x"}, "a"),
    ],
)
def test_rows_are_chosen_as_a_summary_chooses_items(where, ids):
    values = {"b": "7", "c": "7.0", "d": True, "e": ""}
    source = [{"id": "a", "n": 7, "more": {"tag": "x"}}]
    source += [*({"id": name, "n": n} for name, n in values.items()), {"id": "f"}]
    assert "".join(r.data["id"] for r in rows_where(read_rows(source), where, "it")) == ids
    with Registry("results", items=source) as registry:
        seen = registry.run(lambda attempt: 2 ** "abcdef".index(attempt.item.id), "p").completed
        mean = registry.summary("p", where=where).first.mean
    assert (seen, mean * len(ids)) == (6, pytest.approx(sum(2 ** "abcdef".index(i) for i in ids)))


def test_rows_that_miss_only_by_their_spelling_are_left_out_aloud(rows, capsys):
    save([*rows, row(5, "Human "), row(6, "human."), row(7, "\uff48uman")])
    assert len(list(read_items(MANIFEST, **HUMAN))) == 3
    said = capsys.readouterr().err
    assert "left out 3 rows" in said
    assert "entry 5, with 'Human '" in said
