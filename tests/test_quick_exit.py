"""A script in a scratch folder ends sooner only if that does not change what the script does."""

import pytest

from warmcache.course.subprocesses.scratch import Limits, Scratch

pytestmark = pytest.mark.slow

# Exit handlers run in reverse order, so this calls them now in order to see their effect.
PRINT_WHETHER_SKIPPED = """
import atexit, gc
before = gc.get_freeze_count()
atexit._run_exitfuncs()
print(gc.get_freeze_count() > before)
"""
COMPILES = {
    "jax": "import jax; jax.jit(lambda x: x + 1)(1.0)",
    "numba": "import numba; numba.njit(lambda x: x + 1)(1.0)",
}
# Each script defines a function, so that only the garbage collector can free its globals.
UNFINISHED = {
    "text file": "file = open('out', 'w'); file.write('saved')",
    "text file without a buffer": (
        "import io; file = io.TextIOWrapper(open('out', 'wb', 0)); file.write('saved')"
    ),
    "finalizer": """
class Saver:
    def __del__(self, open=open):
        with open('out', 'w') as file: file.write('saved')
saver = Saver()
""",
    "generator": """
def steps(open=open):
    try:
        yield
    finally:
        with open('out', 'w') as file: file.write('saved')
next(running := steps())
""",
}


def run(scratch, source):
    outcome = scratch.python(["-c", source], Limits(), {})
    assert outcome.returncode == 0, outcome.output
    return outcome.output


@pytest.mark.parametrize("framework", COMPILES)
def test_collection_is_skipped_only_in_a_scratch_folder(framework, python):
    source = COMPILES[framework] + PRINT_WHETHER_SKIPPED
    with Scratch() as scratch:
        assert run(scratch, source) == "True\n"
    assert python(source) == "False"


@pytest.mark.any_jax
@pytest.mark.parametrize("name", UNFINISHED)
def test_work_that_python_finishes_at_exit_is_not_lost(name):
    with Scratch() as scratch:
        assert run(scratch, f"import numba\ndef unused(): pass\n{UNFINISHED[name]}") == ""
        assert (scratch.work / "out").read_text() == "saved"


@pytest.mark.any_jax
def test_iree_prints_no_warnings_at_exit():
    source = "import numba, iree.runtime\ndef unused(): pass\ndevice = iree.runtime.get_device"
    with Scratch() as scratch:
        assert run(scratch, f"{source}('local-task')") == ""
