"""Any single record that is edited, deleted, reordered or added makes `verify` fail."""

import json
import re
import shutil

import pytest

import onetake
from onetake import InputError, Registry
from onetake.jsontext import encode
from onetake.ledger.chain import EMPTY
from tests.support.processes import cli
from tests.support.workers import play, tree

KEYS = {
    "events": ["position"],
    "items": ["key"],
    "attempts": ["position"],
    "participants": ["name"],
    "queue": ["participant", "trial", "item_key"],
    "judgements": ["position"],
    "scorers": ["name"],
    "unjudged": ["scorer", "participant", "item_key", "number"],
}


def edits(text):
    """The text with each of its values changed in turn."""
    for match in re.finditer(rb'(?<=[:\[ ])("[^"]*"(?!:)|-?[0-9.]+|true|false|null)', text):
        old = match[0]
        new = (
            b'"x' + old[1:]
            if old[:1] == b'"'
            else b"7"
            if old[:1].isalpha()
            else b"9" + old.lstrip(b"-0")
        )
        yield text[: match.start()] + new + text[match.end() :]


def line_changes(text):
    lines = text.splitlines(keepends=True)
    for n, line in enumerate(lines):
        before, after = lines[:n], lines[n + 1 :]
        yield b"".join([*before, *after])
        yield b"".join([*before, line, line, *after])
        if after:
            yield b"".join([*before, after[0], line, *after[1:]])
        for edited in edits(line):
            yield b"".join([*before, edited, *after])


def test_every_change_to_an_export_is_found(tmp_path):
    with Registry("results", items=[{"id": "a", "x": 1.5}, {"id": "b"}, {"id": "c"}]) as registry:
        registry.reserve("p", item="a", config={"m": 1}).fail("broke", [1])
        play(registry, item="a", score=0.25)
        registry.retire("c", "ambiguous")
        registry.reserve("p")
        registry.export("out")
    tried = 0
    for name, text in tree(tmp_path / "out").items():
        path = tmp_path / "out" / name
        if name == ".gitattributes":
            continue
        for changed in line_changes(text) if name.endswith(".jsonl") else edits(text):
            path.write_bytes(changed)
            assert not onetake.verify("out").ok, (name, changed)
            tried += 1
        path.unlink()
        assert not onetake.verify("out").ok, name
        path.write_bytes(text)
        if name.startswith("attempts/"):
            extra = shutil.copy(path, path.with_name("extra.json"))
            assert not onetake.verify("out").ok, name
            extra.unlink()
    assert tried > 300
    assert onetake.verify("out").ok


def literal(value):
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return next(edits(value.encode()), b"x" + value.encode()).decode()
    return 1 if value is None else value + 100


def row_changes(table, columns, rows):
    """Statements that change one row, each with the statements that undo it."""

    def insert(row):
        return f"INSERT INTO {table} VALUES ({', '.join(map(literal, row.values()))})"

    def delete(row):
        return f"DELETE FROM {table} WHERE " + " AND ".join(
            f"{key} = {literal(row[key])}" for key in KEYS[table]
        )

    rows = [dict(zip(columns, row, strict=True)) for row in rows]
    for row, neighbour in zip(rows, rows[1:] + rows[:1], strict=True):
        yield [delete(row)], [insert(row)]
        for column in columns:
            edited = row | {column: another(row[column])}
            yield [delete(row), insert(edited)], [delete(edited), insert(row)]
        fresh = [c for c in (*KEYS[table][-1:], "id", "participant") if c in row]
        added = row | {column: another(row[column]) for column in fresh}
        yield [insert(added)], [delete(added)]
        if table in ("events", "items", "attempts", "judgements"):
            (key,) = KEYS[table]
            swapped = [row | {key: neighbour[key]}, neighbour | {key: row[key]}]
            clear = [delete(row), delete(neighbour)]
            yield [*clear, *map(insert, swapped)], [*clear, insert(row), insert(neighbour)]


@pytest.mark.parametrize("table", ["events", "items", "attempts", "participants", "queue"])
def test_every_change_to_a_table_is_found(eventful, site, location, table):
    site.disarm(location, checks_too=True)
    rows = site.sql(location, f"SELECT * FROM {table}")
    refused = 0
    for change, undo in row_changes(table, site.columns(location, table), rows):
        try:
            site.sql(location, *change)
        except site.refusal:  # a unique index: the change cannot even be made
            refused += 1
            continue
        assert not eventful.verify().ok, change
        site.sql(location, *undo)
    assert refused < len(rows)
    assert eventful.verify().ok


def rechained(folder, change):
    """Rewrite an export's events with a valid chain, as only a determined forger would."""
    facts = [
        json.loads(line)["body"] for line in (folder / "events.jsonl").read_text().splitlines()
    ]
    change(facts)
    seal, lines = EMPTY, []
    for body in map(encode, facts):
        seal = seal.after(body)
        lines.append(f'{{"position":{seal.position},"hash":"{seal.hash}","body":{body}}}\n')
    (folder / "events.jsonl").write_text("".join(lines))


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda facts: facts[-1].update(canonical=True), "R2"),
        (lambda facts: [fact.update(number=3) for fact in facts[-2:]], "R3"),
        (lambda facts: [fact.update(trial=1) for fact in facts[-2:]], "R1"),
        (lambda facts: facts.append(facts[-1]), "R4"),
    ],
)
def test_a_valid_chain_that_breaks_a_rule_is_found(registry, tmp_path, change, rule):
    play(registry, item="a")
    registry.replay("p", item="a").complete(5)
    registry.export("out")
    rechained(tmp_path / "out", change)
    assert any(p.kind == "rule" and rule in p.message for p in onetake.verify("out").problems)


def test_only_a_seal_shows_a_tail_cut_off_or_a_history_rewritten(
    registry, site, location, tmp_path
):
    play(registry, item="a", score=0)
    early = registry.export("early").seal
    play(registry, item="b", score=0)
    seal = registry.export("forged").seal
    assert registry.verify(early).ok

    rechained(tmp_path / "forged", lambda facts: facts[-1].update(score=1))
    for name in ("early", "forged"):
        copy = site.location(f"{name}-registry")
        onetake.restore(name, copy, from_events=True)
        assert onetake.verify(copy).ok
        assert [p.kind for p in onetake.verify(copy, seal=seal).problems] == ["seal"]
    assert not onetake.verify("early", seal=seal).ok


def test_the_command_names_each_problem_and_what_to_do(eventful, site, location):
    assert json.loads(cli("verify", location, "--json").stdout)["seal"] == eventful.verify().seal
    site.disarm(location)
    site.sql(location, "UPDATE attempts SET score = 1 WHERE score = 0.25")
    out = cli("verify", location, status=1).stdout
    assert "attempt 2 of 'p' on 'a' differs from its events" in out
    assert "onetake restore --from-events" in out
    assert "seal" not in out
    assert "is not a seal" in cli("verify", location, "--seal", "abc", status=2).stderr


def test_an_export_of_a_newer_format_is_refused_by_name(registry, tmp_path):
    registry.export("out")
    rechained(tmp_path / "out", lambda facts: facts[0].update(format=4))
    with pytest.raises(InputError, match="format version 4"):
        onetake.verify("out")
