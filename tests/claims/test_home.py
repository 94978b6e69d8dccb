"""`~` is the home folder, also where no shell has expanded it."""

import json
import os

import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import refused
from tests.support.processes import cli


@pytest.fixture(autouse=True)
def _home(area, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(area.parent))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")


def test_an_area_under_the_home_folder_is_one_area_from_every_working_folder(area):
    with live_claim("~/area", "judge") as judge:
        assert judge.marker.parent == area
        assert onetake.holders("~/area") == [judge]
        assert "judge: live" in cli("who", "~/area").stdout
        cli("hold", "~/area", "--", "judge", status=75)
        cli("clear", "~/area", "--tool", "judge", status=75)
    assert os.listdir() == []


def test_a_declared_path_may_start_at_the_home_folder(area):
    with live_claim(area, "judge", reads=["~/area/trials", "~$book.xlsx", "./~/x"]) as judge:
        assert judge.reads == ("trials", "~$book.xlsx", "~/x")
        refused(area, "score", writes=["trials/1"])
    assert "outside the area" in refused(area, by=onetake.InputError, reads=["~/other"])


def test_doctor_tries_the_folder_that_was_meant(area):
    assert json.loads(cli("doctor", "~/area", "--json").stdout)["folder"] == str(area)
