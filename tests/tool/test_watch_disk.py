"""`watch()` and the disk cache, in real processes."""

import pickle

import pytest

from warmcache.explain.diagnosis import diagnose

pytestmark = [pytest.mark.no_final_gc, pytest.mark.slow]

PROGRAM = """
import os, pickle, sys
import warmcache
with warmcache.watch() as report:
    assert "jax" not in sys.modules
    import jax
    exec(sys.argv[1])
    jax.jit(lambda x: x + eval(sys.argv[2]))(1.0)
with open("events", "wb") as file:
    pickle.dump(report.events, file)
"""
DIRECTORY = "jax.config.update('jax_compilation_cache_dir', 'cache');"
SAVE_ALL = DIRECTORY + "jax.config.update('jax_persistent_cache_min_compile_time_secs', 0);"


@pytest.fixture
def events(python, tmp_path):
    def run(set_up, constant="1", **variables):
        python(PROGRAM, set_up, constant, **variables)
        return pickle.loads((tmp_path / "events").read_bytes())

    return run


def told(events, earlier=()):
    return {finding.cause: finding.message for finding in diagnose(events, earlier)}


def test_hit_then_damage_then_removal(events, tmp_path):
    first, second = events(SAVE_ALL), events(SAVE_ALL)
    assert [event.origin for event in first + second] == ["compiled", "disk"]
    assert told(first) == told(second, first) == {}
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:50])
    assert entry.name in told(events(SAVE_ALL), first)["damaged-entry"]
    assert entry.stat().st_size == 50
    entry.unlink()
    assert told(events(SAVE_ALL), first) == {}


def test_below_threshold(events):
    found = told(events(DIRECTORY, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="600"))
    assert "min_compile_time_secs` (600)" in found["below-threshold"]


def test_key_that_differs_in_each_process(events):
    first, second = (events(SAVE_ALL, "os.getpid()") for _ in range(2))
    assert list(told(second, first)) == ["unstable-key"]
    assert "an operation in its jaxpr was `add " in told(second, first)["unstable-key"]


def test_changed_flags_are_no_unstable_key(events):
    first = events(SAVE_ALL)
    found = told(events(SAVE_ALL, XLA_FLAGS="--xla_cpu_enable_fast_math=true"), first)
    assert list(found) == ["environment-changed"]
    assert "XLA_FLAGS was `unset`" in found["environment-changed"]


def test_entry_that_jax_compiles_again_to_check_it_is_not_damaged(events):
    first = events(SAVE_ALL)
    assert told(events(SAVE_ALL, JAX_COMPILATION_CACHE_CHECK_CONTENTS="1"), first) == {}
