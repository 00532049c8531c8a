"""The context manager for users' own tests."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numba import njit

from warmcache import TooManyCompiles, max_compiles, watch

pytestmark = pytest.mark.quick

X = np.ones(3, np.float32)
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
    assert heading == "The block compiled 1 time, and the limit is 0."
    assert "test_max_compiles.py:" in why
    assert "f32[3]" in why or "array(float32, 1d, C)" in why
    assert len(raised.value.report.events) == 1


def test_warm_up_inside_an_outer_watch():
    with watch() as outer:
        f = jax.jit(lambda x: -x)
        f(X)
        with pytest.raises(TooManyCompiles, match=r"f32\[3\]"), max_compiles(0):
            f(X[:2])
    assert outer.notes == []


def test_placement_after_a_warm_up_outside():
    f = jax.jit(lambda x: -x)
    f(X)
    with pytest.raises(TooManyCompiles, match="no new trace"), max_compiles(0):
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


def test_framework_that_cannot_be_read_never_passes(monkeypatch):
    monkeypatch.delattr("numba.core.caching.IndexDataCacheFile._load_data")
    with pytest.raises(TooManyCompiles, match="cannot be checked"), max_compiles(5):
        njit(lambda: 1)()


@pytest.mark.parametrize("limit", [-1, 1.5, "2", None])
def test_bad_limit(limit):
    with pytest.raises(ValueError, match="whole number"), max_compiles(limit):
        pass
