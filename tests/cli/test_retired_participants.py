"""A retired participant leaves every table and page, and keeps its history."""

import shutil
from pathlib import Path

import pytest

import onetake
from onetake import InputError, Registry
from onetake.cli import main
from tests.support.processes import ROOT


def one(attempt):
    return 1


def test_it_is_counted_but_not_shown_in_a_registry_its_export_or_a_copy(registry, site, capsys):
    for name in ("kept", "other", "botched"):
        registry.run(one, name)
    location = site.location("results")
    for said in ("Retired 1 participant.", "Retired 0 participants; 1 already retired."):
        assert main(["retire", location, "--as", "botched", "--reason", "wrong key"]) == 0
        assert capsys.readouterr().out.strip() == said
    registry.export("evidence")
    onetake.restore("evidence", copy := site.location("copy"))
    for place in (location, "evidence", copy):
        assert onetake.verify(place).ok
        for command in ("status", "summary", "table"):
            assert main([command, place]) == 0
            printed = capsys.readouterr().out
            assert ("kept" in printed, "retired" in printed) == (True, True), printed
            assert "botched" not in printed
    onetake.write_report(registry, "page.html")
    assert "botched" not in Path("page.html").read_text("utf-8")
    assert registry.summary("botched").completed == registry.compare("kept", "botched").pairs == 3


def test_it_needs_a_known_name_and_a_reason(registry):
    registry.run(one, "p")
    for options, said in (
        ({"participant": "q", "reason": "why"}, "'q' has made no attempt"),
        ({"participant": "p"}, "give the reason"),
        ({"participant": "p", "ids": "a", "reason": "why"}, "one kind at a time"),
    ):
        with pytest.raises(InputError, match=said):
            registry.retire(**options)


@pytest.mark.parametrize("on_both_sides", [False, True])
def test_a_merge_keeps_the_retirement(registry, on_both_sides):
    registry.run(one, "botched")
    registry.export("evidence")
    onetake.restore("evidence", location := "clone")  # a server's registry is never rewritten
    registry.run(one, "kept")
    if on_both_sides:
        registry.retire(participant="botched", reason="theirs")
    registry.export("evidence")
    with Registry(location) as clone:
        clone.retire(participant="botched", reason="ours")
    onetake.merge(location, "evidence")
    with Registry(location) as clone:
        assert [each.participant for each in clone.status().participants] == ["kept"]
        assert sum(event.kind == "participant-retired" for event in clone.events()) == 1
        assert clone.verify().ok


def test_a_registry_of_format_2_is_upgraded_first():
    shutil.copytree(ROOT / "tests/compatibility/version2/results", "results")
    with Registry("results") as registry:
        registry.retire(participant=registry.participants()[0], reason="botched")
        kinds = [event.kind for event in registry.events()]
        assert kinds[-2:] == ["upgraded-to-format-3", "participant-retired"]
        assert registry.status().retired_participants == 1
        registry.export("evidence")
        assert registry.verify().ok
    assert onetake.verify("evidence").ok
