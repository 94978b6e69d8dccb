"""What kind of file system holds a path, and how far its locks reach."""

import contextlib
import functools
import os
import sys


class Mount:
    """`local`: only this kernel uses it. `shares_locks`: all who mount it so see each other's.

    `reach` says both in a word. `device` tells two mounts of one share apart; `mount_on` sets it.
    A type that is not `known` is treated as shared, but may well be a disk.
    """

    def __init__(
        self, kind: str, local: bool, shares_locks: bool, device: int = 0, *, known: bool = True
    ) -> None:
        self.known = known
        self.kind, self.local, self.shares_locks, self.device = kind, local, shares_locks, device
        self.reach = "local" if local else "network" if shares_locks else "unshared"
        # FUSE may take each name of a file for a file of its own, with its own locks.
        self.links_share_locks = local and kind != "fuseblk"


_UNKNOWN = Mount("unknown", local=False, shares_locks=False)

_LOCAL = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "jfs", "nilfs2"),
    *("reiserfs", "ubifs", "jffs2", "yaffs2", "minix", "ufs", "hfs", "hfsplus", "apfs", "udf"),
    *("vfat", "msdos", "exfat", "ntfs", "ntfs3", "fuseblk", "iso9660", "squashfs", "erofs"),
    *("tmpfs", "devtmpfs", "ramfs", "rootfs", "overlay", "overlayfs", "aufs", "ecryptfs"),
    *("shiftfs", "simfs", "lxfs", "wslfs"),
}
# Network file systems that pass locks to their server, and the options that stop them.
_SHARES_LOCKS_UNLESS = {
    "nfs": {"nolock", "local_lock=all", "local_lock=flock"},
    "nfs4": {"nolock", "local_lock=all", "local_lock=flock"},
    "ceph": set(),
    "gfs2": {"localflocks"},
    "ocfs2": {"localflocks"},
    "lustre": {"localflock", "noflock"},
}
# Whether these pass flock on depends on versions and settings that cannot be seen from here.
_OTHER_SHARED = {
    *("cifs", "smb3", "smbfs", "afs", "beegfs", "coda", "gpfs", "orangefs", "panfs", "pvfs2"),
    *("wekafs", "9p", "drvfs", "fakeowner", "prl_fs", "vboxsf", "virtiofs", "vmhgfs"),
    *("fuse", "dvs", "cvfs", "vxfs"),
}
# What each service calls its folder, with or without the name of an account.
_SYNCED_FOLDERS = {
    "OneDrive": r"OneDrive( ?-.+)?",
    "Dropbox": r"Dropbox( \(.+\)|-.+)?|.+ Dropbox",
    "Google Drive": r"Google Drive|GoogleDrive-.+|My Drive",
    "iCloud": r"iCloud ?Drive|Mobile Documents",
    "Nextcloud": r"Nextcloud",
}


def mount_of(path: str) -> Mount:
    """The mount that holds `path`, or would hold it. One that cannot be told is not local."""
    path = os.path.realpath(path)
    while not os.path.exists(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    try:
        return _look_up(path)
    except OSError:
        return _UNKNOWN


@functools.lru_cache(maxsize=64)
def mount_on(folder: str, device: int) -> Mount:
    """`mount_of` a folder whose `st_dev` is `device`. It is looked up once."""
    mount = mount_of(folder)
    return Mount(mount.kind, mount.local, mount.shares_locks, device, known=mount.known)


def classify(kind: str, options: str) -> Mount:
    """Judge a Linux mount by its type and its comma-separated options."""
    if kind in _SHARES_LOCKS_UNLESS:
        shares = _SHARES_LOCKS_UNLESS[kind].isdisjoint(options.split(","))
        return Mount(kind, local=False, shares_locks=shares)
    family = kind.partition(".")[0]  # as in fuse.sshfs
    local = family in _LOCAL
    return Mount(kind, local=local, shares_locks=local, known=local or family in _OTHER_SHARED)


def sync_service(path: str) -> str | None:
    """The service that seems to copy `path` to other machines. Its mount does not show that."""
    import re
    from pathlib import Path

    real = Path(os.path.realpath(path))
    for folder in (real, *real.parents):
        for service, pattern in _SYNCED_FOLDERS.items():
            if re.fullmatch(pattern, folder.name):
                return service
        if os.path.exists(folder / ".dropbox.cache"):
            return "Dropbox"
    return None


if sys.platform == "win32":
    _DRIVE_REMOTE = 4

    def _look_up(path: str) -> Mount:
        import ctypes
        import re

        kernel32 = ctypes.WinDLL("kernel32")
        root = os.path.splitdrive(path)[0] + "\\"
        name = ctypes.create_unicode_buffer(64)
        kernel32.GetVolumeInformationW(root, None, 0, None, None, None, name, len(name))
        unc = root.startswith("\\\\") and not re.match(r"\\\\[?.]\\(?!UNC\\)", root, re.IGNORECASE)
        if unc or kernel32.GetDriveTypeW(root) == _DRIVE_REMOTE:
            # An SMB server keeps the locks, and reports the file system behind the share.
            return Mount("remote", local=False, shares_locks=name.value in ("NTFS", "ReFS"))
        return Mount(name.value.lower() or "unknown", local=True, shares_locks=True)

elif sys.platform == "darwin":

    def _look_up(path: str) -> Mount:
        from onetake.system.darwin import file_system

        kind, local = file_system(path)
        local = local and "fuse" not in kind and "virtio" not in kind.lower()
        return Mount(kind, local=local, shares_locks=local)

else:

    def _look_up(path: str) -> Mount:
        with open("/proc/self/mountinfo", "rb") as file:
            rows = [os.fsdecode(line).rstrip("\n").split(" ") for line in file]
        mount_id = _mount_id(path)
        row = next((row for row in rows if row[0] == mount_id), None) or _deepest(rows, path)
        if row is None:
            return _UNKNOWN
        kind, *_, options = row[row.index("-", 6) + 1 :]
        return classify(kind, options)

    def _mount_id(path: str) -> str | None:
        """Exact even where one mount hides another. Some sandboxes do not give it."""
        fd = os.open(path, os.O_PATH)
        try:
            with contextlib.suppress(OSError), open(f"/proc/self/fdinfo/{fd}", "rb") as file:
                for line in file:
                    if line.startswith(b"mnt_id:"):
                        return line.split()[1].decode()
        finally:
            os.close(fd)
        return None

    def _deepest(rows: list[list[str]], path: str) -> list[str] | None:
        import re

        def point(row: list[str]) -> str:
            return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), row[4]).rstrip("/")

        above = [row for row in reversed(rows) if f"{path}/".startswith(f"{point(row)}/")]
        return max(above, key=lambda row: len(point(row)), default=None)


def comparable(path: str) -> str:
    """`path` in a form that is equal for spellings that this system usually takes as one."""
    if sys.platform == "darwin":
        import unicodedata

        return unicodedata.normalize("NFD", path).casefold()
    return os.path.normcase(path)
