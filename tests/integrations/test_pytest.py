"""The plug-in, in real pytest processes, which find it by its entry point."""

import os
import sys
import textwrap
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import onetake
from tests.support.credentials import hex_key
from tests.support.processes import posix_only, until

# Notes each body that starts. The one named in HOLD then waits for a file.
CONFTEST = """
import os, pathlib, time, pytest

HERE = pathlib.Path(__file__).parent

def pytest_runtest_call(item):
    with open(HERE / f"ran-{os.getpid()}", "a", encoding="utf-8") as file:
        print(item.name, file=file)
    if item.name == os.environ.get("HOLD"):
        (HERE / f"holding-{item.name}").touch()
        while not (HERE / "go").exists():
            time.sleep(0.01)
"""
FIRST = """
import pytest

@pytest.fixture(scope="module", autouse=True)
def resource():
    yield

def test_a(): pass
def test_b(): assert "four" == "five"
def test_c(): assert 0
"""
SECOND = """
def test_d(): pass
def test_e(): pass
"""
SCORES = {"test_a": 1, "test_b": 0, "test_c": 0, "test_d": 1, "test_e": 1}
FIGURE = "default: 5/5 tests (3 passed, 2 failed); mean 0.6 over 5"
XDIST = ("-p", "xdist", "-n")


def write(folder=".", **modules):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, code in {"conftest": CONFTEST, **modules}.items():
        Path(folder, f"{name}.py").write_text(textwrap.dedent(code), "utf-8")


def ran(folder="."):
    files = Path(folder).glob("ran-*")
    return Counter(name for file in files for name in file.read_text("utf-8").splitlines())


def history(location="results", participant="default"):
    with onetake.Registry(location) as registry:
        return registry.history(participant)


def scores(*where):
    return {a.item.rpartition("::")[2]: a.score for a in history(*where) if a.canonical}


def junit(path):
    """Each test's outcome, as the tags inside its element."""
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): [each.tag for each in case] for case in cases}


@pytest.fixture
def start(spawn):
    """Start pytest with no other plug-in, since those take most of its time."""

    def start(*words, cwd=None, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
        return spawn([sys.executable, "-m", "pytest", "-p", "onetake", *words], cwd=cwd, env=env)

    return start


@pytest.fixture
def run(start):
    return lambda *words, status, **options: "".join(start(*words, **options).finish(status))


def wait_until_holding(runner, name):
    until(lambda: Path(f"holding-{name}").exists() or runner.poll() is not None)
    assert runner.poll() is None, runner.finish(None)


def wait_until_waiting(runner):
    while "waiting for" not in (line := runner.stderr.readline()):
        assert line, runner.finish(None)


@pytest.mark.parametrize("beside", [(), (*XDIST, "2")], ids=["alone", "xdist"])
def test_two_runners_with_one_killed_give_the_figure_of_pytest_by_itself(
    start, beside, tmp_path_factory
):
    write(test_first=FIRST, test_second=SECOND)
    write(copy := tmp_path_factory.mktemp("copy"), test_first=FIRST, test_second=SECOND)
    by_itself = start("--junitxml=report.xml", cwd=copy)
    victim = start("--onetake", "results", HOLD="test_c")
    wait_until_holding(victim, "test_c")
    survivor = start("--onetake", "results", "--junitxml=report.xml", *beside)
    wait_until_waiting(survivor)
    victim.crash()

    output, _ = survivor.finish(1)
    assert "2 failed, 3 passed" in by_itself.finish(1)[0]
    assert "2 failed, 3 passed" in output
    assert FIGURE in output
    assert junit("report.xml") == junit(copy / "report.xml")
    assert "assert 'four' == 'five'" in Path("report.xml").read_text("utf-8")  # the victim's
    assert scores() == SCORES
    assert ran() == Counter([*SCORES, "test_c"])


def test_a_runner_whose_own_share_passed_waits_and_fails_for_the_others(start):
    write(test_first=FIRST, test_second=SECOND)
    first = start("--onetake", "results", "test_first.py::test_c", HOLD="test_c")
    wait_until_holding(first, "test_c")
    second = start("--onetake", "results", "-k", "not test_b")
    wait_until_waiting(second)
    Path("go").touch()
    first.finish(1)
    output, _ = second.finish(1)
    assert "FAILED test_first.py::test_c" in output
    assert "4/5 tests (3 passed, 1 failed, 1 open)" in output
    assert ran() == Counter(["test_a", "test_c", "test_d", "test_e"])


def test_a_test_that_was_retired_and_added_again_is_reported_by_its_new_result(start):
    write(test_first=FIRST)
    a, b, c = ids = [f"test_first.py::test_{each}" for each in "abc"]
    with onetake.Registry("results", items=ids) as registry:
        registry.run(lambda attempt: 1, item=[a, c])
        registry.retire(c, "it could not fail")
        registry.add([c])
        runner = start("--onetake", "results", HOLD="test_b")
        wait_until_holding(runner, "test_b")
        registry.reserve(item=c).complete(0)
    Path("go").touch()
    output, _ = runner.finish(1)
    assert f"FAILED {b}" in output
    assert f"FAILED {c} - its score is 0" in output
    assert ran() == Counter(["test_b"])


def test_errors_and_skips_stay_open_and_wrong_answers_do_not(run):
    write(
        test_all="""
        import os, unittest, pytest

        def fault():
            assert "MENDED" in os.environ, "no connection"

        @pytest.fixture
        def bad_setup(): fault()
        @pytest.fixture
        def bad_teardown(): yield; fault()

        def test_setup(bad_setup): pass
        def test_teardown(bad_teardown): pass
        def test_wrong_and_teardown(bad_teardown): fault()
        def test_wrong(): fault()
        @pytest.mark.skipif("MENDED" not in os.environ, reason="no GPU")
        def test_skipped(): pass
        @pytest.mark.xfail(reason="hard")
        def test_xfailed(bad_teardown): fault()
        @pytest.mark.xfail
        def test_xpassed(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        def test_subtests(subtests):
            with subtests.test(): fault()
            with subtests.test(): pass
        def test_moves(record_property):
            record_property("cost", 0.25)
            os.chdir("..")
        class Case(unittest.TestCase):
            def test_unittest(self):
                with self.subTest(): fault()
        def test_interrupted():
            if "MENDED" not in os.environ: raise KeyboardInterrupt
        """
    )
    output = run("--onetake", "results", status=2)
    assert "8/12 tests (2 passed, 5 failed, 1 xfailed, 1 skipped, 3 open)" in output
    left = {a.item: (a.status, a.reason.splitlines()[0]) for a in history() if not a.canonical}
    assert left == {
        "test_all.py::test_setup": ("error", "setup: AssertionError: no connection"),
        "test_all.py::test_teardown": ("error", "teardown: AssertionError: no connection"),
        "test_all.py::test_skipped": ("aborted", "skipped: no GPU"),
        "test_all.py::test_interrupted": ("aborted", "KeyboardInterrupt"),
    }

    before = ran()
    output = run("--onetake", "results", "--junitxml=report.xml", status=1, MENDED="1")
    assert ran() - before == Counter(name.partition("::")[2] for name in left)
    assert "5 failed, 5 passed, 1 xfailed, 1 xpassed" in output
    assert "12/12 tests (6 passed, 5 failed, 1 xfailed); mean 0.5455 over 11" in output
    report = junit("report.xml")
    assert [report[name] for name in ("test_subtests", "test_xfailed", "test_moves")] == [
        ["failure"],
        ["skipped"],
        ["properties"],
    ]
    with onetake.Registry("results") as registry:
        assert registry.summary(metric="properties.cost").total == 0.25


def test_a_wider_fixture_is_torn_down_after_a_test_that_is_passed_over(run):
    broken = FIRST.replace("yield", "yield; raise OSError('cannot close')")
    write(test_first=broken, test_second=SECOND)
    ids = [f"test_first.py::test_{each}" for each in "abc"]
    with onetake.Registry("results", items=ids) as registry:
        registry.run(lambda attempt: 1, item=ids[1:])
    output = run("--onetake", "results", status=1)
    assert "ERROR at teardown of test_c" in output
    assert "5 passed, 1 error" in output
    assert ran() == Counter(["test_a", "test_d", "test_e"])


def test_the_pool_grows_and_ids_do_not_depend_on_where_pytest_starts(run):
    write("tests", test_first=FIRST)
    mine = ("--onetake-as", "model-a")
    output = run("--onetake", "../results", *mine, "-k", "test_a", cwd="tests", status=0)
    assert "model-a: 1/3 tests (1 passed, 2 open)" in output
    with onetake.Registry("results") as registry:
        registry.retire("tests/test_first.py::test_b", "it is wrong")
    retired = run("--onetake", "results", *mine, "tests/test_first.py::test_b", status=0)
    assert "1 skipped" in retired

    write("tests", test_second=SECOND)
    assert "model-a: 4/4 tests" in run("--onetake", "results", *mine, status=1)
    assert ran("tests") == Counter(["test_a", "test_c", "test_d", "test_e"])


def test_long_and_odd_ids_stay_apart(run):
    Path("pytest.ini").write_text(
        "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true"
    )
    write(
        conftest="",
        test_odd=r"""
        import pytest

        @pytest.mark.parametrize("text", ["x" * 2000, "x" * 2001, "a\nb", r"a\nb", "日本 ::*"])
        def test_it(text): assert len(text) % 2
        """,
    )
    assert "5/5 tests (2 passed, 3 failed)" in run("--onetake", "results", status=1)
    assert history()[-1].item == "test_odd.py::test_it[日本 ::*]"


def test_a_crashed_xdist_worker_leaves_its_test_open(run):
    write(test_crash="import os\ndef test_crash(): os._exit(1)\ndef test_next(): pass")
    assert "1/2 tests (1 passed, 1 open)" in run("--onetake", "results", *XDIST, "1", status=1)
    assert [each.status for each in history()] == ["abandoned", "completed"]


def test_a_worker_that_crashes_in_a_test_that_it_came_back_to_fails_the_run(start):
    write(test_crash="import os\ndef test_crash(): os._exit(1)\ndef test_next(): pass")
    with onetake.Registry("results", items=["test_crash.py::test_crash"]) as registry:
        registry.reserve()
        runner = start("--onetake", "results", *XDIST, "1")
        wait_until_waiting(runner)
    assert "leaving 1 unreported" in runner.finish(1)[0]


@posix_only("fork")
def test_a_forked_child_that_returns_to_pytest_records_nothing(run):
    write(
        test_fork="""
        import os

        def test_fork():
            assert os.fork()
            os.wait()
        def test_next(): pass
        """
    )
    run("--onetake", "results", status=0)
    assert [each.score for each in history()] == [1, 1]
    assert ran() == Counter(["test_fork", "test_next"])


def test_another_pool_is_refused_and_left_as_it_was(run):
    write(test_second=SECOND)
    with onetake.Registry("results", items=["question-1"]) as registry:
        assert "use another registry" in run("--onetake", "results", status=2)
        assert [item.id for item in registry.items()] == ["question-1"]
    assert not ran()


def test_tests_of_one_name_are_refused(run):
    write(test_second=SECOND)
    twice = ("--keep-duplicates", "test_second.py", "test_second.py")
    assert "would share one result" in run("--onetake", "results", *twice, status=2)
    assert not Path("results").exists()


def test_a_registry_that_hides_pytests_settings_is_refused(run):
    write("project", test_second=SECOND)
    Path("project/pytest.ini").write_text("[pytest]")
    assert "2/2 tests" in run("--onetake=../results", cwd="project", status=0)
    assert "--onetake=../results" in run("--onetake", "../results", cwd="project", status=4)


@pytest.mark.parametrize("words", [(), ("--onetake", "results", "--collect-only")])
def test_without_the_flag_or_a_run_nothing_heavy_is_loaded_and_nothing_changes(run, words):
    write(
        conftest="""
        import sys

        def pytest_sessionfinish(session):
            heavy = {"onetake.registry", "sqlite3", "psutil", "rich", "jinja2", "chardet"}
            assert not heavy & set(sys.modules)
            manager = session.config.pluginmanager
            ours = [p for p in manager.get_plugins() if "onetake." in repr(p)]
            hooks = {hook.name for plugin in ours for hook in manager.get_hookcallers(plugin)}
            assert hooks == {"pytest_addoption", "pytest_configure"}
        """,
        test_second=SECOND,
    )
    assert "whole pool" not in run(*words, status=0)
    assert {path.name for path in Path().glob("[!._]*")} == {"conftest.py", "test_second.py"}


def test_a_traceback_is_stored_without_its_key_and_this_machines_paths(run, tmp_path):
    code = """
        import json, os, pytest

        @pytest.fixture
        def credentials():
            return os.environ["AZURE_OPENAI_API_KEY"]

        @pytest.fixture
        def broken(credentials):
            json.loads(credentials)

        def test_compares(credentials):
            assert credentials == __file__

        def test_needs(broken): pass
    """
    write(test_keys=code)
    run("--onetake", "results", status=1, AZURE_OPENAI_API_KEY=(key := hex_key("pytest")))
    text = str([(each.reason, each.result) for each in history()])
    assert "credentials = '***'" in text
    for private in (key[:12], key[-12:], str(tmp_path), os.path.dirname(os.__file__)):
        assert private not in text
