import os

from onetake.system import machine
from onetake.system.processes import listing as processes
from tests.claims.support import ended_pid
from tests.support import machines
from tests.support.processes import linux_only, python

IDENTIFY = """
    import os
    from onetake.system import machine
    from onetake.system.processes import listing as processes
    print(os.getpid(), processes.own_identity()[1], machine.machine_id(), machine.boot_id() or "-")
    input()
"""


def test_a_process_is_seen_from_outside_as_it_sees_itself(spawn):
    pid, birth, machine_id, _ = spawn(python(IDENTIFY, "a b", "é")).hear().split()
    seen = processes.find(int(pid))
    assert (seen.birth, seen.argv[-2:]) == (birth, ("a b", "é"))
    assert machine_id == machine.machine_id()
    assert birth != processes.own_identity()[1]
    assert processes.shows_this_process()


def test_an_ended_or_impossible_pid_is_not_found():
    assert [processes.find(pid) for pid in (ended_pid(), 2**32 - 1)] == [None, None]


@linux_only("process names in /proc")
def test_a_name_that_looks_like_the_fields_after_it_does_not_mislead(spawn):
    rename = "open('/proc/self/comm', 'wb', 0).write(b'a) Z \\xff\\n(')\n"
    pid, birth, *_ = spawn(python(f"    {rename}{IDENTIFY}")).hear().split()
    assert processes.find(int(pid)).birth == birth


@linux_only("threads that outlive the first one in /proc")
def test_a_process_whose_first_thread_has_ended_is_still_running(spawn):
    code = """
        import ctypes, threading
        def stay():
            while b") Z" not in open("/proc/self/stat", "rb").read():
                pass
            print("alone")
            input()
        threading.Thread(target=stay).start()
        ctypes.CDLL(None).pthread_exit(None)
    """
    (child := spawn(python(code))).hear()
    assert processes.find(child.pid) is not None


def test_a_container_shares_the_boot_and_another_machine_does_not(spawn):
    box, far = (
        spawn([*inside, *python(IDENTIFY)]).hear().split()
        for inside in (machines.container(), machines.another_machine())
    )
    assert box[3] == machine.boot_id() != far[3]
    assert len({box[2], far[2], machine.machine_id()}) == 3
    assert machine.host() == os.uname().nodename
