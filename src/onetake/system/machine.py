"""Which machine and account this is. Each answer is cheap, and none of them can fail."""

import functools
import os
import sys
import zlib

if sys.platform == "win32":

    def host() -> str:
        """The machine's name, for people to read."""
        return os.environ.get("COMPUTERNAME", "")

    def user() -> str:
        """The account's name."""
        return os.environ.get("USERNAME", "")

else:
    import pwd

    def host() -> str:
        """The machine's name, for people to read."""
        return os.uname().nodename

    def user() -> str:
        """The account's name, or its number if it has none, as in many containers."""
        return _account_name(os.geteuid())

    @functools.cache
    def _account_name(uid: int) -> str:
        try:
            return pwd.getpwuid(uid).pw_name
        except KeyError:
            return str(uid)


@functools.cache
def boot_id() -> str:
    """Names the running kernel, which containers share. Empty where unknown, as on Windows."""
    if sys.platform == "darwin":
        from onetake.system.darwin import sysctl_text

        return sysctl_text("kern.bootsessionuuid")
    return _first_line("/proc/sys/kernel/random/boot_id") if sys.platform == "linux" else ""


@functools.cache
def machine_id() -> str:
    """Tells this machine from another, and outlasts a reboot.

    Clones of one disk image share an installation id, so the host name is part of the answer,
    except on macOS, where the name follows the network and the id follows the hardware. The
    installation id is meant to stay private, so only a checksum of it shows.
    """
    if sys.platform == "darwin":
        from onetake.system.darwin import hardware_id

        installation = hardware_id()
        name = "mac" if installation else host()
    elif sys.platform == "win32":
        name, installation = host(), _windows_installation()
    else:
        name, installation = host(), _first_line("/etc/machine-id")
    return f"{name}-{zlib.crc32(installation.encode()):08x}"


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.readline().strip().decode(errors="replace")
    except OSError:
        return ""


if sys.platform == "win32":

    def _windows_installation() -> str:
        import winreg

        where, access = r"SOFTWARE\Microsoft\Cryptography", winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, where, access=access) as key:
                return str(winreg.QueryValueEx(key, "MachineGuid")[0])
        except OSError:
            return ""
