"""Values that changed in one process after they were compiled in, and harmless changes."""

import collections
import dataclasses
import functools
import gc
import types
import weakref

import jax
import numpy as np
import pytest
from numba import jit, njit

from warmcache import watch
from warmcache.values import fingerprints

RATE = 2.0
each_framework = pytest.mark.parametrize("compile_", [jax.jit, njit], ids=["jax", "numba"])


def told(report):
    return [(found.cause, found.message.split(", but")[0]) for found in report.findings]


class Settings:
    def __init__(self):
        self.scale, self.calls = 2.0, 0

    def scaled(self, x):
        return x * self.scale

    def __call__(self, x):
        return self.scaled(x)


def through_a_helper(x, settings):
    return x * settings.scale


@pytest.mark.parametrize(
    "function",
    [
        through_a_helper,
        lambda x, settings: through_a_helper(x, settings),
        lambda x, settings: settings.scaled(x),
    ],
    ids=["directly", "helper", "method"],
)
def test_mutated_static_argument(function):
    f, settings = jax.jit(function, static_argnums=1), Settings()
    with watch() as report:
        f(1.0, settings)
        settings.scale, settings.calls = 5.0, 1
        assert f(1.0, settings) == 2
    assert told(report) == [("stale-static", "`settings.scale` was `2.0` and is now `5.0`")]


def test_static_argument_whose_hash_follows_it_is_stale_only_where_it_is():
    """JAX 0.12 compiles again for such an argument, and JAX 0.10 does not."""

    @dataclasses.dataclass(unsafe_hash=True)
    class Hashed:
        scale: float

    f, settings = jax.jit(lambda x, s: x * s.scale, static_argnums=1), Hashed(2.0)
    with watch() as report:
        for settings.scale in (2.0, 2.0, 2.0, 5.0, 5.0, 5.0):
            result = f(1.0, settings)
    assert [cause for cause, _ in told(report)] == {5: [], 2: ["stale-static"]}[int(result)]


@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: lambda x: through_a_helper(x, s)])
def test_attribute_of_a_captured_object(wrap):
    settings = Settings()
    f = jax.jit(wrap(settings))
    with watch() as report:
        f(1.0)
        settings.calls = 1
    assert told(report) == []
    f.clear_cache()
    with watch() as report:
        f(1.0)
        settings.scale = 3.0
    assert [cause for cause, _ in told(report)] == ["stale-global"]


@each_framework
def test_function_that_is_gone_by_the_end(compile_):
    def main():
        rate = 2.0
        f = compile_(lambda x: x * rate)
        f(1.0)
        rate = 3.0
        assert f(1.0) == 2

    with watch() as report:
        main()
        gc.collect()
    assert told(report) == [("stale-global", "`rate` was `2.0` and is now `3.0`")]


@each_framework
def test_helper_defined_again(compile_):
    helper = compile_(lambda x: x + 1)
    f = compile_(lambda x: helper(x))
    with watch() as report:
        f(1.0)
        helper = compile_(lambda x: x + 2)
        assert f(1.0) == 2
    assert told(report) == [("stale-callee", "`<lambda>` in test_staleness.py was edited")]


@each_framework
def test_function_made_anew_for_each_value_is_healthy(compile_, monkeypatch):
    with watch() as report:
        for rate in (1.0, 2.0, 3.0):
            monkeypatch.setitem(globals(), "RATE", rate)
            f = compile_(lambda x: x * RATE)
            assert [f(1.0) for _ in range(4)] == [rate] * 4
    assert told(report) == []


def test_clearing_the_cache_after_a_change_is_healthy(monkeypatch):
    f = jax.jit(lambda x: x * RATE)
    with watch() as report:
        f(1.0)
        monkeypatch.setitem(globals(), "RATE", 3.0)
        f.clear_cache()
        assert f(1.0) == 3
    assert told(report) == []


@pytest.mark.parametrize(("size", "is_stale"), [(10, True), (200_000, False)])
def test_numba_sees_a_change_in_an_array_that_it_did_not_copy(size, is_stale):
    table = np.zeros(size)
    f = njit(lambda i: table[i])
    with watch() as report:
        f(0)
        table[0] = 1
    assert (f(0) == 0, bool(report.findings)) == (is_stale, is_stale)


def test_object_mode_reads_its_globals_afresh(monkeypatch):
    f = jit(forceobj=True)(lambda: RATE)
    with watch() as report:
        f()
        monkeypatch.setitem(globals(), "RATE", 3.0)
    assert (f(), told(report)) == (3, [])


def test_watching_keeps_no_function_alive():
    with watch() as report:
        function = lambda x: x * RATE  # noqa: E731
        jax.jit(function)(1.0)
        reference = weakref.ref(function)
        del function
        gc.collect()
        assert reference() is None
    assert len(report.events) == 1


def in_a_list(settings):
    layers = [settings]
    return lambda x: sum(layer(x) for layer in layers)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        in_a_list,
        lambda settings: settings,
        lambda settings: settings.scaled,
        lambda settings: lambda x, given=settings: x * given.scale,
        lambda settings: functools.partial(through_a_helper, settings=settings),
    ],
    ids=["list", "instance", "method", "default", "partial"],
)
def test_object_that_is_local_to_main(make):
    def main():
        settings = Settings()
        f = jax.jit(make(settings))
        f(1.0)
        settings.scale = 5.0
        assert f(1.0) == 2

    with watch() as report:
        main()
        gc.collect()
    ((cause, change),) = told(report)
    assert cause == "stale-global"
    assert change.endswith(".scale` was `2.0` and is now `5.0`")


@pytest.mark.pinned
def test_global_in_a_flax_module(monkeypatch):
    import flax.linen as nn

    class Inner(nn.Module):
        def __call__(self, x):
            return x * RATE

    class Outer(nn.Module):
        @nn.compact
        def __call__(self, x):
            return Inner()(x)

    model = Outer()
    f = jax.jit(lambda x: model.apply({}, x))
    with watch() as report:
        f(1.0)
        monkeypatch.setitem(globals(), "RATE", 3.0)
    assert told(report) == [("stale-global", "`RATE` was `2.0` and is now `3.0`")]


def with_rate(config, x):
    return x * config["rate"]


@pytest.mark.parametrize(
    "make",
    [
        lambda config: lambda x: x * config.get("rate", 1),
        lambda config: lambda x: with_rate(config, x),
        lambda config: functools.partial(with_rate, config),
    ],
    ids=["get", "helper", "partial"],
)
@pytest.mark.parametrize("changed", ["rate", "epoch"])
def test_only_the_keys_that_are_read_count(make, changed):
    config = {"rate": 2, "epoch": 2}
    f = jax.jit(make(config))
    with watch() as report:
        f(1.0)
        config[changed] = 3
    stale = [("stale-global", "`config['rate']` was `2` and is now `3`")]
    assert told(report) == stale * (changed == "rate")


def test_partial_argument_that_is_never_read():
    config = {"rate": 2}
    f = jax.jit(functools.partial(lambda config, x: x, config))
    with watch() as report:
        f(1.0)
        config["rate"] = 3
    assert told(report) == []


def test_callback_reads_its_globals_afresh(monkeypatch):
    seen = []

    def log():
        seen.append(RATE)

    @jax.jit
    def f():
        def nested():
            seen.append(RATE)

        jax.debug.callback(log)
        jax.debug.callback(nested)
        jax.debug.callback(lambda: seen.append(RATE))

    with watch() as report:
        f(), jax.effects_barrier()
        monkeypatch.setitem(globals(), "RATE", 3.0)
        f(), jax.effects_barrier()
    assert (seen, told(report)) == ([2] * 3 + [3] * 3, [])


ROWS = [[float(column) for column in range(100)] for _ in range(1000)]


def test_large_value_is_not_read_and_that_is_said(monkeypatch):
    read, digest = [], fingerprints._digest
    monkeypatch.setattr(fingerprints, "_digest", lambda *given: read.append(1) or digest(*given))
    f = jax.jit(lambda x: x / len(ROWS) * RATE)
    with watch() as report:
        f(1.0)
        monkeypatch.setitem(globals(), "RATE", 3.0)
    assert told(report) == [("stale-global", "`RATE` was `2.0` and is now `3.0`")]
    (note,) = report.notes
    assert "too large to compare, so a change to them may not be reported: `ROWS`." in note
    assert len(read) < 100


def test_large_value_is_stale_when_its_length_changes(monkeypatch):
    f = jax.jit(lambda x: x / len(ROWS))
    with watch() as report:
        f(1.0)
        monkeypatch.setitem(globals(), "ROWS", ROWS[1:])
    assert told(report) == [("stale-global", "`ROWS` has changed")]


@pytest.mark.parametrize(("grown", "causes"), [([[1.0]] * 30_000, 1), ([[1.0] * 30_000], 0)])
def test_value_that_outgrows_the_bound_is_not_passed_over(grown, causes):
    rows = [[1.0]]
    f = jax.jit(lambda x: x * len(rows))
    with watch() as report:
        f(1.0)
        rows[:] = grown
    assert len(report.findings) == causes
    assert "`rows`" in report.notes[0]


def test_containers_own_methods_are_not_called():
    class Recent(collections.OrderedDict):
        def __getitem__(self, key):
            self.move_to_end(key)
            return super().__getitem__(key)

    recent, key = Recent(a=1, b=2, c=3), "a"
    holder = [recent]
    with watch() as report:
        jax.jit(lambda x: x * recent[key] * len(holder))(1.0)
    assert (list(recent), report.findings) == (["b", "c", "a"], [])


def test_many_values_share_one_budget(monkeypatch):
    read, digest = [], fingerprints._digest
    monkeypatch.setattr(fingerprints, "_digest", lambda *given: read.append(1) or digest(*given))
    layers = [types.SimpleNamespace(weights=[0.5] * 9000) for _ in range(30)]
    with watch() as report:
        jax.jit(lambda x: x * sum(len(layer.weights) for layer in layers))(1.0)
    assert len(read) <= 2 * fingerprints.MOST_ITEMS  # at the compile, and at the end
    assert "and 24 more" in report.notes[0]


@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("factor", [None, 2], ids=["itself", "a-copy"])
def test_large_captured_array_is_stale_only_where_it_is(offset, factor):
    block = np.ones(1100, np.float32)
    weights = block[-block.ctypes.data % 64 // 4 + offset :][:1000]
    f = jax.jit(lambda x: (x * (weights * factor if factor else weights)).sum())
    with watch() as report:
        before = float(f(1.0))
        weights[:] = 5
        is_stale = float(f(1.0)) == before
    assert [cause for cause, _ in told(report)] == (["stale-global"] if is_stale else [])
