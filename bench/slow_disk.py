"""A slower disk: a preloaded library sleeps after each sync. Needs Linux and a C compiler."""

import os
import subprocess
from unittest import mock

_SOURCE = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int fd) {
    int status = syscall(call, fd);
    if (status == 0) usleep(DELAY_US);
    return status;
}
int fsync(int fd) { return slowly(SYS_fsync, fd); }
int fdatasync(int fd) { return slowly(SYS_fdatasync, fd); }
"""


def slower_syncs(folder, delay_ms):
    """A context in which every process that is started waits that much longer for a sync."""
    library = folder / f"slow-{delay_ms}.so"
    command = ["cc", "-shared", "-fPIC", f"-DDELAY_US={delay_ms * 1000}", "-o", library, "-xc", "-"]
    subprocess.run(command, input=_SOURCE, text=True, check=True)
    return mock.patch.dict(os.environ, LD_PRELOAD=str(library.resolve()))
