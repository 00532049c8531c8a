"""The callbacks of lesson 04's widgets, which nbval never runs."""

import re

import pytest

from warmcache import lab
from warmcache.course.content import CourseError

NESTED = """
    from numba import njit
    @njit
    def helper(x):
        return x + 0.25
    @njit
    def outer(number):
        return helper(number) * 1234
    outer(1)
"""


def latest_origins(widget):
    widget.submit.click()
    return re.findall(r">(compiled|memory)<", widget.history.value)[:2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("control", "value", "in_jax", "in_numba"),
    [
        ("length", 5, "compiled", "memory"),
        ("dimensions", 2, "compiled", "compiled"),
        ("dtype", "float64", "memory", "compiled"),
        ("order", "every second row", "memory", "compiled"),
        ("order", "columns (Fortran)", "memory", "memory"),  # one dimension has no other order
        ("writable", False, "memory", "compiled"),
    ],
)
def test_side_by_side(control, value, in_jax, in_numba):
    widget = lab.side_by_side()
    assert latest_origins(widget) == ["compiled", "compiled"]
    getattr(widget, control).value = value
    assert latest_origins(widget) == [in_jax, in_numba]


def test_stages_are_those_of_the_named_function(python):
    dump = python(NESTED, NUMBA_DEBUG="1", NUMBA_DUMP_BYTECODE="1") + "\n"
    outer, helper = (lab.dump_stages(dump, name) for name in ("outer", "helper"))
    assert list(outer) == ["bytecode", "Numba IR", "types", "LLVM", "optimized LLVM", "assembly"]
    assert "LOAD_GLOBAL" in outer["bytecode"]
    assert "arg.number" in outer["types"]
    assert "arg.x" in helper["types"]
    for stage in ("Numba IR", "LLVM"):
        assert "1234" in outer[stage]
        assert "1234" not in helper[stage]
    with pytest.raises(CourseError, match="no compile of `other`"):
        lab.dump_stages(dump, "other")


def test_browser_shows_one_stage_as_text():
    browser = lab.browse({"one": "first", "two": "<2 x double>\n<b>"})
    assert "first" in browser.page.value
    browser.stage.value = "two"
    assert "first" not in browser.page.value
    assert "2 lines" in browser.page.value
    assert "&lt;2 x double&gt;\n&lt;b&gt;" in browser.page.value
