"""Watch a whole pytest session, and print and save its report.

Only the main process does that. The workers of pytest-xdist are child processes, which its watch
follows.
"""

import argparse
import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from warmcache.backends.guard import Guard
from warmcache.model.capture import Unfollowed
from warmcache.model.events import COLLECTION
from warmcache.model.refusal import Refusal
from warmcache.pytest_tests import FollowedTests
from warmcache.session.children import watched_process
from warmcache.session.children.environment import RunningTest
from warmcache.session.run.command import Outputs, check_outputs
from warmcache.session.run.output import NOT_CHECKED, save, verify_status
from warmcache.session.watch import watching

_IS_WATCHED = "warmcache_is_watched"  # the key in the data that a worker sends when it ends


def start(config: pytest.Config, options: argparse.Namespace) -> object:
    """Start watching, and return the plugin for this process."""
    # A pytest that a test starts inherits xdist's variable too, but it has that test's name.
    is_a_worker = "PYTEST_XDIST_WORKER" in os.environ and RunningTest.name == COLLECTION
    config.pluginmanager.register(FollowedTests(config), "warmcache-tests")
    if is_a_worker:
        return _Worker()
    return _Suite(config, options)


class _Worker:
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        output = getattr(session.config, "workeroutput", {})
        output[_IS_WATCHED] = watched_process.has_joined()


class _Suite:
    def __init__(self, config: pytest.Config, options: argparse.Namespace) -> None:
        self._outputs = Outputs(_file(options.warmcache_json), _file(options.warmcache_html))
        try:
            check_outputs(self._outputs, "--warmcache-")
        except Refusal as error:
            raise pytest.UsageError(str(error)) from None
        self._tests: set[str] = set()
        self._text = ""
        self._watch = ExitStack()
        config.add_cleanup(self._watch.close)  # pytest can stop before a session begins
        watch = watching(
            f"pytest in {config.rootpath}",
            tuple,
            verify=options.warmcache_verify,
            accepted_names=tuple(options.warmcache_skip or ()),
        )
        self._report = self._watch.enter_context(watch)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tests.add(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            reason = "crashed or was interrupted"
        elif not getattr(node, "workeroutput", {}).get(_IS_WATCHED):
            reason = "could not be watched"
        else:
            return
        self._report.unfollowed.append(Unfollowed(None, reason, node.gateway.id))

    @pytest.hookimpl(trylast=True)  # after xdist has waited for its workers
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput"):  # a worker that the main process cannot follow
            return
        report = self._report
        del self._report  # pytest is about to run full collections, which would visit every event
        report.status = int(session.exitstatus)
        report.tests_run = len(self._tests)
        if report.verifies:  # without a report, no check has passed
            session.exitstatus = report.status or NOT_CHECKED
        with Guard(self._explain_failure), _collector_paused():
            self._watch.close()
            not_saved = save(report, "pytest", self._outputs.json, self._outputs.html)
            self._text = f"{report}\n{not_saved}"
            if report.verifies:
                session.exitstatus, gaps = verify_status(report)
                if session.exitstatus and not (report.status or gaps):
                    gaps = ["The tests passed, but the report has a finding about stale code."]
                self._text += "".join(f"warmcache: failed. {gap}\n" for gap in gaps)

    def _explain_failure(self, error: Exception) -> None:
        kind = type(error).__name__
        self._text = f"warmcache: there is no report, because creating it raised {kind}\n"

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._text:
            terminalreporter.section("warmcache")
            terminalreporter.write(self._text)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector.

    A report creates many objects. Those would start collections that visit every object of the
    suite and of its libraries, which takes longer than creating the report.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _file(name: str | None) -> Path | None:
    if name is None:
        return None
    return Path(name).absolute()  # a test may change the current folder
