"""The pytest plugin, which adds `--warmcache` and `@pytest.mark.max_compiles(n)`.

pytest imports this module in every run. So we import the rest of the tool only if a run uses the
option or the marker.
"""

from __future__ import annotations  # older versions of pytest lack some of these types

import pytest

MARKER = "max_compiles"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--warmcache", action="store_true", help="list each test's JIT compiles")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{MARKER}(n, loads=None, eager=True): fail if the test compiles more often"
    )
    config.pluginmanager.register(_Summary(), "warmcache-summary")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("warmcache") or any(item.get_closest_marker(MARKER) for item in items):
        from warmcache.pytest_watching import WatchedTests

        config.pluginmanager.register(WatchedTests(config, MARKER), "warmcache-watching")


class _Summary:
    """Print the summary.

    It uses only the tests' reports, because xdist runs tests in other processes.
    """

    def __init__(self) -> None:
        self._lines: list[tuple[float, str]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._lines += getattr(report, "warmcache", ())

    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter, config: pytest.Config
    ) -> None:
        if self._lines or config.getoption("warmcache"):
            terminalreporter.section("warmcache")
            costliest = sorted(self._lines, key=lambda each: -each[0])
            for _, text in costliest or [
                (
                    0,
                    "No test compiled anything or loaded anything from disk, apart from its "
                    "fixtures.",
                )
            ]:
                terminalreporter.line(text)
