"""Reports unittest's results test by test, under the names that pytest would give."""

from __future__ import annotations

import os
import re
import sys
import unittest

import mm_session

# How unittest describes a failure of setUpClass, tearDownModule and their like.
FIXTURE = re.compile(r"(\w+) \((.*)\)")


def place_of(test: unittest.TestCase) -> tuple[str, str]:
    """Returns a test's suite and name. The name is empty for a module that could not be imported."""
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    if type(test).__module__ == "unittest.loader":
        return file_of(test.id().split(".", 3)[3]), ""
    fixture = FIXTURE.fullmatch(test.id())
    dotted = f"{fixture[2]}.{fixture[1]}" if fixture else test.id()
    module = type(test).__module__
    if not dotted.startswith(module + "."):
        module = dotted
        while "." in module and module not in sys.modules:
            module = module.rpartition(".")[0]
    return file_of(module), mm_session.steady(dotted[len(module) + 1 :].replace(".", "::", 1) or dotted)


def file_of(module: str) -> str:
    file: str | None = getattr(sys.modules.get(module), "__file__", None)
    if file:
        return mm_session.suite_of(file)
    relative = module.replace(".", "/")
    places = [os.path.join(folder, relative + end) for folder in sys.path for end in (".py", "/__init__.py")]
    return mm_session.suite_of(next(filter(os.path.exists, places), relative + ".py"))


def keep_wanted(suite: unittest.TestSuite) -> None:
    for inner in suite:
        if isinstance(inner, unittest.TestSuite):
            keep_wanted(inner)
    suite._tests = [test for test in suite if not isinstance(test, unittest.TestCase) or is_wanted(test)]


def is_wanted(test: unittest.TestCase) -> bool:
    name = place_of(test)[1]
    return not name or mm_session.is_wanted(name)


def report(run: mm_session.Run, started: list[tuple[str, str]], result: unittest.TestResult) -> None:
    unexpected = [(test, "It was expected to fail.") for test in result.unexpectedSuccesses]
    for test, output in [*result.errors, *result.failures, *unexpected]:
        suite, name = place_of(test)
        if name:
            run.note(suite, name, "fail", output)
        else:
            run.note_unbuilt(suite, output)
    skipped = {place_of(test): why for test, why in [*result.skipped, *result.expectedFailures] if type(test).__name__ != "_SubTest"}
    for suite, name in [*started, *skipped]:
        if name:
            run.note(suite, name, "skip" if (suite, name) in skipped else "pass", skipped.get((suite, name), ""))


def watch() -> None:
    """Wraps the outermost run of a suite, whichever runner makes it."""
    run_suite = unittest.TestSuite.run

    def run(self: unittest.TestSuite, result: unittest.TestResult, debug: bool = False) -> unittest.TestResult:
        current = mm_session.Run.begin() if isinstance(result, unittest.TestResult) else None
        if not current:
            return run_suite(self, result, debug)
        current.hide_session()
        if mm_session.only or mm_session.skip:
            keep_wanted(self)
        started: list[tuple[str, str]] = []
        stop_test = result.stopTest

        def note_stop(test: unittest.TestCase) -> None:
            started.append(place_of(test))
            stop_test(test)

        result.stopTest = note_stop
        try:
            return run_suite(self, result, debug)
        finally:
            result.stopTest = stop_test
            report(current, started, result)
            if current.is_excused():
                result.wasSuccessful = lambda: True
            current.end()

    unittest.TestSuite.run = run
