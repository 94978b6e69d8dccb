"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from onetake.errors import InputError
from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Found, Mismatch, Reader, Sample, picked, total
from onetake.ledger.records import AttemptStatus
from onetake.text import listed, shortened

ROOT = re.compile(r"\s*(?:(?><\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)\s*)*<testsuites?[\s/>]", re.S)
_DECLARATION = re.compile(r"\A\s*<\?xml\s.*?\?>", re.S)
_NODE_COUNTS = re.compile(r"<!-- (tests|fail) (\d+) -->")
_JEST_FAULT = re.compile(r"Test suite failed to run$|.*Test execution failure: could be caused by")
_JAVA = re.compile(r"\.(java|kt|scala|groovy):\d+\)")

_FLAKY, _RERUN = ("flakyFailure", "flakyError"), ("rerunFailure", "rerunError")  # Surefire's
_RESULTS = ("failure", "error", "skipped")


def _read(file: File) -> Found:
    text = file.text()
    if not ROOT.match(text):  # which also keeps out entities, that could name other files
        raise InputError(f"{file.name} does not start with <testsuites> or <testsuite>.")
    try:
        # The text is decoded already, and a declared encoding would be applied to it again.
        root = ElementTree.fromstring(_DECLARATION.sub("", text))
    except SyntaxError as error:
        raise InputError(f"{file.name} is not valid XML: {error}.") from None
    node = dict(_NODE_COUNTS.findall(text[-1000:]))
    root.attrib.update({"tests": node["tests"], "failures": node["fail"]} if node else {})
    seen, number = Counter[tuple[str | None, str]](), 0
    for suite in (each for each in root.iter() if each.tag in ("testsuites", "testsuite")):
        tests = [*_tests(suite)]
        yield from _mismatches(file, suite, tests)
        for tries in tests:
            case = tries[0][0]
            # Where each class is a suite, the suites are not tasks.
            task = suite.get("name") if suite.tag == "testsuite" else None
            task = None if task in ("", case.get("classname")) else task
            name = ".".join(picked(case.attrib, "classname", "name").values())
            is_named, name = bool(name.strip(". ")), name.strip() or "(no name)"
            if tries[-1][1] == "completed" and not (is_named and file.options.get("trials")):
                seen[task, name] += 1
                name += f" ({seen[task, name]})" if seen[task, name] > 1 else ""
            number += 1
            for index, (entry, status, result) in enumerate(tries, 1):
                told = picked(entry.attrib, "classname", "name", "time")
                told |= picked(getattr(result, "attrib", None), "message")
                where = f"{file.name} testcase {number}" + (f" try {index}" if tries[1:] else "")
                yield Sample(where, name, status, int(result is None), told, task=task)
    twice = [name for (_, name), n in seen.items() if n > 1 and name not in (".", "(no name)")]
    has_ids = any(value for name, value in file.options.items() if name.startswith("id_"))
    # Node and Jest write a test once, however often it was tried.
    if twice and not (has_ids or node or root.get("name") == "jest tests"):
        tasks = {task for task, _ in seen}
        ids = "--id-fields task,id" if len(tasks) > 1 and None not in tasks else "--id-field id"
        raise InputError(
            f"{file.name} has several tests named {listed(twice)}. Nothing was imported. If they "
            f"are reruns, give --trials. If they are different tests, give --format junit {ids}."
        )


def _tests(suite: Any) -> Iterator[list[tuple[Any, AttemptStatus, Any]]]:
    """Each test's tries: the entry, the status, and the element that says why it did not pass."""
    cases = suite.findall("testcase")
    last = {(case.get("classname"), case.get("name")): case for case in cases}
    size, errors = total(suite.attrib, "tests"), total(suite.attrib, "errors")
    # pytest-rerunfailures leaves an empty entry for each failed try, and does not count it.
    is_pytest = suite.get("name") == "pytest"
    has_reruns = size == len(last) or (is_pytest and (size != len(cases) or errors))
    # Jest does not count a todo, which it writes as a pass that took no time.
    instant = [c for c in cases if c.get("time") == "0" and c.text and _ending(c)[1] is None]
    extras = sum(not _JEST_FAULT.match(case.get("classname", "")) for case in cases) - size
    todos = set(instant) if size and len(instant) == extras else ()
    failed: dict[Any, list[Any]] = {}
    for case in cases:
        key, (status, result) = (case.get("classname"), case.get("name")), _ending(case)
        if result is None and has_reruns and last[key] is not case and not case.text:
            failed.setdefault(key, []).append(case)
        elif result is not None or any(key) or size >= len(cases):  # or pytest was interrupted
            earlier: AttemptStatus = "error" if status == "error" else "completed"
            yield [
                *((each, earlier, each) for each in failed.pop(key, ())),
                *((case, "completed", each) for each in case if each.tag in _FLAKY),
                (case, "aborted" if case in todos else status, result),
                *((case, status, each) for each in case if each.tag in _RERUN),
            ]


def _ending(case: Any) -> tuple[AttemptStatus, Any]:
    result = next((each for each in case if each.tag in _RESULTS), None)
    if _JEST_FAULT.match(case.get("classname", "")):  # of a whole file, written as if a test
        return "error", case if result is None else result
    if case.find("failure") is not None and case.find("skipped[@type='todo']") is None:
        return "completed", result
    if (error := case.find("error")) is not None:
        # To Java's runners, any exception in a test but an assertion's is an error.
        is_java = "." in error.get("type", "") or _JAVA.search(error.text or "")
        return "completed" if is_java and case.get("name") else "error", result
    was_left = case.get("status") in ("notrun", "disabled")  # GoogleTest's and CTest's
    return "aborted" if result is not None or was_left else "completed", result


def _mismatches(file: File, suite: Any, tests: list[list[Any]]) -> Found:
    """Runners differ on whether they count reruns and inner suites, so any of those may."""
    said = f"{file.name}, in {suite.get('name') or suite.tag!r},"
    for fault in suite.findall("error") + suite.findall("failure"):
        message = shortened(fault.get("message") or fault.text or "")
        yield Mismatch(f"{said} has an error outside any test ({message!r}), so tests are missing")
    tags = Counter(each.tag for each in suite.iterfind(".//*"))
    faults = sum(tags[tag] for tag in ("error", *_FLAKY, *_RERUN))
    failing = sum(each.find(".//failure") is not None for each in suite.iterfind(".//testsuite"))
    size, bad = total(suite.attrib, "tests"), total(suite.attrib, "failures", "errors")
    found = tags["testcase"], tags["failure"] + tags["error"]
    has_less = size > found[0] + tags["testsuite"] + faults
    has_less |= bad > tags["failure"] + faults + failing
    plain = [tries[0][2] for tries in tests if tries[0][1] == "completed" and not tries[1:]]
    # Where Jest's todos cannot be told from its quickest passes, these are too many.
    ran = size - (total(suite.attrib, "skipped") if len(tests) > size else 0)
    has_more = "tests" in suite.attrib and len(plain) > ran
    has_more |= "failures" in suite.attrib and len(plain) - plain.count(None) > bad
    if has_less or (has_more and not faults and suite.tag == "testsuite"):
        yield Mismatch(
            f"{said} states {size:,} tests of which {bad:,} failed, "
            f"but lists {found[0]:,} and {found[1]:,}"
        )


READER = Reader("junit", _read, "name", patterns=("*.xml",))
