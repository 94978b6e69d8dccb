import pytest

import onetake
from onetake import InputError, Registry
from tests.support.workers import play


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


def test_a_tilde_is_the_home_folder_in_every_path(home, tmp_path):
    with Registry("~/r", items=["a"], export="~/out", output="~/files") as registry:
        registry.run(lambda attempt: 1, output="~/files")
        onetake.write_report(registry, "~/r.html")
    onetake.restore("~/out", "~/copy")
    assert onetake.verify("~/out").seal == onetake.verify("~/copy").seal
    assert sorted(path.name for path in home.iterdir()) == ["copy", "files", "out", "r", "r.html"]
    assert not (tmp_path / "~").exists()


def test_a_registry_in_a_folder_named_tilde_is_not_passed_over(home, capsys):
    with Registry("./~/r", items=["a"]) as registry:
        play(registry)
    with Registry("~/r", items=["a"]) as registry:
        assert registry.summary("p").completed == 1
    assert "in a folder named `~`" in capsys.readouterr().err
    Registry(home / "r", items=["a"]).close()
    with pytest.raises(InputError, match="both exist"):
        Registry("~/r")
