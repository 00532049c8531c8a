"""Watching does not keep an object alive, and does not change a function's variables."""

import dataclasses
import functools
import gc
import sys
import weakref

import jax
import numpy as np
import pytest
from numba import njit

from warmcache import watch

RATE = 2.0
KEEPS_STATICS = jax.__version_info__ < (0, 10)  # even after `jax.clear_caches()`


@pytest.fixture(autouse=True)
def collect_only_new_objects():
    """Keep `gc.collect()` from searching through the objects of all earlier tests."""
    gc.freeze()
    yield
    gc.unfreeze()


class Model:
    def __init__(self):
        self.weights = np.ones(3, np.float32)

    def __call__(self, x):
        return x * self.weights * RATE

    static_step = jax.jit(__call__, static_argnums=0)


@dataclasses.dataclass(slots=True, eq=False)
class Slotted:
    weights: object


with_slots = jax.jit(lambda model, x: x * model.weights, static_argnums=0)


def stored_on(model, function):
    model.step = function
    return function


def in_a_dict(model):
    state = {"weights": model.weights}
    state["step"] = jax.jit(lambda x: x * state["weights"])
    return state["step"]


def in_numba(model):
    weights = model.weights
    return stored_on(model, njit(lambda x: x * weights[0]))


STEPS = {
    "static": lambda model: model.static_step,
    "slots": lambda model: functools.partial(with_slots, Slotted(model.weights)),
    "closure": lambda model: jax.jit(lambda x: model(x)),
    "closure-cycle": lambda model: stored_on(model, jax.jit(lambda x: model(x))),
    "method-cycle": lambda model: stored_on(model, jax.jit(model.__call__)),
    "instance-cycle": lambda model: stored_on(model, jax.jit(model)),
    "partial-cycle": lambda m: stored_on(m, jax.jit(functools.partial(Model.__call__, m))),
    "default-cycle": lambda model: stored_on(model, jax.jit(lambda x, m=model: m(x))),
    "grad-cycle": lambda model: stored_on(model, jax.jit(jax.grad(lambda x: model(x).sum()))),
    "dict-cycle": in_a_dict,
    "numba": in_numba,
}


def survivors(make_step):
    """Train and delete two models, and return whether the weights of each still exist."""
    references = []
    for _ in range(2):
        model = Model()
        step = make_step(model)
        step(1.0), step(1.0)
        references.append(weakref.ref(model.weights))
        del model, step
        jax.clear_caches()
        gc.collect(), gc.collect()
    return [each() is not None for each in references]


@pytest.mark.parametrize("name", STEPS)
def test_deleted_model_is_freed_as_without_the_tool(name):
    plain = survivors(STEPS[name])
    with watch():
        assert survivors(STEPS[name]) == plain
    assert plain == [KEEPS_STATICS and name in ("static", "slots")] * 2


def test_models_do_not_accumulate_if_their_data_refers_to_the_function_later():
    def make_step(state):
        return jax.jit(lambda x: x * state["weights"])

    references = []
    with watch():
        for _ in range(4):
            state = {"weights": np.ones(3, np.float32)}
            step = make_step(state)
            step(1.0), step(1.0)
            state["step"] = step
            references.append(weakref.ref(state["weights"]))
        del state, step
        jax.clear_caches()
        gc.collect(), gc.collect()
        assert [each() for each in references[:-1]] == [None] * 3


def test_static_argument_with_slots_is_still_checked():
    model = Slotted(2.0)
    with watch() as report:
        with_slots(model, 1.0)
        model.weights = 3.0
        assert with_slots(model, 1.0) == 2
    assert [found.cause for found in report.findings] == ["stale-static"]


@pytest.mark.parametrize("name", ["closure-cycle"] + ["static"] * (not KEEPS_STATICS))
@pytest.mark.parametrize("is_kept", [False, True])
def test_value_that_was_deleted_before_its_check_is_named(name, is_kept):
    with watch() as report:
        model = Model()
        step = STEPS[name](model)
        step(1.0), step(1.0)
        if not is_kept:  # the note advises keeping it
            del model, step
            jax.clear_caches() if name == "static" else None
            gc.collect()
    assert [".weights`" in note for note in report.notes if "deleted" in note] == (
        [] if is_kept else [True]
    )


def test_result_of_locals_does_not_change():
    saved = locals()
    later = 1
    with watch():
        pass
    assert (saved, later) == ({}, 1)


def test_function_that_calls_locals_is_told_what_was_not_checked():
    step = jax.jit(lambda x: x * RATE)
    with watch():
        step(1.0)
    with watch() as report:
        assert "step" in locals()
    assert any("calls `locals()`" in note for note in report.notes) == (sys.version_info < (3, 13))


def test_variable_from_exec_stays():
    exec("made = 1")
    with watch():
        pass
    assert sys.version_info >= (3, 13) or eval("made") == 1


def one_call(sizes):
    jax.tree.map(jax.numpy.zeros_like, [np.ones(n, np.float32) for n in sizes])


def many_calls(sizes):
    for n in sizes:
        jax.numpy.zeros_like(np.ones(n, np.float32))


@pytest.mark.slow
@pytest.mark.parametrize("is_traced", [False, True], ids=["plain", "traced"])
@pytest.mark.parametrize(("work", "causes"), [(one_call, []), (many_calls, ["shape"])])
def test_tracer_such_as_coverage_changes_no_finding(work, causes, is_traced):
    def tracer(*_):
        return tracer

    jax.clear_caches()
    before = sys.gettrace()
    with watch() as report:
        sys.settrace(tracer if is_traced else before)
        try:
            work(range(2, 9))
        finally:
            sys.settrace(before)
    assert [found.cause for found in report.findings] == causes


@pytest.mark.slow
def test_nothing_is_checked_while_python_shuts_down(project):
    project.write("import numba\nRATE = 2\nscale = numba.njit(lambda x: x * RATE)", "rules.py")
    project.write("import sys, rules\nsys.kept = rules\nrules.scale(1)")
    assert project.warmcache("run", "main.py").stderr.startswith("\nwarmcache report")
