from pathlib import Path

from tests.compatibility.surface import surface


def test_the_public_names_flags_exit_statuses_and_json_keys_are_those_that_are_pinned():
    pinned, found = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), surface()
    assert sorted(pinned.difference(found)) == [], "programs rely on these: put them back"
    assert sorted(set(found) - pinned) == [], "if these are meant to be public, pin them"
