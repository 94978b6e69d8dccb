"""A run's function may fork, and its child may use the attempt."""

import pickle
import textwrap

import pytest

from onetake import Registry
from tests.support.processes import posix_only, python
from tests.support.workers import rows

needs_fork = posix_only("fork")

DRIVERS = {
    "caller": "registry.run(work, **options)",
    "threads": "registry.run(work, timeout=60, **options)",
    "tasks": "asyncio.run(registry.arun(awaited, **options))",
    "plain": "asyncio.run(registry.arun(work, **options))",
}


@pytest.fixture(params=DRIVERS)
def forking(request, location, spawn):
    """Runs a function whose child does one thing, and whose parent then returns another."""

    def run(child, parent, **options):
        code = f"""
            import asyncio, os, signal, sys, threading, onetake
            def work(attempt):
                if os.fork() == 0:
                    signal.alarm(10)
                    {child}
                status = os.waitstatus_to_exitcode(os.wait()[1])
                return {parent}
            async def awaited(attempt):
                return work(attempt)
            def at_next_read(hook):
                def read(query):
                    del registry._store.read
                    return hook() or registry._store.read(query)
                registry._store.read = read
            def say_who_reads():
                print(threading.current_thread().name)
            def fail():
                raise onetake.StorageError("the server is down")
            options = {options}
            with onetake.Registry(sys.argv[1], items=list("abcde")) as registry:
                print({DRIVERS[request.param]}.ending)
        """
        out, err = spawn(python(textwrap.dedent(code), location)).finish()
        with Registry(location) as registry:
            return out, err, rows(registry, "status", "score", "result")

    return run


@needs_fork
@pytest.mark.parametrize(
    ("child", "status", "said"),
    [("sys.exit(7)", 7, ""), ("1 / 0", 1, "ZeroDivisionError"), ("return 5", 0, "")],
)
def test_a_child_that_leaves_the_function_ends(forking, child, status, said):
    out, err, found = forking(child, "status", limit=1)
    assert (out, found) == ("limit\n", [("completed", status, None)])
    assert said in err


@needs_fork
def test_what_a_child_saves_counts_towards_the_budget(forking):
    out, _, found = forking("attempt.save({'cost': 1}); os._exit(0)", "1", budget={"cost": 3})
    assert (out, found) == ("budget\n", [("completed", 1, {"cost": 1})] * 3)


@needs_fork
@pytest.mark.parametrize(
    ("child", "options"),
    [("attempt.complete(1)", {}), ("[each.complete(1) for each in attempt]", {"batch": 2})],
)
def test_a_child_may_complete_the_attempt(forking, child, options):
    out, _, found = forking(f"{child}; os._exit(0)", "None", max_errors=2, **options)
    assert (out, found) == ("complete\n", [("completed", 1, None)] * 5)


@needs_fork
def test_an_answer_waits_for_no_read_after_a_fork(forking):
    """Ctrl-C would lose it there, for only the scheduler holds results while the store is busy."""
    out, _, found = forking("os._exit(0)", "at_next_read(say_who_reads) or 1", limit=1)
    assert (out, found) == ("onetake-run\nlimit\n", [("completed", 1, None)])


@needs_fork
def test_what_was_returned_outlives_a_read_that_fails_after_a_fork(forking):
    out, _, found = forking("os._exit(0)", "at_next_read(fail) or 'paid for'", limit=1)
    assert (out, found) == ("limit\n", [("error", None, {"answer": "paid for"})])


@needs_fork
def test_what_a_child_completed_is_no_error_whatever_its_parent_returns(forking):
    out, _, found = forking("attempt.complete(1); os._exit(0)", "'done'", max_errors=2)
    assert (out, found) == ("complete\n", [("completed", 1, None)] * 5)


@needs_fork
def test_the_last_to_save_counts_in_ones_own_loop_too(registry, location, spawn):
    code = """
        import os, sys, onetake
        with onetake.Registry(sys.argv[1]) as registry:
            for last in ("child", "parent"):
                attempt = registry.reserve()
                attempt.save("first")
                if os.fork() == 0:
                    attempt.save("child")
                    os._exit(0)
                os.wait()
                if last == "parent":
                    attempt.save("parent")
                attempt.complete(1)
    """
    spawn(python(code, location)).finish()
    assert rows(registry, "result") == [("child",), ("parent",)]


def test_an_attempt_says_why_it_cannot_be_pickled_and_an_answer_can_be(registry):
    with registry.reserve() as attempt:
        with pytest.raises(TypeError, match=r"attempt\.item"):
            pickle.dumps(attempt)
        attempt.complete(1)
    assert registry.score(lambda each: pickle.loads(pickle.dumps(each)).score, scorer="j").judged
