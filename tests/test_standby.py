"""Starting a grading process in advance changes only how long the learner waits."""

import os
import time
from contextlib import closing

import pytest

from warmcache.course.content import find_exercise
from warmcache.course.grading.grader import grade
from warmcache.course.grading.standby import WaitingRoom
from warmcache.course.widgets.status_line import StatusLine

# Not `sys.modules`: an answer that mentions it gets an interpreter with nothing preloaded.
WHO = "import os, sys\nprint(os.getpid(), hash('warm'), 'jax' in vars(sys)['modules'])\n"


@pytest.fixture
def room(descendants):
    with closing(WaitingRoom()) as room:
        yield room


def workers(descendants):
    return {
        each.pid for each in descendants() if "warmcache.course.grading.worker" in each.cmdline()
    }


def who_ran(room, name, extra=""):
    """For each grading process, return its id, a string's hash, and whether it had JAX."""
    exercise = find_exercise(name)
    verdict = grade(exercise, WHO + extra + exercise.solution.read_text("utf-8"), room=room)
    assert verdict.status == "passed", verdict.message
    rows = (output.split() for output in verdict.outputs)
    return [(int(pid), hashed, had_jax == "True") for pid, hashed, had_jax in rows]


@pytest.mark.slow
@pytest.mark.any_jax
def test_each_interpreter_is_used_once_and_has_its_own_hash_seed(room, descendants):
    room.expect(find_exercise("unstable_key"))
    waiting = workers(descendants)
    first, second = who_ran(room, "unstable_key"), who_ran(room, "unstable_key")
    assert {pid for pid, _, _ in first} == waiting
    assert len({pid for pid, _, _ in first + second}) == 6
    assert len({hashed for _, hashed, _ in first}) == 3
    assert all(had_jax for _, _, had_jax in first)
    assert not descendants()


def test_answer_that_sets_a_variable_gets_an_interpreter_without_jax(room):
    ((_, _, had_jax),) = who_ran(room, "warm_up", "os.environ['JAX_ENABLE_X64'] = '0'\n")
    assert not had_jax


@pytest.mark.slow
@pytest.mark.any_jax
def test_waiting_interpreter_that_died_is_replaced(room, descendants, wait_until):
    room.expect(find_exercise("warm_up"))
    (pid,) = workers(descendants)
    os.kill(pid, 9)
    wait_until(lambda: not workers(descendants))
    assert who_ran(room, "warm_up")[0][0] != pid


def test_another_exercise_takes_over_the_room(room, descendants):
    room.expect(find_exercise("unstable_key"))
    room.expect(find_exercise("rehearsal"))
    assert len(workers(descendants)) == 1


@pytest.mark.slow
@pytest.mark.any_jax
def test_idle_interpreters_go_away(descendants, wait_until):
    room = WaitingRoom(idle_seconds=1)
    room.expect(find_exercise("app_setup"))
    assert workers(descendants)
    wait_until(lambda: not descendants())
    assert who_ran(room, "app_setup")


@pytest.mark.slow
def test_rehearsal_leaves_no_program_to_reuse(python):
    shown = python("""
        import jax, numpy as np, warmcache
        from warmcache.course.grading.probes.preload import preload
        preload(["jax"])
        with warmcache.watch() as report:
            jax.jit(lambda x: (x**3 - 2).max())(np.ones(2, np.float32))
        print(*(event.origin for event in report.events), len(report.findings))
    """)
    assert shown == "compiled 0"


@pytest.mark.slow
def test_long_wait_is_shown_and_then_removed(wait_until):
    status_line, shown = StatusLine(), []
    status_line.begin(shown.append)
    status_line.say("Grading")
    wait_until(lambda: shown)
    status_line.say("Still grading")
    wait_until(lambda: shown[-1].startswith("Still grading ... "))
    status_line.end()
    assert shown[0].startswith("Grading ... ")
    assert shown[-1] == ""


def test_wait_is_not_shown_before_it_grows_long(monkeypatch):
    monkeypatch.setattr("warmcache.course.widgets.status_line._PATIENCE", 3600)
    status_line, shown = StatusLine(), []
    status_line.begin(shown.append)
    status_line.say("Grading")
    time.sleep(0.3)
    status_line.end()
    assert shown == []
