import hashlib
import os
import shutil
from pathlib import Path

import pytest

from onetake.sources.files import check_unchanged
from onetake.sources.pools import read_items
from tests.sources.support import ids, refused, write
from tests.support.processes import posix_only


def digest(folder, **options):
    [item] = read_items(folder, **options)
    return item.digest


def test_each_visible_entry_of_a_folder_is_an_item():
    for name in ("b.txt", "a/task.md", ".git/HEAD", "__pycache__/x.pyc", "Thumbs.db", "~$b.xlsx"):
        write(f"pool/{name}", "text")
    folder, file = read_items("pool")
    assert (folder.id, file.id) == ("a", "b.txt")
    assert file.path == Path("pool/b.txt").absolute()
    assert file.digest == hashlib.sha256(b"text").hexdigest()


def test_a_folders_digest_covers_names_and_content_but_not_clutter_or_place():
    write("pool/a/src/x.py", "1")
    first = digest("pool")
    write("pool/a/.cache", "new")
    write("pool/a/src/__pycache__/x.pyc", "new")
    shutil.move("pool", "moved")
    assert digest("moved") == first
    os.rename("moved/a/src/x.py", "moved/a/src/y.py")
    renamed = digest("moved")
    write("moved/a/src/y.py", "2")
    assert len({first, renamed, digest("moved")}) == 3


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("pool/*.txt", ["a.txt"]),
        ("pool/*/task.txt", ["x/task.txt", "y/task.txt"]),
        ("pool/**/*.txt", ["a.txt", "x/task.txt", "y/task.txt"]),
        ("pool/**", ["a.txt", "b.md", "x/task.txt", "y/task.txt"]),
        ("pool/*/", ["x", "y"]),
    ],
)
def test_a_globs_matches_are_named_by_their_path_below_its_fixed_start(pattern, expected):
    for name in ("a.txt", "b.md", ".c.txt", "y/task.txt", "x/task.txt"):
        write(f"pool/{name}", name)
    assert ids(pattern) == ids(os.path.join(os.getcwd(), pattern)) == expected


def test_brackets_in_a_real_name_are_no_pattern():
    write("set [v2]/a.txt", "")
    assert ids("set [v2]") == ids("set [v2]/*.txt") == ["a.txt"]


def test_an_accent_gives_one_id_on_every_system():
    write("pool/cafe\u0301.txt", "")
    assert ids("pool") == ["caf\u00e9.txt"]


@pytest.mark.parametrize("source", ["pool", "pool/*", "pool/**"])
@pytest.mark.parametrize("registry", ["pool/results", "pool/out/results"])
def test_a_registry_inside_the_pool_is_not_an_item(source, registry):
    write("pool/a.txt", "")
    write(f"{registry}/registry.db", "")
    assert ids(source, exclude=[Path(registry)]) == ["a.txt"]


def test_a_registry_inside_an_item_is_not_hashed():
    write("pool/a/task.md", "")
    before = digest("pool")
    write("pool/a/results/registry.db", "")
    assert digest("pool", exclude=[Path("pool/a/results")]) == before


def test_the_pool_cannot_be_the_registry():
    write("pool/a.txt", "")
    with refused("both the pool and the place for its results"):
        ids("pool", exclude=[Path("pool")])


def test_files_have_no_id_field():
    write("pool/a.json", '{"id": "x"}')
    with refused("do not apply"):
        ids("pool", id_field="id")
    assert ids("pool", id_field=lambda path: path.stem) == ["a"]


@posix_only("FIFOs, nor links for every account")
def test_links_are_followed_once_and_nothing_hangs():
    write("pool/a/task.md", "")
    before = digest("pool")
    os.symlink(".", "pool/a/again")
    assert digest("pool") == before
    os.mkfifo("pool/pipe")
    with refused("pipe is not a file or a folder"):
        ids("pool")
    os.symlink("nowhere", "pool/broken")
    with refused("broken cannot be read"):
        ids("pool")


def test_a_changed_or_missing_item_is_refused():
    [item] = read_items([Path(write("a.txt", "one\n"))])
    check_unchanged(item)
    write("a.txt", "two\n")
    with refused("has changed", "onetake retire"):
        check_unchanged(item)
    os.remove("a.txt")
    with refused("is missing", "--items"):
        check_unchanged(item)


@pytest.mark.parametrize("name", ["pool/a.txt", "pool/a/task.txt"])
@pytest.mark.parametrize(("was", "now"), [("\n", "\r\n"), ("\r\n", "\n")], ids=["CRLF", "LF"])
def test_a_change_of_line_ends_alone_is_told_apart(name, was, now):
    lines = ["x" * 7999, "a line end falls across the first chunk's edge", ""]
    write(name, was.join(lines))
    [item] = read_items("pool")
    write(name, now.join(lines))
    with refused(
        "only its line ends differ", "* -text" if was == "\n" else "eol=crlf", ".gitattributes"
    ):
        check_unchanged(item)
