"""Exports that the two releases wrote, with intervals that pass 1 or have no width."""

import json
import shutil
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support.workers import tree


@pytest.fixture(params=["format1", "format2"])
def export(request, tmp_path):
    written = Path(__file__).with_name("unbounded_intervals") / request.param
    return shutil.copytree(written, tmp_path / "evidence")


def stored_intervals(export):
    participants = json.loads((export / "summary.json").read_bytes())["participants"]
    return {each["participant"]: each["first"]["ci95"] for each in participants}


def test_they_verify_and_are_exported_alike_but_are_read_with_bounds(export):
    stored = stored_intervals(export)
    assert stored["flat"] == [0.5, 0.5]
    assert stored["wide"][0] < 0 < 1 < stored["wide"][1]
    assert onetake.verify(export).ok
    onetake.restore(export, "results")
    with Registry("results") as registry:
        assert registry.summary("wide").first.ci95 == (0, 1)
        registry.export("again")
    assert tree(Path("again")) == tree(export)


def test_once_upgraded_the_export_holds_the_intervals_that_are_shown(export):
    onetake.restore(export, "results")
    with Registry("results") as registry:
        registry.reserve("new").complete(1)
        registry.export(export)
        shown = {name: list(registry.summary(name).first.ci95) for name in registry.participants()}
    assert stored_intervals(export) == shown
    assert onetake.verify(export).ok
