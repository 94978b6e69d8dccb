import pytest

from onetake.system.storage import mounts
from onetake.system.storage.mounts import classify, mount_of, sync_service
from tests.claims.support import link
from tests.support import machines


@pytest.mark.parametrize(
    ("kind", "options", "reach"),
    [
        ("ext4", "rw", "local"),
        ("overlay", "rw,lowerdir=/nolock", "local"),
        ("fuseblk", "rw", "local"),
        ("nfs4", "rw,vers=4.2,local_lock=none", "network"),
        ("nfs", "rw,nolock,local_lock=all", "unshared"),
        ("nfs", "rw,local_lock=flock", "unshared"),
        ("lustre", "rw,flock", "network"),
        ("lustre", "rw,localflock", "unshared"),
        *((kind, "rw", "unshared") for kind in ("cifs", "9p", "virtiofs", "vboxsf", "fuse.sshfs")),
        *((kind, "rw", "unshared") for kind in ("dvs", "cvfs", "vxfs", "newfs")),
        *((kind, "rw", "local") for kind in ("xfs", "btrfs", "zfs", "tmpfs", "ntfs3")),
    ],
)
def test_a_mount_is_judged_by_its_type_and_options(kind, options, reach):
    assert classify(kind, options).reach == reach


@pytest.mark.parametrize(
    ("folder", "service"),
    [
        ("OneDrive", "OneDrive"),
        ("OneDrive - Some Lab/Documents", "OneDrive"),
        ("Library/CloudStorage/OneDrive-Personal", "OneDrive"),
        ("Dropbox (Personal)", "Dropbox"),
        ("Library/Mobile Documents/com~apple~CloudDocs", "iCloud"),
        ("renamed/deep", "Dropbox"),
        ("DropboxBenchmark", None),
    ],
)
def test_a_synced_folder_is_known_by_its_name_or_its_cache(tmp_path, folder, service):
    (tmp_path / "renamed" / ".dropbox.cache").mkdir(parents=True)
    (tmp_path / ".dropbox").mkdir()  # its settings, in a home folder that is not synced
    assert sync_service(str(tmp_path / folder / "results")) == service


def test_a_folder_that_is_not_there_yet_is_on_its_parents_mount(tmp_path):
    assert mount_of(str(tmp_path / "a" / "b")).kind == mount_of(str(tmp_path)).kind != "unknown"


@pytest.mark.parametrize("by", ["id", "name"])
def test_real_mounts_are_told_apart(tmp_path, monkeypatch, by):
    with (
        machines.small_disk(tmp_path / "a disk") as disk,
        machines.fuse_mount(disk, tmp_path / "a disk too") as point,
    ):
        if by == "name":
            monkeypatch.setattr(mounts, "_mount_id", lambda path: None)
        seen = [mount_of(str(path)) for path in (disk, point, link(disk / "link", point))]
    kinds = [(mount.kind.partition(".")[0], mount.local) for mount in seen]
    assert kinds == [("tmpfs", True), ("fuse", False), ("fuse", False)]
