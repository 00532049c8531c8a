"""The context manager for users' own tests."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.interpreters import partial_eval
from jax.experimental import checkify
from numba import njit, stencil

from warmcache import TooManyCompiles, max_compiles, watch

pytestmark = pytest.mark.quick

X = np.ones(3, np.float32)
JAX_COMPARES_TRACES = hasattr(partial_eval, "diff_tracing_cache_keys")
each_framework = pytest.mark.parametrize("jit", [jax.jit, njit], ids=["jax", "numba"])


@each_framework
def test_limit_is_inclusive(jit):
    f = jit(lambda x: x[0])
    with max_compiles(1) as report:
        f(X)
    with max_compiles(0):
        f(X)
    assert len(report.events) == 1


@each_framework
def test_failure_compares_with_a_warm_up_outside_the_block(jit):
    f = jit(lambda x: x[0])
    f(X)
    with pytest.raises(AssertionError) as raised, max_compiles(0):
        f(X.astype(np.int32))
    heading, why, *_ = str(raised.value).splitlines()
    assert re.fullmatch("The block compiled `[^`]+` once, but the limit is 0.", heading)
    assert "test_max_compiles.py:" in why
    if jit is njit or JAX_COMPARES_TRACES:
        assert "f32[3]" in why or "array(float32, 1d, C)" in why
    assert len(raised.value.report.events) == 1


def test_warm_up_inside_an_outer_watch():
    with watch() as outer:
        f = jax.jit(lambda x: -x)
        f(X)
        with pytest.raises(TooManyCompiles, match=r"`x` was `float32\[3\]`"), max_compiles(0):
            f(X[:2])
    assert ["compiled again" in note for note in outer.notes] == [True]


@pytest.mark.skipif(not JAX_COMPARES_TRACES, reason="this JAX keeps no account of its traces")
def test_placement_after_a_warm_up_outside():
    f = jax.jit(lambda x: -x)
    f(X)
    with pytest.raises(TooManyCompiles, match="was not traced again"), max_compiles(0):
        f(jax.device_put(X, jax.devices()[0]))


def test_failure_has_the_fix():
    with pytest.raises(TooManyCompiles, match="Define the function once"), max_compiles(1):
        for _ in range(2):
            jax.jit(lambda x: x)(X)


def test_eager_operations_count_unless_left_out():
    with pytest.raises(TooManyCompiles, match="outside jit"), max_compiles(0):
        jnp.cumsum(np.ones(811))
    with max_compiles(0, eager=False) as report:
        jnp.cumsum(np.ones(812))
    assert report.events


def test_blocks_own_error_comes_through():
    with pytest.raises(KeyError), max_compiles(0):
        jax.jit(lambda: 1)()
        raise KeyError


@pytest.mark.parametrize(
    "run",
    [
        lambda own: jax.pmap(own)(X[None]),
        lambda own: jax.jit(checkify.checkify(own, checkify.float_checks))(X),
        lambda own: checkify.checkify(jax.jit(own), checkify.float_checks)(X),
        lambda own: jax.lax.scan(lambda total, x: (own(total), x), X, X),
        lambda own: jax.lax.map(own, X),
        lambda own: jax.lax.fori_loop(0, 3, lambda _, x: own(x), X),
        lambda own: jax.lax.cond(True, own, own, X),
    ],
    ids=["pmap", "checkify", "checkify-outside", "scan", "map", "fori_loop", "cond"],
)
def test_own_code_behind_jax_counts_without_the_eager_operations(run):
    with pytest.raises(TooManyCompiles, match="` once, but"), max_compiles(0, eager=False):
        run(lambda x: jnp.log(x) + 1)


def test_loops_inside_jaxs_own_functions_are_eager():
    with max_compiles(0, eager=False) as report:
        jnp.searchsorted(np.ones(813), 1.0)
        jax.grad(lambda x: jnp.cumsum(x).sum())(np.ones(813))
    assert report.events


@pytest.mark.slow
def test_stencil_compiles_in_every_call_from_python():
    @stencil
    def near(a):
        return a[-1] + a[1]

    near(X)
    with pytest.raises(TooManyCompiles, match=r"2 times.*\n.*near\(array"):  # noqa: SIM117
        with max_compiles(1, eager=False):
            near(X), near(X)
    inside = njit(lambda a: near(a))
    with max_compiles(1, eager=False):
        inside(X), inside(X)


BEHIND_A_DISK_CACHE = """
    import jax, numba, warmcache
    jax.config.update("jax_compilation_cache_dir", "cache")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def attempt(serve, times, **options):
        try:
            with warmcache.max_compiles(0, **options):
                for _ in range(times):
                    serve()
            print("passed")
        except warmcache.TooManyCompiles as error:
            print(str(error).splitlines()[0])

    for jit in (jax.jit, numba.njit(cache=True)):
        serve = lambda: jit(lambda y: y + 1)(1.0)
        serve()
        attempt(serve, 1), attempt(serve, 1, loads=1), attempt(serve, 1, loads=0), attempt(serve, 3)
"""


@pytest.mark.slow
def test_loads_and_churn_behind_a_disk_cache(python):
    lines = python(BEHIND_A_DISK_CACHE).splitlines()
    assert lines == 2 * [
        "passed",
        "passed",
        "The block used the disk cache to load `<lambda>` once, but the limit is 0.",
        "The block compiled or reloaded `<lambda>` 2 times in total, but the limit is 0.",
    ]


@pytest.mark.parametrize("limit", [-1, 1.5, "2", None])
def test_bad_limit(limit):
    with pytest.raises(ValueError, match="whole number"), max_compiles(limit):
        pass
    with pytest.raises(ValueError, match="whole number"), max_compiles(0, loads=limit or -1):
        pass
