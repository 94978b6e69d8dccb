"""C5: tools run side by side unless one writes what the other uses."""

import os
import sys
from pathlib import Path

import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import crash, granted, hand_written, link, markers, refused

NESTED = [("t/1", "t/1"), ("t", "t/1/log"), ("t/1/log", "t"), (".", "t"), ("t/1/", "./t/2/../1")]
APART = [("t/1", "t/2"), ("t/1", "t/10"), ("t", "tt"), ("a/t", "b/t")]
MATCHING = [
    *[("s/*/tree", other) for other in ("s/full-1/tree", "s/full-1/tree/a", "s/full-1", "s", ".")],
    *[("s/full-?", "s/*-1"), ("s/[a-c]", "s/[!ab]"), ("s/**/log", "s/a/b/c"), ("*", ".hidden")],
    *[("run[1]", "run[1]/log"), ("run[1]", "run???"), ("[", "[")],
]
NOT_MATCHING = [
    *[("s/*/tree", other) for other in ("s/full-1/log", "s/a/b/tree", "t/a/tree", "s/*/log")],
    *[("full-*", "mini-*"), ("*.csv", "*.json"), ("run[1]", "run[2]"), ("s/**", "t/a")],
    *[("?", "??*"), ("[a-c]", "[!a-d]")],
]


@pytest.mark.parametrize(("pattern", "other"), MATCHING + NOT_MATCHING)
def test_a_pattern_stands_for_every_path_that_it_could_match(tmp_path, pattern, other):
    area = tmp_path / "area[1]"
    for theirs, ours in ((pattern, other), (other, pattern)):
        with onetake.claim_area(area, "judge", reads=[theirs]):
            (refused if (pattern, other) in MATCHING else granted)(area, "score", writes=[ours])
            granted(area, "score", reads=[ours])


def test_a_pattern_follows_the_links_that_it_matches(area):
    (area / "store").mkdir()
    (area / "s").mkdir()
    link(area / "s" / "latest", area / "store")
    with onetake.claim_area(area, "judge", writes=["s/*/tree/*.csv"]):
        refused(area, "score", reads=["store/tree/a.csv"])
        granted(area, "score", reads=["store/log"])


@pytest.mark.parametrize(("theirs", "ours"), NESTED + APART)
@pytest.mark.parametrize("they", ["reads", "writes"])
@pytest.mark.parametrize("we", ["reads", "writes"])
def test_only_a_write_to_the_same_path_a_parent_or_a_child_clashes(area, they, theirs, we, ours):
    with onetake.claim_area(area, "judge", **{they: [theirs]}):
        if (theirs, ours) in NESTED and "writes" in (they, we):
            refused(area, "score", **{we: [ours]})
        else:
            granted(area, "score", **{we: [ours]})


def test_the_refusal_names_the_other_tool_its_pid_and_both_paths(area):
    with live_claim(area, "judge", reads=["trials/1"]) as judge:
        message = refused(area, "score", writes=["trials"])
    assert "this run writes trials, but judge reads trials/1" in message
    assert f"pid {judge.pid}" in message


def test_paths_are_granted_all_together_or_not_at_all(area, holder):
    holder(reads=["b"])
    refused(area, "score", writes=["a", "b"])
    granted(area, "security", writes=["a"])


def test_a_tool_that_declares_nothing_meets_nobody(area, holder):
    holder(writes=["."])
    granted(area, "score")


def test_a_dead_runs_paths_are_free_and_its_marker_is_left_alone(area, holder):
    crash(holder(writes=["trials"]), area)
    assert granted(area, "score", writes=["trials"]).took_over is None
    assert list(markers(area)) == ["judge.running"]


def test_a_refusal_for_paths_leaves_the_tools_own_stale_marker(area, holder):
    crash(holder("score"), area)
    holder(reads=["trials"])
    refused(area, "score", writes=["trials"])


def test_another_tools_unreadable_marker_stops_only_a_run_with_paths(area):
    (area / "judge.running").write_text("{")
    assert "judge.running" in refused(area, "score", by=onetake.MarkerUnreadable, reads=["a"])
    granted(area, "score")


def test_a_hand_written_marker_may_declare_paths(area, tmp_path):
    with live_claim(tmp_path / "elsewhere", "judge") as judge:
        hand_written(area, "judge", judge.pid, reads=["trials"])
        refused(area, "score", writes=["trials/1"])


@pytest.mark.parametrize("spelling", ["latest", "latest/log", "links"])
def test_a_link_clashes_with_its_target_and_with_its_own_folder(area, spelling):
    (area / "trials" / "1").mkdir(parents=True)
    (area / "links").mkdir()
    link(area / "latest", area / "trials" / "1")
    link(area / "links" / "one", area / "trials" / "1")
    with onetake.claim_area(area, "judge", reads=["links/one"]):
        refused(area, "score", writes=[spelling])
        granted(area, "score", writes=["trials/2"])


def test_paths_are_recorded_tidily_however_they_are_given(area):
    given = [area / "a", Path("b", "c"), "a/", os.path.join("b", ".", "c")]
    with onetake.claim_area(area, "judge", reads=iter(given), writes="one path"):
        (seen,) = onetake.holders(area)
    assert (seen.reads, seen.writes) == (("a", "b/c"), ("one path",))


def test_case_matters_only_where_the_system_keeps_it(area):
    with onetake.claim_area(area, "judge", reads=["Trials"]):
        (granted if sys.platform == "linux" else refused)(area, "score", writes=["trials"])


def test_too_many_paths_are_refused_by_the_limits_name(area):
    many = [f"{number}{'x' * 200}" for number in range(5500)]
    assert "1 MiB" in refused(area, by=onetake.InputError, reads=many)
