"""A file that cannot be looked at is never taken for one that is not there."""

import errno
import glob
import itertools
import os
from pathlib import Path

import pytest

from onetake.sources.files import check_unchanged
from onetake.sources.pools import read_items
from tests.sources.support import ids, refused, rows, write
from tests.support.processes import posix_only


@pytest.fixture(params=[errno.EIO, errno.ESTALE, errno.EACCES], ids=errno.errorcode.get)
def failing(request, monkeypatch):
    """Make calls on one name fail, and expect the refusal to give that name and the cause."""
    for name in ("pool/a/x.json", "pool/a/deep/y.json", "pool/b/x.json"):
        write(name, '{"id": "a"}')

    def fail(name, calls=("stat", "lstat")):
        def wrapped(real):
            def call(path, *args, **options):
                if isinstance(path, str | Path) and Path(path).name == name:
                    raise OSError(request.param, "the disk says no", os.fspath(path))
                return real(path, *args, **options)

            return call

        for call in calls:
            monkeypatch.setattr(os, call, wrapped(getattr(os, call)))
        return refused(name, "cannot be read: the disk says no")

    return fail


@pytest.mark.parametrize("name", ["pool", "a", "deep", "x.json"])
@pytest.mark.parametrize("source", ["pool", "pool/**/*.json", "pool/*/"])
def test_a_failed_look_at_a_file_or_folder_is_reported(failing, source, name):
    with failing(name):
        ids(source)


@pytest.mark.parametrize("source", ["pool", "pool/**", "pool/*/*.json"])
def test_a_folder_that_cannot_be_listed_is_reported(failing, source):
    with failing("b", ("listdir", "scandir")):
        ids(source)


@pytest.mark.parametrize("source", ["pool/a", "pool/*/x.json", "pool/a/x.json"])
def test_a_file_of_results_is_not_left_out(failing, source):
    with failing("x.json"):
        rows(source)


@pytest.mark.parametrize("name", ["a", "y.json"])
def test_an_item_is_called_neither_missing_nor_changed(failing, name):
    item, _ = read_items("pool")
    with failing(name):
        check_unchanged(item)


@posix_only("links without privileges")
def test_links_that_lead_nowhere_are_no_part_of_a_folder():
    write("pool/a/x", "1")
    before = list(read_items("pool"))
    for name, target in {"broken": "gone", "loop": "loop", "through": "x/y"}.items():
        os.symlink(target, f"pool/a/{name}")
    assert list(read_items("pool")) == before


def test_a_glob_matches_what_pythons_does():
    for name in ("a/a/a", "a/b.txt", "a/.h/a", "a/.dot", "b.txt", "c/a", "c/d/e/b.txt", "[x]/a"):
        write(f"pool/{name}", name)
    steps = ["", "a", "*", "**", "?", ".*", "[ac]", "*.txt"]
    for first, *rest in itertools.product(["*", "**", "[ac]"], steps[1:], steps):
        pattern = "/".join([first, *rest])
        texts = glob.glob(pattern, root_dir="pool", recursive=True)
        # Python 3.11 also gives `file/` for `file/**`.
        found = {Path(t) for t in texts if not t.endswith(os.sep) or Path("pool", t).is_dir()}
        if "**" in pattern and rest[-1] in ("*", "**"):
            found = {match for match in found if Path("pool", match).is_file()}
        if found:
            assert set(ids(f"pool/{pattern}")) == {match.as_posix() for match in found}, pattern
        else:
            with refused("no items"):
                ids(f"pool/{pattern}")
