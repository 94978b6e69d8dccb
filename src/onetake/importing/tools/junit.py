"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, picked, total
from onetake.ledger.records import AttemptStatus
from onetake.text import listed, shortened

_ROOT = re.compile(r"\s*(?:(?><\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)\s*)*<testsuites?[\s/>]", re.S)
_DECLARATION = re.compile(r"\A\s*<\?xml\s.*?\?>", re.S)

_COUNTED = {"tests": "", "failures": "[failure]", "errors": "[error]", "skipped": "[skipped]"}


def _recognises(start: Any) -> bool:
    return isinstance(start, str) and _ROOT.match(start) is not None


def _read(file: File) -> Found:
    with needs_extra("formats", f"Reading {file.name}", "junitparser"):
        import junitparser
    text = file.text()
    if not _ROOT.match(text):  # which also keeps out entities, that could name other files
        raise InputError(f"{file.name} does not start with <testsuites> or <testsuite>.")
    try:
        # The text is decoded already, and a declared encoding would be applied to it again.
        suites = list(junitparser.JUnitXml.fromstring(_DECLARATION.sub("", text)))
    except SyntaxError as error:
        raise InputError(f"{file.name} is not valid XML: {error}.") from None
    seen = Counter[tuple[str | None, str]]()
    for number, (suite, case) in enumerate(_cases(suites, junitparser), 1):
        status: AttemptStatus = "completed"
        if not case.is_failure and not case.is_passed:
            status = "error" if case.is_error else "aborted"
        elif case._elem.get("status") in ("notrun", "disabled"):  # GoogleTest's and CTest's
            status = "aborted"
        # Where each class is a suite, the suites are not tasks.
        task = suite.name if suite.name not in ("", case.classname) else None
        name = ".".join(filter(None, (case.classname, case.name)))
        if status == "completed":
            seen[task, name] += 1
            name += f" ({seen[task, name]})" if seen[task, name] > 1 else ""
        told = {
            "classname": case.classname,
            "name": case.name,
            "time": case._elem.get("time"),  # junitparser would take a decimal comma for thousands
            "message": next((result.message for result in case.result), None),
        }
        where, score = f"{file.name} testcase {number}", int(case.is_passed)
        yield Sample(where, file.name, name, status, score, picked(told, *told), task=task)
    if twice := [name for (_, name), count in seen.items() if count > 1]:
        yield f"{file.name} has several tests named {listed(twice)}: each is an item, with a number"
    for each in (inner for suite in suites for inner in suite._elem.iter("testsuite")):
        for fault in each.findall("error") + each.findall("failure"):
            yield (
                f"{file.name} has an error outside any test, in the suite {each.get('name', '')!r} "
                f"({shortened(fault.get('message') or fault.text or '')!r}). Tests that it kept "
                "from running are not counted, unless the pool has them"
            )
    counts = [_counts(suite._elem) for suite in suites]
    if size := sum(ran for ran, _ in counts):
        rate = 1 - sum(failed for _, failed in counts) / size
        yield Figure(file.name, file.name, "the pass rate, by its suites' counts", rate, size)


def _counts(suite: Any) -> tuple[int, int]:
    """How many tests passed or failed, and how many failed. What is not stated is counted."""
    tests, failures, errors, skipped = (
        total(suite.attrib, name)
        if name in suite.attrib
        else len(suite.findall(f".//testcase{tag}"))
        for name, tag in _COUNTED.items()
    )
    return max(tests - errors - skipped - total(suite.attrib, "disabled"), 0), failures


def _cases(suites: list[Any], junitparser: Any) -> Iterator[tuple[Any, Any]]:
    """Each test, with the suite that it is directly in."""
    waiting = suites[::-1]
    while waiting:
        suite = waiting.pop()
        yield from ((suite, case) for case in suite.iterchildren(junitparser.TestCase))
        waiting += [*suite.iterchildren(junitparser.TestSuite)][::-1]


READER = Reader("junit", _recognises, _read, id_name="name", patterns=("*.xml",))
