"""The session that a check runs in, and the report that it leaves. Both are those of package testrun."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import TypedDict

SESSION = "MM_TEST_SESSION"
# What a test starts gets the session under this name, which asks only for coverage.
COVER = "MM_PYTHON_COVER"
MAX_OUTPUT = 32 << 10
ORDER = ("", "skip", "pass", "fail")

text = os.environ.get(SESSION) or os.environ.get(COVER) or "{}"
settings = json.loads(text)
root: str = os.path.realpath(settings.get("Root", "."))
cover: list[str] = settings.get("Cover") or []
only: set[str] = set(settings.get("Only") or [])
skip: set[str] = set(settings.get("Skip") or [])
known: list[str] = settings.get("Known") or []


class Suite(TypedDict, total=False):
    tests: dict[str, str]
    output: dict[str, str]
    seconds: float
    failed: bool
    unbuilt: bool
    build_output: str


def save(**report: object) -> None:
    # Not tempfile: a test may have left its source of random names patched or seeded.
    with open(os.path.join(settings["Reports"], "python-" + os.urandom(8).hex()), "x", encoding="ascii") as file:
        json.dump(report, file)


def suite_of(file: str) -> str:
    return os.path.relpath(os.path.realpath(file), root)


def steady(name: str) -> str:
    """Returns a test's name without what differs from run to run, and without a slash."""
    name = name.replace(root + "/", "").replace(os.environ.get("TMPDIR", "/tmp") + "/", "tmp/")
    return re.sub(r"\bat 0x[0-9a-f]+", "at 0x", name).replace("/", "|")


def is_wanted(name: str) -> bool:
    return name not in skip and (not only or name in only)


def is_known(suite: str, test: str) -> bool:
    return any(name == test or name.endswith("." + test) and f"/{suite}.{test}".endswith("/" + name) for name in known)


def excerpt(output: str) -> str:
    """Cuts at line ends only, so that no secret is split before it is redacted."""
    if len(output) <= 2 * MAX_OUTPUT:
        return output
    return output[:MAX_OUTPUT].rpartition("\n")[0] + "\n[cut]\n" + output[-MAX_OUTPUT:].partition("\n")[2]


class Run:
    """One run of a test runner. While it lasts, any other runner is the business of the test that starts it."""

    current: Run | None = None

    def __init__(self) -> None:
        self.suites: dict[str, Suite] = {}
        Run.current = self

    @staticmethod
    def begin() -> Run | None:
        return Run() if Run.current is None and SESSION in os.environ else None

    def hide_session(self) -> None:
        os.environ.pop(SESSION, None)
        if cover:
            os.environ[COVER] = text

    def suite(self, key: str) -> Suite:
        return self.suites.setdefault(key, {"tests": {}, "output": {}, "seconds": 0.0})

    def note(self, key: str, name: str, status: str, output: str = "", seconds: float = 0.0) -> None:
        suite = self.suite(key)
        was = suite["tests"].get(name, "")
        suite["tests"][name] = max(was, status, key=ORDER.index)
        suite["seconds"] = suite["seconds"] + seconds
        if status == "fail":
            suite["failed"] = True
        if output and suite["tests"][name] == status:
            earlier = suite["output"].get(name, "") if was == status else ""
            suite["output"][name] = excerpt(earlier + output + "\n")

    def note_unbuilt(self, key: str, output: str) -> None:
        self.suite(key).update({"failed": True, "unbuilt": True, "build_output": excerpt(output)})

    def is_excused(self) -> bool:
        """Tells whether tests failed, and only known ones."""
        failed = [(key, name) for key, suite in self.suites.items() for name, status in suite["tests"].items() if status == "fail"]
        return bool(failed) and all(is_known(*test) for test in failed) and not any("unbuilt" in s for s in self.suites.values())

    def end(self) -> None:
        measured = sys.modules.get("mm_cover")
        save(suites=self.suites, coverage=measured.coverage(whole=True) if measured else {})
        os.environ.pop(COVER, None)
        os.environ[SESSION] = text
        Run.current = None
