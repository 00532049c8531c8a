"""The shortcuts must not hide what the tests are there to see."""

from types import SimpleNamespace

import nbformat
import pytest
from shortcuts.repeats import repeated_cells

from warmcache.course import find_exercise, find_lesson
from warmcache.grading.grader import grade

LESSON = find_lesson("01")
WHO = "import os, sys\nprint(os.getpid(), hash('warm'), hasattr(sys, 'used'))\nsys.used = True\n"


def items(path):
    """What nbval collects."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    file = SimpleNamespace(skip_compare=["image/png"])
    return [
        SimpleNamespace(path=path, parent=file, cell=cell, cell_num=number)
        for number, cell in enumerate(cells)
    ]


@pytest.mark.quick
def test_solved_notebook_keeps_its_set_up_and_its_exercises():
    solved = items(LESSON.solved_notebook)
    repeats = repeated_cells(items(LESSON.notebook) + solved)
    kept = [item.cell.source.partition("\n")[0] for item in solved if item not in repeats]
    assert kept == ["import time", "%%exercise warm_cache", "%%exercise warm_up"]
    assert all(item in solved for item in repeats)


@pytest.mark.quick
def test_solved_notebook_runs_whole_if_it_is_alone_or_an_output_differs():
    solved = items(LESSON.solved_notebook)
    assert repeated_cells(solved) == []
    printed = solved[1].cell.outputs[0]
    printed.text = printed.text.replace("17.0", "18.0")
    assert repeated_cells(items(LESSON.notebook) + solved) == []


@pytest.mark.xdist_group("jax")
def test_forks_of_one_grading_differ_in_seed_and_inherit_nothing(forks):
    exercise = find_exercise("unstable_key")
    source = WHO + exercise.solution.read_text("utf-8")
    rows = [row.split() for _ in range(2) for row in grade(exercise, source, room=forks).outputs]
    processes, hashes, used = map(set, zip(*rows, strict=True))
    assert (len(processes), len(hashes), used) == (6, 3, {"False"})


@pytest.mark.preloaded("numba")
def test_scripts_that_follow_each_other_differ_in_seed(python):
    assert len({python("print(hash('warm'))") for _ in range(2)}) == 2
