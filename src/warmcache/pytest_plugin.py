"""The pytest plugin, which adds `--warmcache`, its related options and two markers.

pytest imports this module in every run. So we import the rest of the tool only if a run uses an
option or a marker.
"""

from __future__ import annotations  # older versions of pytest lack some of these types

import argparse
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

_REPORT = "warmcache-report"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warmcache")
    group.addoption("--warmcache", action="store_true", help="report the suite's JIT compiles")
    for option, form in (("--warmcache-json", "JSON"), ("--warmcache-html", "a web page")):
        group.addoption(option, metavar="FILE", help=f"also write the report to FILE, as {form}")
    group.addoption(
        "--warmcache-verify",
        action="store_true",
        help="check that cached code is still right, as `warmcache verify` does",
    )
    group.addoption(
        "--warmcache-skip",
        action="append",
        metavar="NAME",
        help="with --warmcache-verify, accept this function or package without a check; can be "
        "repeated",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _start_report(early_config, early_config.known_args_namespace)  # a conftest.py can compile


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "max_compiles(n, loads=None, eager=True): fail if the test compiles more often",
        "no_verify: do not trace or compile again to check this test's calls",
    ):
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(_Warnings(), "warmcache-warnings")
    _start_report(config, config.option)  # in case a conftest.py has loaded this plugin


def _start_report(config: pytest.Config, options: argparse.Namespace) -> None:
    has_a_file = options.warmcache_json is not None or options.warmcache_html is not None
    is_wanted = options.warmcache or options.warmcache_verify or has_a_file
    if is_wanted and not config.pluginmanager.has_plugin(_REPORT):
        _import_without_rewriting(config)
        from warmcache.pytest_report import start

        config.pluginmanager.register(start(config, options), _REPORT)


class _OurModules:
    """Finds our modules before pytest's import hook does.

    pytest rewrites the assertions in all modules of a plugin's package, and so cannot use their
    installed bytecode. That would delay the first run in each new environment, as in every CI job.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith("warmcache."):
            return PathFinder.find_spec(name, path)
        return None


def _import_without_rewriting(config: pytest.Config) -> None:
    finder = _OurModules()
    sys.meta_path.insert(0, finder)

    def remove() -> None:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)

    config.add_cleanup(remove)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if any(item.get_closest_marker("max_compiles") for item in items):
        from warmcache.pytest_markers import Limits

        config.pluginmanager.register(Limits(config), "warmcache-limits")
    if any(item.get_closest_marker("no_verify") for item in items):
        from warmcache.pytest_markers import Exemptions

        config.pluginmanager.register(Exemptions(), "warmcache-exemptions")


class _Warnings:
    """Print the warnings of `max_compiles`.

    It uses only the tests' reports, because xdist runs tests in other processes.
    """

    def __init__(self) -> None:
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._lines += getattr(report, "warmcache", ())

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("warmcache: max_compiles")
            for line in self._lines:
                terminalreporter.line(line)
