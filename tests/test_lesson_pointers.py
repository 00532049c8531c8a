"""A finding's lesson has a section that teaches its cause."""

import re

import equinox as eqx
import jax
import numba
import numpy as np
import optax
import pytest
from flax import nnx

import warmcache
from warmcache.course.content import ROOT, lessons
from warmcache.explain.causes import CAUSES, NUMBA_CAUSES

# cause -> (a heading, what its section must speak of)
JAX = {
    "stale-global": ("What is not in the cache key", "global"),
    "stale-static": ("Methods", "static `self`"),
    "stale-callee": ("What is not in the cache key", "helper"),
    "stale-random": ("Side effects and random numbers", "jax.random.split"),
    "stale-result": ("Checking for stale results", "warmcache verify"),
    "uncacheable": ("What changes the cache key", "jax.debug.print"),
    "new-function": ("Function identity", "lambda"),
    "shape": ("Too many shapes", "pad"),
    "dtype": ("Shape and dtype", "dtype"),
    "weak-type": ("Weak types", "weak"),
    "static-arg": ("Static arguments", "static_arg"),
    "pytree": ("Pytree structure", "pytree"),
    "placement": ("Device placement", "committed"),
    "context": ("Arrays that are split across devices", "jax.set_mesh"),
    "unknown": ("", "jax.clear_caches() # empty JAX's caches"),
    "below-threshold": ("Turning on the disk cache", "min_compile_time_secs"),
    "size-cap": ("Turning on the disk cache", "jax_compilation_cache_max_size"),
    "not-process-zero": ("Distributed jobs", "Only process 0 writes"),
    "cache-dir-ignored": ("When to set the directory", "compile"),
    "damaged-entry": ("A damaged entry", "never replaces"),
    "unstable-key": ("What changes the cache key", "PYTHONHASHSEED"),
    "environment-changed": ("What changes the cache key", "XLA_FLAGS"),
}
NUMBA = {
    "stale-global": ("Stale entries give wrong results", "global"),
    "stale-callee": ("Stale entries give wrong results", "helper"),
    "stale-options": ("Stale entries give wrong results", "fastmath"),
    "stale-result": ("Finding stale entries in your own programs", "warmcache verify"),
    "cached-recursion": ("Functions that never get a cache hit", "calls itself"),
    "stale-entry": ("Many workers that start at once", "not lock"),
    "new-function": ("When the length seems to matter", "`njit(f)` starts with a cold cache"),
    "shape": ("What Numba specializes on", "dimensions"),
    "dtype": ("What Numba specializes on", "dtype"),
    "layout": ("What Numba specializes on", "layout"),
    "static-arg": ("What Numba specializes on", "numba.literally"),
    "literal-restart": ("What Numba specializes on", "compiler also starts"),
    "pytree": ("", "tuple"),
    "unknown": ("A slow third call", "`overloads`"),
    "import-name": ("Libraries that compile during import", "under the same name"),
    "damaged-entry": ("Damaged files", "index"),
    "environment-changed": ("", "processor"),
    "cache-dir-ignored": ("Where Numba saves the files", "NUMBA_CACHE_DIR"),
    "uncacheable": ("Functions that never get a cache hit", "address"),
    "unstable-key": ("Functions that never get a cache hit", "clos"),
}
X = np.ones(2, np.float32)


def assert_teaches(name, heading, words):
    (lesson,) = (each for each in lessons() if each.name == name)
    sections = re.split(r"(?m)^## ", lesson.source.read_text("utf-8"))
    chosen = [each for each in sections if each.startswith(f"{heading}\n") or not heading]
    assert words.lower() in " ".join("".join(chosen).split()).lower()


@pytest.mark.quick
@pytest.mark.parametrize(
    ("causes", "taught"), [(CAUSES, JAX), (NUMBA_CAUSES, NUMBA)], ids=["jax", "numba"]
)
def test_each_cause_is_taught_where_it_points(causes, taught):
    table = (ROOT / "docs" / "causes.md").read_text("utf-8")
    assert causes.keys() == taught.keys()
    for cause, (lesson, _) in causes.items():
        assert_teaches(lesson, *taught[cause])
        assert re.search(rf"(?m)^\| `{cause}` .*\| [\d, ]*{lesson[:2]}[\d, ]* \|$", table), cause


def new_body():
    for _ in range(3):
        jax.lax.scan(lambda total, x: (total + x, None), X[0], X)


def filtered_number():
    scaled = eqx.filter_jit(lambda x, rate: x * rate)
    for rate in (0.1, 0.2, 0.3):
        scaled(X, rate)


def new_optimizer():
    model, step = nnx.Linear(1, 1, rngs=nnx.Rngs(0)), nnx.jit(lambda optimizer: 1)
    for _ in range(3):
        step(nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param))


def no_locator():
    namespace = {}
    exec("def f(): return 1", namespace)
    with pytest.raises(RuntimeError):
        numba.njit(namespace["f"], cache=True)


@pytest.mark.parametrize(
    ("program", "heading", "words"),
    [
        (new_body, "A loop body that is created on every call", "scan"),
        (filtered_number, "Equinox treats Python numbers as static", "filter_jit"),
        (new_optimizer, "Flax recompiles for each new optimizer", "optax.sgd"),
        (no_locator, "Libraries that compile during import", "no locator available"),
    ],
)
def test_a_special_case_points_to_its_own_lesson(program, heading, words):
    with warmcache.watch() as report:
        program()
    (found,) = report.findings
    assert_teaches(found.lesson, heading, words)


def test_sharding_points_to_its_own_lesson(python):
    program = """
        import jax, numpy as np, warmcache
        f, mesh = jax.jit(lambda x: -x), jax.sharding.Mesh(jax.devices(), "rows")
        with warmcache.watch() as report:
            f(np.ones(2))
            f(jax.device_put(np.ones(2), jax.NamedSharding(mesh, jax.P("rows"))))
        print(*(found.lesson for found in report.findings))
    """
    assert_teaches(
        python(program, JAX_NUM_CPU_DEVICES="2"),
        "Arrays that are split across devices",
        "NamedSharding",
    )
