"""`watch()` on Numba code."""

import sys
import threading

import numpy as np
import pytest
from numba import float64, literally, njit, vectorize
from numba.core.caching import IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.experimental import jitclass
from numba.typed import List

from warmcache import watch

pytestmark = pytest.mark.no_final_gc

X = np.ones(4)
RATE = 2.0

CACHED = """
    import ctypes, os, warnings, numpy as np, warmcache
    from numba import float64, njit
    from numba.experimental import jitclass
    warnings.simplefilter("ignore")
    helper = njit(lambda: 1.0)
    Point = jitclass([("x", float64)])(type("Point", (), {"__init__": lambda self: None}))
    pointer = ctypes.CFUNCTYPE(ctypes.c_double)(lambda: 1.0)
    with warmcache.watch() as report:
        %s
    print(*(event.origin for event in report.events if event.function == "<lambda>"))
    print(*(found.cause for found in report.findings))
"""


def first():
    return njit(lambda x: x.flat[0])


def causes(report):
    return [finding.cause for finding in report.findings]


def test_event_names_the_function_the_signature_and_the_line():
    @njit
    def total(x):
        return np.sum(x)  # Numba compiles a helper for this, which is no event of its own

    with watch() as report:
        line = sys._getframe().f_lineno + 1
        assert total(X) == 4
        assert total(np.ones(9)) == 9
    (event,) = report.events
    assert (event.framework, event.function, event.origin) == ("numba", "total", "compiled")
    assert (event.signature, event.where) == ("array(float64, 1d, C)", f"{__file__}:{line}")


@pytest.mark.parametrize(
    ("other", "cause", "says"),
    [
        (X.astype(np.int32), "dtype", "array(int32, 1d, C)"),
        (X[::2], "layout", "array(float64, 1d, A)"),
        (np.frombuffer(bytes(8)), "layout", "readonly"),
    ],
    ids=["dtype", "strided", "read-only"],
)
def test_changed_argument(other, cause, says):
    f = first()
    with watch() as report:
        f(X)
        f(other)
    (found,) = report.findings
    assert (found.cause, found.lesson) == (cause, "04_numba_and_shape")
    assert says in found.message


def closure_over(number):
    return njit(lambda: number)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "arguments", "found"),
    [
        (lambda x: x[0], lambda: [(1.0,) * n for n in range(1, 6)], ["shape"]),
        (lambda x: x.size, lambda: [np.ones((2,) * n) for n in range(1, 5)], ["shape"]),
        (lambda x: x.size, lambda: [np.ones(2), np.ones((2, 2))], []),
        (lambda x: x[0], lambda: [(1.0, 2.0), np.ones(2)], ["pytree"]),
        (lambda x: x[0], lambda: [List([1.0]), List([1])], ["dtype"]),
        (lambda x: literally(x), lambda: range(5), ["static-arg"]),
        (lambda f: f(), lambda: [closure_over(1), closure_over(1)], ["new-function"] * 2),
        (lambda f: f(), lambda: [njit(lambda: 1), njit(lambda: 2)], []),
    ],
    ids=[
        "tuples",
        "dimensions",
        "two-ranks",
        "container",
        "list",
        "literal",
        "new-helper",
        "two-helpers",
    ],
)
def test_stream_of_arguments(function, arguments, found):
    f = njit(function)
    with watch() as report:
        for argument in arguments():
            f(argument)
    assert causes(report) == found


@pytest.mark.parametrize(("count", "found"), [(2, []), (5, ["new-function"])])
def test_closures_over_ever_new_values(count, found):
    with watch() as report:
        for number in range(count):
            closure_over(number)()
    assert causes(report) == found


def test_ufunc_and_jitclass_are_charged_to_the_users_line():
    def with_a_field(kind):
        return jitclass([("x", kind)])(type("Point", (), {"__init__": lambda self: None}))

    with watch() as report:
        vectorize(lambda x: x + 1)(X)
        for kind in (float64, float64[:]):
            assert with_a_field(kind)() is not None
    assert report.events[0].signature == "float64"
    assert {event.where.rpartition(":")[0] for event in report.events} == {__file__}
    assert "dtype" not in causes(report)


def test_decorating_again():
    with watch() as report:
        first()(X)
        first()(X)
    assert causes(report) == ["new-function"]


def test_declared_signatures_are_no_finding():
    with watch() as report:
        njit(["(f8[:],)", "(f8[::1],)", "(f4[:],)"])(lambda x: x[0])
    assert (len(report.events), causes(report)) == (3, [])


@pytest.mark.parametrize("recompiled", [False, True])
def test_changed_global_is_stale_until_recompiled(monkeypatch, recompiled):
    scale = njit(lambda x: x * RATE)
    with watch() as report:
        scale(1.0)
        monkeypatch.setitem(globals(), "RATE", 3.0)
        if recompiled:
            scale.recompile()
    assert scale(1.0) == (3 if recompiled else 2)
    assert ("stale-global" in causes(report)) != recompiled


def test_threads_share_one_compile_and_no_hook_is_left():
    def hooked():
        return Dispatcher.compile, IndexDataCacheFile.load, IndexDataCacheFile.save

    before, f = hooked(), first()
    with pytest.raises(KeyError), watch() as outer, watch() as inner:
        threads = [threading.Thread(target=f, args=(X,)) for _ in range(4)]
        for step in ("start", "join"):
            for thread in threads:
                getattr(thread, step)()
        raise KeyError
    assert len(outer.events) == len(inner.events) == 1
    assert hooked() == before


@pytest.mark.slow
@pytest.mark.any_jax
def test_disk_hit_is_an_event(python):
    program = CACHED % "njit(cache=True)(lambda: 2.0)()"
    assert [python(program), python(program)] == ["compiled", "disk"]


@pytest.mark.slow
@pytest.mark.any_jax
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("njit(cache=True)(lambda: pointer())()", "uncacheable"),
        ("column = np.ones((3, 3))[:, 0]; njit(cache=True)(lambda i: column[i])(0)", "uncacheable"),
        ("njit(cache=True)(lambda f: f())(helper)", "unstable-key"),
        ("njit(cache=True)(lambda point: 1.0)(Point())", "unstable-key"),
    ],
    ids=["ctypes", "strided-global", "jitted-argument", "jitclass"],
)
def test_function_that_never_hits_is_named_at_once(python, call, cause):
    for _ in range(2):
        origins, found = python(CACHED % call).splitlines()
        assert "disk" not in origins
        assert found == cause


@pytest.mark.slow
@pytest.mark.any_jax
def test_directory_named_too_late(python):
    call = "f = njit(cache=True)(lambda: 2.0); os.environ['NUMBA_CACHE_DIR'] = 'late'; f()"
    assert python(CACHED % call).split() == ["compiled", "cache-dir-ignored"]


@pytest.mark.slow
@pytest.mark.any_jax
def test_declared_locals_are_no_changed_option(project):
    project.write("""
        import numba, sys
        @numba.njit(cache=True, locals={"total": getattr(numba, sys.argv[1])})
        def count(n):
            total = 0.0
            for i in range(n):
                total += i
            return total
        count(3)
    """)
    assert project.findings("float32") == project.findings("float32") == {}
    assert list(project.findings("float64")) == ["stale-options"]
