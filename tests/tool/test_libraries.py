"""Functions behind wrappers, in libraries and in containers get the right findings."""

import functools
import runpy
import sys

import jax
import jax.numpy as jnp
import numba
import numpy as np
import pytest
from numba.extending import overload, register_jitable

import warmcache

RATE = 1.0


def told(report):
    return {found.cause: found.message for found in report.findings}


def scaled(x, by=1.0):
    return jnp.sin(x) * RATE * by


@pytest.mark.parametrize(
    "wrap",
    [jax.checkpoint, jax.grad, jax.custom_jvp, lambda f: functools.partial(f, by=2.0)],
    ids=["checkpoint", "grad", "custom_jvp", "partial"],
)
@pytest.mark.parametrize("is_called", [False, True], ids=["jitted", "called"])
def test_global_behind_a_wrapper(monkeypatch, wrap, is_called):
    jax.clear_caches()
    inner = wrap(scaled)
    if wrap is jax.custom_jvp:
        inner.defjvps(lambda t, *_: t, None)
    f = jax.jit((lambda x: inner(x)) if is_called else inner)
    with warmcache.watch() as report:
        before = f(1.0)
        monkeypatch.setattr(sys.modules[__name__], "RATE", 2.0)
        assert f(1.0) == before
    assert "`RATE` was `1.0` and is now `2.0`" in told(report)["stale-global"]


@pytest.mark.parametrize("how", ["overload", "register_jitable"])
def test_global_in_one_of_numbas_overloads(monkeypatch, how):
    def rate(x):
        return x * RATE

    def stub(x): ...

    overload(stub)(lambda x: rate)
    helper = stub if how == "overload" else register_jitable(rate)
    f = numba.njit(lambda x: helper(x))
    with warmcache.watch() as report:
        f(1.0)
        monkeypatch.setattr(sys.modules[__name__], "RATE", 2.0)
        assert f(1.0) == 1.0
    assert "`RATE` was `1.0`" in told(report)["stale-global"]


def test_programs_that_are_prepared_ahead_are_compared():
    x = np.ones(3, np.float32)
    with warmcache.watch() as churn:
        for _ in range(3):
            jax.jit(lambda x: x * 7).lower(x).compile()
    buckets = jax.jit(lambda x: x * 8)
    with warmcache.watch() as planned:
        for n in range(1, 7):
            buckets.lower(jax.ShapeDtypeStruct((n,), np.float32)).compile()
    assert (list(told(churn)), told(planned)) == (["new-function"], {})
    assert churn.events[0].signature == "x: float32[3]"


def test_mesh_in_force_is_named():
    f, mesh = jax.jit(lambda x: x * 9), jax.sharding.Mesh(jax.devices(), "rows")
    with warmcache.watch() as report:
        f(1.0)
        with jax.set_mesh(mesh) if hasattr(jax, "set_mesh") else mesh:
            f(1.0)
    assert "the active mesh was `none`" in told(report)["context"]


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="this JAX has only one way")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_two_ways_to_set_a_mesh_are_told_apart():
    f, mesh = jax.jit(lambda x: x * 9), jax.sharding.Mesh(jax.devices(), "rows")
    with warmcache.watch() as report:
        for way in (lambda: mesh, lambda: jax.set_mesh(mesh)):
            with way():
                f(1.0)
    assert "with-mesh block" in told(report)["context"]


def test_many_findings_in_one_package_fold_and_name_it(tmp_path):
    library = tmp_path / "site-packages" / "shelf.py"
    library.parent.mkdir()
    library.write_text(
        "import jax\n" + "".join(f"@jax.jit\ndef f{n}(x): return x + {n}\n" for n in range(12))
    )
    functions = runpy.run_path(str(library), run_name="shelf")
    with warmcache.watch() as report:
        for n in range(12):
            functions[f"f{n}"](np.int32(1))
            functions[f"f{n}"](np.float32(1))
    assert [(found.cause, found.package) for found in report.findings] == [("dtype", "shelf")] * 12
    assert report.findings[0].fix == "Give `shelf` the same dtypes in every call."
    assert "11 more findings with this cause" in repr(report)
    assert len(repr(report).splitlines()) <= 30


@pytest.mark.pinned
class TestRealLibraries:
    def test_filtered_functions_are_told_apart(self):
        import equinox as eqx

        with warmcache.watch() as report:
            eqx.filter_jit(lambda x: x + 1)(np.ones(2))
            eqx.filter_jit(lambda x: x - 1)(np.ones(2, int))
            eqx.filter_jit(lambda x: x * 2)(np.ones(2))
        assert (len(report.events), told(report)) == (3, {})

    @pytest.mark.parametrize("given", [float, np.float32, np.asarray])
    def test_python_number_under_a_filter(self, given):
        import equinox as eqx

        step = eqx.filter_jit(lambda x, rate: x * rate)
        with warmcache.watch() as report:
            for rate in 0.5, 0.25, 0.125:
                step(np.ones(2), given(rate))
        if given is not float:
            assert (len(report.events), told(report)) == (1, {})
            return
        (found,) = report.findings
        assert "static `rate` was `0.5` and is now `0.25`" in found.message
        assert found.fix.startswith("Make `rate` an array")

    @pytest.mark.parametrize("is_made_once", [False, True])
    def test_optimizer_for_each_fold(self, is_made_once):
        import optax
        from flax import nnx

        step = nnx.jit(lambda net, o: o.update(net, nnx.grad(lambda n: n.bias.sum())(net)))
        once = optax.sgd(0.1)
        with warmcache.watch() as report:
            for _ in range(2):
                net = nnx.Linear(1, 1, rngs=nnx.Rngs(0), kernel_init=nnx.initializers.ones)
                optimizer = nnx.Optimizer(
                    net, once if is_made_once else optax.sgd(0.1), wrt=nnx.Param
                )
                for _ in range(5):
                    step(net, optimizer)
        assert [found.fix[:21] for found in report.findings] == ["Create the objects in"] * (
            not is_made_once
        )

    def test_parameter_of_a_captured_model(self):
        from flax import nnx

        net = nnx.Linear(1, 1, rngs=nnx.Rngs(0), kernel_init=nnx.initializers.ones)
        predict = jax.jit(lambda x: net(x))
        with warmcache.watch() as report:
            before = predict(np.ones(1))
            net.bias[...] += 1
            assert predict(np.ones(1)) == before
        assert "`net.bias" in told(report)["stale-global"]

    @pytest.mark.parametrize("is_jitted", [False, True])
    def test_library_that_rebuilds_a_loop(self, is_jitted):
        import optax

        search, loss = optax.scale_by_backtracking_linesearch(2), lambda x: x * x

        def advance(x, state):
            about = {"value": loss(x), "grad": 2 * x, "value_fn": loss}
            return search.update(-x, state, x, **about)

        x = jnp.float32(1)
        state, step = search.init(x), jax.jit(advance) if is_jitted else advance
        with warmcache.watch() as report:
            for _ in range(3):
                step(x, state)
        fixes = [(found.package, found.fix.partition(". ")[0]) for found in report.findings]
        assert fixes == [("optax", "Apply `jax.jit` to `advance`")] * (not is_jitted)
