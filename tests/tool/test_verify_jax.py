"""`watch(verify=True)` on JAX. Each program runs twice: with a change, and without one."""

import functools
import os
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from warmcache import watch

pytestmark = pytest.mark.any_numba
needs_bodies = pytest.mark.skipif(jax.__version_info__ < (0, 10), reason="needs JAX 0.10")
X = np.ones(3, np.float32)
RATE = 2.0


class Settings(dict):
    __getattr__ = dict.__getitem__


class Holder:
    """Its `__eq__` ignores its data, so JAX's cache cannot tell two of these apart."""

    def __init__(self, rate):
        self.rate = rate

    def __eq__(self, other):
        return isinstance(other, Holder)

    def __hash__(self):
        return 0


def scaled(settings):
    return lambda x: x * settings.rate


def body_of(settings):
    return lambda carry, _: (carry * settings.rate, None)


def with_callback(settings):
    shape = jax.ShapeDtypeStruct(X.shape, X.dtype)
    return jax.jit(lambda x: jax.pure_callback(lambda y: y, shape, x * settings.rate))


def multiply(rate, x):
    return np.float32(rate) * x


def with_own_gradient(settings):
    f = jax.custom_vjp(scaled(settings))
    f.defvjp(lambda x: (x, None), lambda _, g: (g,))
    return jax.jit(f)


def in_a_new_outer_function(settings):
    inner = jax.jit(scaled(settings))
    return lambda x: jax.jit(lambda y: inner(y) + 1)(x)


def calling(wrapper, function):
    return lambda x: wrapper(function, x)


def static(settings):
    step = jax.jit(lambda x, holder: x * holder.rate, static_argnums=1)
    return lambda x: step(x, Holder(settings.rate))


def library(name, wrap):
    return pytest.param(wrap, marks=pytest.mark.pinned, id=name)


PROGRAMS = {
    "jit": lambda s: jax.jit(scaled(s)),
    "nested": lambda s: jax.jit(functools.partial(lambda f, x: f(x) + 1, jax.jit(scaled(s)))),
    "new-outer": in_a_new_outer_function,
    "jitted-again": lambda s: calling(lambda f, x: jax.jit(f)(x), scaled(s)),
    "scan-in-jit": lambda s: jax.jit(calling(lambda f, x: lax.scan(f, x, length=2)[0], body_of(s))),
    "vmap": lambda s: jax.vmap(jax.jit(scaled(s))),
    "grad": lambda s: jax.grad(calling(lambda f, x: f(x).sum(), jax.jit(scaled(s)))),
    "jit-of-grad": lambda s: jax.jit(jax.grad(lambda x: (x * s.rate).sum())),
    "donated": lambda s: calling(
        lambda f, x: f(jax.device_put(x.copy())), jax.jit(scaled(s), donate_argnums=0)
    ),
    "array": lambda s: jax.jit(lambda x: x * np.full(3, s.rate)),
    "branch": lambda s: jax.jit(lambda x: x if s.rate > 2 else -x),
    "axis": lambda s: jax.jit(lambda x: jnp.ones((2, 2)).cumsum(int(s.rate) % 2)),
    "callback": with_callback,
    "other-callback": lambda s: jax.jit(
        lambda x: jax.pure_callback(functools.partial(multiply, s.rate), x, x)
    ),
    "custom-vjp": with_own_gradient,
    "static": static,
}
BODIES = {
    "scan": lambda s: calling(lambda f, x: lax.scan(f, x, length=2)[0], body_of(s)),
    "cond": lambda s: calling(lambda f, x: lax.cond(True, f, f, x), scaled(s)),
    "fori": lambda s: calling(lambda f, x: lax.fori_loop(0, 2, f, x), lambda _, x: x * s.rate),
    "checkpoint": lambda s: jax.checkpoint(scaled(s)),
}


def run_twice(make, rate):
    settings = Settings(rate=2.0)
    step = make(settings)
    step(X)
    settings["rate"] = rate
    return np.asarray(step(X)).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        *(pytest.param(make, id=name) for name, make in PROGRAMS.items()),
        *(pytest.param(make, id=name, marks=needs_bodies) for name, make in BODIES.items()),
        library("equinox", lambda s: __import__("equinox").filter_jit(scaled(s))),
        library("nnx", lambda s: __import__("flax.nnx").nnx.jit(scaled(s))),
    ],
)
def test_stale_result_is_found_and_is_not_changed(make):
    right = np.asarray(make(Settings(rate=3.0))(X)).tolist()
    with watch(verify=True) as report:
        got = run_twice(make, 3.0)
    assert got == run_twice(make, 3.0) != right
    assert {found.cause for found in report.findings} <= {"stale-result", "stale-static"}
    assert len(report.findings) == 1
    with watch(verify=True) as report:
        run_twice(make, 2.0)
    verified = report.as_dict()["verified"]
    assert (report.findings, verified["unchecked"]) == ([], {}) and verified["checked"]


def test_finding_has_the_first_stale_line_the_difference_and_the_variable():
    @jax.jit
    def step(x):
        return x * RATE

    with watch(verify=True) as report:
        step(X)
        step(X)
        with mock.patch.dict(globals(), RATE=5.0):
            first = step(X)
            step(X)
    (found,) = report.findings
    assert (found.cause, found.function, found.source) == (
        "stale-global",
        "step",
        "first = step(X)",
    )
    assert "constant `2.0`, where a fresh trace has `5.0`" in found.message
    assert "`RATE` was `2.0` and is now `5.0`" in found.message
    assert first[0] == 2
    assert "side effects" in report.notes[-1]


def test_change_after_the_last_call_is_no_finding(monkeypatch):
    step = jax.jit(lambda x: x * RATE)
    with watch(verify=True) as report:
        step(X), step(X)
        monkeypatch.setitem(globals(), "RATE", 5.0)
    assert report.findings == []


def test_function_from_before_the_block_is_checked_and_stays_cached(monkeypatch):
    step = jax.jit(lambda x: x * RATE)
    step(X)
    monkeypatch.setitem(globals(), "RATE", 5.0)
    flags = type(step).__flags__ & 1 << 11
    with watch(verify=True) as report:
        assert np.asarray(step(X))[0] == 2
    assert ([found.cause for found in report.findings], report.events) == (["stale-result"], [])
    with jax.no_tracing(True):
        assert np.asarray(step(X))[0] == 2
    assert type(step).__flags__ & 1 << 11 == flags


@pytest.mark.parametrize("length", [3, 1000, 1001, 1003, 1007, 5000])
def test_change_in_place_is_a_finding_exactly_if_the_result_is_old(length):
    table = np.ones(length + 16, np.float32)[length % 16 :][:length]
    step = jax.jit(lambda x: (x * table).sum())
    with watch(verify=True) as report:
        step(1.0), step(1.0)
        table[0] = 2
        is_old = step(1.0) == length
    assert len(report.findings) == is_old


@pytest.mark.parametrize(("calls", "causes"), [(1, []), (2, ["stale-random"])])
def test_draw_during_the_trace_matters_only_for_a_second_call(calls, causes):
    generator = np.random.default_rng(0)
    noisy = jax.jit(lambda x: x + generator.normal())
    with watch(verify=True) as report:
        for _ in range(calls):
            noisy(X)
    assert [found.cause for found in report.findings] == causes


def test_what_does_not_reach_the_result_is_no_finding():
    traces = []

    @jax.jit
    def step(x):
        traces.append(jnp.sin(x) * len(traces))
        with jax.named_scope(f"trace_{len(traces)}"):
            return x + 1

    with watch(verify=True) as report:
        step(X), step(X)
        with jax.disable_jit():
            step(X)
    assert (report.findings, len(traces)) == ([], 3)


def test_other_program_with_the_same_result_is_only_a_note():
    state = {"table": np.arange(3.0)}
    step = jax.jit(lambda x: x * jnp.asarray(state["table"])[:3])
    with watch(verify=True) as report:
        step(X)
        state["table"] = np.arange(6.0)
        step(X)
    assert report.findings == [] and "other arguments may not" in " ".join(report.notes)


def test_tiny_change_to_a_constant_is_a_finding():
    with watch(verify=True) as report:
        run_twice(PROGRAMS["jit"], 2.00001)
    assert [found.cause for found in report.findings] == ["stale-result"]


def test_terms_in_another_order_are_no_finding():
    order = [0.1, 0.2, 0.3]
    step = jax.jit(lambda x: sum(x * weight for weight in order))
    with watch(verify=True) as report:
        step(X)
        order.reverse()
        step(X)
    assert report.findings == []


def test_custom_derivative_is_checked_or_named():
    settings = Settings(rate=2.0)
    clip = jax.custom_vjp(lambda x: x)
    clip.defvjp(lambda x: (x, None), lambda _, g: (g * settings.rate,))
    outside, inside = jax.grad(jax.jit(clip)), jax.jit(jax.grad(lambda x: clip(x)))

    def report_on(slope):
        with watch(verify=True) as report:
            for settings["rate"] in (2.0, 3.0):
                assert slope(1.0) == 2
        return report

    assert "Could not check 1 function" in report_on(outside).summary
    assert len(report_on(inside).findings) == 1


def test_function_that_cannot_be_traced_again_is_named():
    pending = [2.0]
    step = jax.jit(lambda x: x * pending.pop())
    ahead = jax.jit(jnp.negative).lower(X)
    with watch(verify=True) as report:
        assert step(X)[0] == step(X)[0] == 2
        ahead.compile()(X)
    unchecked = report.as_dict()["verified"]["unchecked"]
    assert "IndexError" in unchecked["<lambda>"] and "intercept" in unchecked["negative"]
    assert "Could not check 2 functions." in repr(report)


def test_long_loop_has_few_checks_and_a_late_change_is_found_or_noted(monkeypatch):
    step = jax.jit(lambda x: x * RATE)

    def loop(change_at):
        monkeypatch.setitem(globals(), "RATE", 2.0)
        with watch(verify=True) as report:
            for number in range(3000):
                if number == change_at:
                    monkeypatch.setitem(globals(), "RATE", 5.0)
                step(X)
        return report

    late = loop(2999)
    verified = late.as_dict()["verified"]
    assert verified["checked"] < 150 and verified["checked"] + verified["skipped"] == 2999
    assert late.findings == [] and "`RATE` was `2.0`" in " ".join(late.notes)
    assert "calls without a check" in loop(2800).findings[0].message


@pytest.mark.slow
def test_nothing_extra_is_saved_on_disk(project):
    project.write("""
        import jax, jax.numpy as jnp
        @jax.jit
        def step(x):
            with jax.ensure_compile_time_eval():
                table = jnp.arange(3.0) * 2
            return x * table
        for _ in range(3): step(1.0)
    """)
    files = []
    for command in (["main.py"], ["-m", "warmcache", "verify", "main.py"]):
        cache = project.folder / "cache"
        settings = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        assert not project.python(
            *command, JAX_COMPILATION_CACHE_DIR=str(cache), **settings
        ).returncode
        files.append(sorted(os.listdir(cache)))
        cache.rename(project.folder / str(len(files)))
    assert files[0] == files[1] != []
