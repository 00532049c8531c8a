"""Numba's causes that show only in a later run, and changes that must give no finding."""

import os
import shutil

import pytest

pytestmark = [pytest.mark.no_final_gc, pytest.mark.slow, pytest.mark.any_jax]

NUMBA = """
import os, sys, time, numpy as np, settings
from numba import cfunc, njit, vectorize
from helper import shift
"""
HELPER = "from numba import njit\n@njit\ndef shift(x, by={}):\n    {}\n    return x + by + {}"


@pytest.fixture
def in_numba(project):
    project.write(HELPER.format(0, "", 1), "helper.py")
    project.write("TAX = 1", "settings.py")
    return lambda text: project.write(NUMBA + text)


@pytest.mark.parametrize(
    "kind", ["vectorize(['f8(f8)'], cache=True)", "cfunc('f8(f8)', cache=True)"]
)
def test_numba_entry_of_another_kind_goes_stale_too(project, in_numba, kind):
    in_numba(f"{kind}(lambda x: shift(x) * settings.TAX)")
    assert project.findings() == project.findings() == {}
    project.write("TAX = 2", "settings.py")
    project.write(HELPER.format(0, "", 5), "helper.py")
    assert project.findings().keys() == {"stale-global", "stale-callee"}


def test_numba_entry_is_stale_until_the_change_is_undone(project, in_numba):
    in_numba("njit(cache=True)(lambda x: shift(x) * settings.TAX)(1)")
    assert project.findings() == {}
    project.write("TAX = 2", "settings.py")
    project.write(HELPER.format(0, "", 5), "helper.py")
    for _ in range(2):
        found = project.findings()
        assert "`settings.TAX` was `1` and is now `2`" in found["stale-global"]
        assert "`shift` in helper.py was edited" in found["stale-callee"]
    project.write("TAX = 1", "settings.py")
    project.write("# A comment.\n" + HELPER.format(0, '"""A docstring."""', 1), "helper.py")
    assert project.findings() == {}
    project.write(HELPER.format(7, "", 1), "helper.py")
    assert list(project.findings()) == ["stale-callee"]


def test_numba_entry_that_an_unwatched_run_renewed_is_not_stale(project, in_numba):
    in_numba("RATE = int(sys.argv[1]); njit(cache=True)(lambda: RATE * settings.TAX)()")
    project.report("2")
    shutil.rmtree(project.folder / "__pycache__")
    project.write("TAX = 3", "settings.py")
    project.python("main.py", "7")
    assert project.findings("7") == {}


def test_numba_entry_that_no_watched_run_saved(project, in_numba):
    in_numba("RATE = float(sys.argv[1]); njit(cache=True)(lambda: shift(RATE) * settings.TAX)()")
    project.python("main.py", "2")
    assert "`RATE` was `2.0` and is now `7.0`" in project.findings("7")["stale-global"]
    assert project.findings("2") == {}
    project.write("TAX = 3", "settings.py")
    assert "cannot be right both before and after" in project.findings("2")["stale-global"]


def test_numba_helper_edited_before_any_watched_run(project, in_numba):
    in_numba("njit(cache=True)(lambda: shift(1))()")
    project.python("main.py")
    project.write(HELPER.format(0, "", 5), "helper.py")
    for _ in range(2):
        assert "older than helper.py" in project.findings()["stale-callee"]


def test_numba_files_that_are_all_newer_than_an_unwatched_entry_get_a_note(project, in_numba):
    in_numba("njit(cache=True)(lambda: shift(1))()")
    project.python("main.py")
    for file in project.folder.rglob("*.nb?"):  # as after a checkout
        os.utime(file, (1, 1))
    report = project.report()
    assert report["findings"] == []
    assert "older than helper.py" in report["notes"][0]


def test_numba_without_optimizing_never_saves_a_caller(project, in_numba):
    in_numba("njit(cache=True)(lambda: shift(1))()")
    assert "`NUMBA_OPT=0`" in project.findings(NUMBA_OPT="0")["uncacheable"]


def test_numba_options(project, in_numba):
    in_numba("njit(cache=True, error_model=sys.argv[1])(lambda x: 1 / x)(2.0)")
    project.report("numpy")
    assert "`error_model` was `'numpy'`" in project.findings("python")["stale-options"]
    assert "`boundscheck`" in project.findings("numpy", NUMBA_BOUNDSCHECK="1")["stale-options"]
    assert project.findings("numpy") == {}


def test_numba_options_of_two_dispatchers_in_one_run(project, in_numba):
    in_numba(
        "f = lambda x: x + 1\nfor fast in (False, True): njit(cache=True, fastmath=fast)(f)(1)"
    )
    assert list(project.findings()) == ["stale-options"]


def test_numba_environment_needs_no_watched_run(project, in_numba):
    in_numba("import numba; numba.__version__ = sys.argv[1]; njit(cache=True)(lambda: 1)()")
    project.python("main.py", "0.68.0", NUMBA_CPU_NAME="generic")
    message = project.findings("0.68.0")["environment-changed"]
    # LLVM also says `generic` for a CPU that is too new for it. Then only the features differ.
    assert "the CPU was `generic`" in message or "the CPU's feature list was `unset`" in message
    assert project.findings("0.68.0") == {}
    assert "Numba was `0.68.0` and is now" in project.findings("0.68.9")["environment-changed"]


@pytest.mark.parametrize(
    ("value", "causes"), [("time.time()", ["unstable-key"]), ("sys.argv[1]", [])]
)
def test_numba_closure(project, in_numba, value, causes):
    in_numba(f"def make(n): return njit(cache=True)(lambda: n)\nmake({value})()")
    project.report("a")
    assert list(project.findings("a" if causes else "b")) == causes


def test_numba_damaged_index_is_named_although_the_program_dies(project, in_numba):
    in_numba("njit(cache=True)(lambda: 1)()")
    project.python("main.py")
    (file,) = project.folder.glob("__pycache__/*.nbi")
    file.write_bytes(file.read_bytes()[:-20])
    report = project.report(status=1)
    (found,) = report["findings"]
    assert (found["cause"], report["events"]) == ("damaged-entry", [])
    assert file.name in found["message"]


@pytest.mark.parametrize(
    ("program", "causes"),
    [
        ("numba.config.CACHE_DIR = 'mine'; njit('()', cache=True)(lambda: 1)", []),
        (
            "os.environ['NUMBA_CACHE_DIR'] = 'x'; njit('()', cache=True)(lambda: 1)",
            ["cache-dir-ignored"],
        ),
        (
            "f = njit(cache=True)(lambda: 1); numba.config.CACHE_DIR = 'x'; f()",
            ["cache-dir-ignored"],
        ),
    ],
)
def test_numba_directory(project, in_numba, program, causes):
    in_numba(f"import numba; {program}")
    assert list(project.findings(NUMBA_CACHE_DIR="./from_outside/")) == causes
