"""A plugin that reports pytest's results test by test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import traceback
from typing import TYPE_CHECKING, Any

import mm_session
import pytest

if TYPE_CHECKING:
    from collections.abc import Generator


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    run = mm_session.Run.begin()
    if run:
        early_config.pluginmanager.register(Reporter(early_config, run), "mm_reporter")
        early_config.add_cleanup(run.end)
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if run and error and hasattr(error, "path"):  # a conftest.py that cannot be imported
        cause = error.__cause__ or error
        run.note_unbuilt(mm_session.suite_of(str(error.path)), "".join(traceback.format_exception(type(cause), cause, cause.__traceback__, -3)))


def name_of(nodeid: str) -> str:
    file, _, name = nodeid.partition("::")
    return mm_session.steady(name or os.path.basename(file))


class Reporter:
    def __init__(self, config: pytest.Config, run: mm_session.Run) -> None:
        self.config = config
        self.run = run
        self.files: dict[str, str] = {}

    def suite_of(self, nodeid: str) -> str:
        file = nodeid.partition("::")[0]
        if file not in self.files:
            self.files[file] = mm_session.suite_of(os.path.join(str(getattr(self.config, "rootpath", ".")), file))
        return self.files[file]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        # No sooner, since xdist's workers need the session.
        self.run.hide_session()
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if mm_session.is_wanted(name_of(item.nodeid))]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.run.note_unbuilt(self.suite_of(report.nodeid), report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            status, output = "fail", "\n".join([report.longreprtext, *(text for _, text in report.sections)])
        elif report.skipped:
            status, output = "skip", getattr(report, "wasxfail", "") or report.longreprtext
        elif report.passed and report.when == "call":
            status, output = "pass", ""
        else:
            return
        self.run.note(self.suite_of(report.nodeid), name_of(report.nodeid), status, output, report.duration)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == 1 and self.run.is_excused() or session.exitstatus == 5 and (mm_session.only or mm_session.skip):
            session.exitstatus = 0
