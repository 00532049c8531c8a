"""Functions that were compiled before a block, in an earlier watch or without one."""

import gc
import weakref

import jax
import numpy as np
import pytest
from numba import njit

from warmcache import watch

RATE = 2.0
each_framework = pytest.mark.parametrize("jit", [jax.jit, njit], ids=["jax", "numba"])


def causes(report):
    return [found.cause for found in report.findings]


@pytest.fixture
def set_rate(monkeypatch):
    return lambda rate: monkeypatch.setitem(globals(), "RATE", rate)


class Trainer:
    def __init__(self, step):
        self.parts = {"steps": [step]}

    def fit(self):
        return self.parts["steps"][0](1.0)


@each_framework
@pytest.mark.parametrize(
    "hide",
    [lambda step: lambda: step(1.0), lambda step: Trainer(step).fit],
    ids=["helper", "object"],
)
def test_stale_value_is_told_in_the_block_that_uses_it(jit, hide, set_rate):
    run = hide(jit(lambda x: x * RATE))
    with watch() as first:
        run()
    set_rate(10.0)
    with watch() as unrelated:
        np.ones(3)
    with watch() as second:
        assert float(run()) == 2
    assert (causes(first), causes(unrelated), causes(second)) == ([], [], ["stale-global"])
    assert (second.events, second.notes) == ([], [])


@each_framework
def test_program_that_was_renewed_unwatched_is_not_stale(jit, set_rate):
    step = jit(lambda x: x * RATE)
    with watch():
        step(1.0)
    set_rate(10.0)
    step.recompile() if jit is njit else step.clear_cache()
    step(1.0)
    with watch() as report:
        assert step(1.0) == 10
    assert causes(report) == []


@each_framework
def test_compile_is_compared_with_an_earlier_block(jit):
    step = jit(lambda x: x[0])
    with watch():
        step(np.ones(2, np.float32))
    with watch() as report:
        step(np.ones(2, np.int32))
    assert (causes(report), report.notes) == (["dtype"], [])


@each_framework
def test_blocks_that_each_make_their_function_are_no_repeats(jit):
    for _ in range(2):
        with watch() as report:
            jit(lambda x: x + 1)(1.0)
        assert causes(report) == []


@each_framework
def test_unwatched_compile_cannot_be_checked_and_that_is_said(jit):
    step, pure = jit(lambda x: x * RATE), jit(lambda x: x + 1)
    step(1.0), pure(1.0)
    with watch() as report:
        step(1.0), pure(1.0)
    (note,) = report.notes
    assert "`<lambda>`. So it could not check whether `RATE` changed since then" in note
    with watch() as report:  # as the note advises
        step = jit(lambda x: x * RATE)
        step(1.0)
    assert report.notes == []


def test_nothing_is_kept_alive_after_a_block():
    class Model:
        def __init__(self):
            self.scale = 2.0
            self.step = jax.jit(lambda x: x * self.scale)

    model, data = Model(), np.ones(3)
    with watch():
        model.step(data[0])
    references = weakref.ref(model), weakref.ref(data)
    del model, data
    gc.collect()
    assert [each() for each in references] == [None, None]
