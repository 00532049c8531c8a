"""The command `warmcache verify`, and `verify=True` with child processes."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.any_jax, pytest.mark.any_numba]

WORK = """
    import numba
    RATE = 1.0
    scale = numba.njit(lambda x: x * RATE)
    def job(rate):
        global RATE
        RATE = rate
        result = scale(1.0)
        RATE = 1.0
        return result
"""
MAIN = """
    import contextlib, multiprocessing, sys, warmcache, work
    if __name__ == "__main__":
        method, rate, status, in_a_block = sys.argv[1:]
        with warmcache.watch(verify=True) if in_a_block else contextlib.nullcontext() as report:
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(pool.map(work.job, [1.0, float(rate)]))
        print(report)
        sys.exit(int(status))
"""


@pytest.mark.parametrize(
    ("method", "rate", "own", "status"),
    [("spawn", "1", "3", 3), ("spawn", "2", "3", 1), ("fork", "2", "0", 1), ("fork", "1", "0", 0)],
)
def test_workers_are_checked_and_a_stale_result_gives_status_1(project, method, rate, own, status):
    project.write(WORK, "work.py")
    project.write(MAIN)
    done = project.warmcache("verify", "--json", "report.json", "main.py", method, rate, own, "")
    report = project.read_report()
    assert (done.returncode, report["status"]) == (status, int(own))
    assert [each["cause"] for each in report["findings"]] == ["stale-global"] * (rate == "2")
    assert report["verified"] == {"checked": 2, "skipped": 0, "unchecked": {}}


def test_workers_of_a_block_are_checked(project):
    project.write(WORK, "work.py")
    project.write(MAIN)
    said = project.python("main.py", "spawn", "2", "0", "yes").stdout
    assert said.startswith("[1.0, 1.0]") and "stale-global at work.py:8" in said


def test_worker_from_an_earlier_block_is_named_as_not_checked(project):
    project.write(WORK, "work.py")
    project.write("""
        import multiprocessing, warmcache, work
        with warmcache.watch():
            pool = multiprocessing.get_context("fork").Pool(1)
            pool.apply(work.job, [1.0])
        with warmcache.watch(verify=True) as report:
            pool.apply(work.job, [2.0])
        print(report.notes)
    """)
    assert "had started before this block" in project.python("main.py").stdout


def test_help_says_that_side_effects_repeat_and_gates_are_refused(project):
    project.write("print('ran')")
    assert "side effects repeat" in " ".join(project.warmcache("verify", "-h").stdout.split())
    done = project.warmcache("verify", "--max-compiles", "0", "main.py")
    assert (done.returncode, done.stdout) == (2, "")
