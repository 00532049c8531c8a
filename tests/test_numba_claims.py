"""What the lessons say about Numba without running it in a cell."""

import re

import numpy as np
import pytest
from numba import njit, types

pytestmark = pytest.mark.any_jax

CACHED = """
    import os
    from numba import njit

    @njit(cache=True, error_model=os.environ.get("MODEL", "python"))
    def invert(x):
        return 1 / x

    try:
        print(invert(0.0), len(invert.stats.cache_hits))
    except Exception as error:
        print(type(error).__name__, len(invert.stats.cache_hits))
"""


def test_long_form_declares_a_read_only_array():
    f = njit([(types.Array(types.int32, 2, "A", readonly=True),)])(lambda a: a[0, 0])
    assert f(np.frombuffer(bytes(16), np.int32).reshape(2, 2)) == 0


@pytest.mark.parametrize(("declared", "programs"), [("(f8[::1],)", 1), ("(f8[:],)", 2)])
def test_function_that_may_still_compile_wants_an_exact_match(declared, programs):
    f = njit(lambda x: x[0])
    f.compile(declared)
    f(np.ones(2))
    assert len(f.signatures) == programs


def test_python_integer_prefers_float64_to_int32():
    assert repr(njit(["int32(int32)", "float64(float64)"])(lambda n: n)(7)) == "7.0"


@pytest.mark.parametrize("signatures", [["(f4,)", "(f8,)"], ["(f8,)", "(f4,)"]])
def test_order_decides_a_tie_for_a_jitted_caller(signatures):
    inner = njit(signatures)(lambda n: n)
    outer = njit(lambda n: inner(n))
    outer(np.int8(1))
    assert outer.nopython_signatures[0].return_type == inner.signatures[0][0]


def test_misses_are_counted_without_a_cache():
    f = njit(lambda: 1)
    f()
    assert sum(f.stats.cache_misses.values()) == 1


@pytest.mark.slow
def test_option_from_a_setting_goes_stale(python):
    assert python(CACHED, MODEL="numpy") == "inf 0"
    assert python(CACHED, MODEL="python") == "inf 1"
    assert python(CACHED, MODEL="python", NUMBA_CACHE_DIR="empty") == "ZeroDivisionError 0"


@pytest.mark.slow
def test_damaged_code_raises_until_it_is_deleted(python, tmp_path):
    """Lesson 06 does the same to the index."""
    python(CACHED, MODEL="numpy")
    (file,) = tmp_path.glob("__pycache__/*.nbc")
    file.write_bytes(file.read_bytes()[:-20])
    for _ in range(2):
        assert re.match(r"(Unpickling|EOF)Error", python(CACHED, MODEL="numpy"))
    file.unlink()
    assert python(CACHED, MODEL="numpy") == "inf 0"


def test_places_that_cannot_be_written_are_passed_over(python, tmp_path):
    program = """
        from numba import njit
        try:
            print(njit(cache=True)(lambda: 1).stats.cache_path)
        except RuntimeError as error:
            print(error)
    """
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file, so that not even root can make the directory

    def place(home):
        homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
        return python(program, NUMBA_CACHE_DIR=str(blocked), **homes)

    assert place(tmp_path / "home").startswith(str(tmp_path / "home"))
    assert "no locator available" in place(blocked)


def test_two_dispatchers_in_one_file_share_entries(python):
    program = """
        from numba import njit
        def invert(x): return 1 / x
        lenient, strict = njit(invert, cache=True, error_model="numpy"), njit(invert, cache=True)
        print(lenient(0.0), strict(0.0))
    """
    assert python(program) == "inf inf"
