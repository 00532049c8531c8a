"""What a report says about second programs, several changes, killed programs and large costs."""

import functools
import pickle
import re
import textwrap

import jax
import numba
import numpy as np
import pytest
from numba import cloudpickle

from warmcache import watch


def ones(n, dtype=np.float32):
    return np.ones(n, dtype)


def test_short_last_batch_is_a_note_with_both_shapes():
    total = jax.jit(lambda rows: rows.sum())
    with watch() as report:
        for n in (64, 64, 64, 40):
            total(ones(n))
    (note,) = report.notes
    assert report.findings == [] and "`rows` was `float32[64]` and is now `float32[40]`" in note


def test_no_saving_is_promised_for_one_of_several_changes():
    with watch() as report:
        for n in range(1, 7):
            jax.jit(lambda x: x + 1)(ones(n))
    assert {(f.cause, f.seconds) for f in report.findings} == {("new-function", 0), ("shape", 0)}
    assert all(
        "new function object" in f.message and "`x` was" in f.message for f in report.findings
    )
    assert "finding" not in [saving.remedy for cost in report.costs for saving in cost.savings]


def test_static_function_that_is_created_again_is_to_be_created_once():
    apply = jax.jit(lambda f, x: f(x), static_argnums=0)
    with watch() as report:
        for _ in range(2):
            apply(jax.jit(jax.numpy.sin), 1.0)
    assert "Create `f` once" in report.findings[0].fix


@pytest.mark.any_jax
@pytest.mark.parametrize(
    ("keep", "causes"), [(functools.cache, []), (lambda f: f, ["new-function"])]
)
def test_factory_that_keeps_its_kernels_is_no_finding(keep, causes):
    @keep
    def power(order):
        return numba.njit(lambda x: x**order)

    with watch() as report:
        for order in range(4):
            power(order)(2.0)
    assert [found.cause for found in report.findings] == causes
    assert any("`order` was `0` and is now `1`" in note for note in report.notes) != bool(causes)


@pytest.mark.any_jax
def test_unpickled_ufunc_is_explained_by_the_pickle():
    with watch() as report:
        halve = numba.vectorize(["f8(f8)"])(lambda x: x / 2)
        pickle.loads(cloudpickle.dumps(halve))
    (found,) = report.findings
    assert "unpickled" in found.message and "plain Python function" in found.fix


RECURSIVE = """
    import numba, sys
    @numba.njit(cache=True)
    def descend(depth, bonus):
        return bonus + (descend(depth - 1, 0.5) if depth else 0.0)
    for bonus in eval(sys.argv[1]): descend(3, bonus)
"""


@pytest.mark.slow
@pytest.mark.any_jax
@pytest.mark.parametrize(
    ("bonuses", "crashes"), [("[1]", True), ("[1.0]", False), ("[1.0, 1]", False)]
)
def test_cached_recursion_is_reported_exactly_if_the_second_run_crashes(project, bonuses, crashes):
    project.write(RECURSIVE)
    for has_crashed in (False, crashes):
        done = project.warmcache("run", "main.py", bonuses)
        assert (bool(done.returncode), "cached-recursion" in done.stderr) == (has_crashed, crashes)


@pytest.mark.slow
@pytest.mark.any_jax
def test_jitclass_cost_has_a_remedy_that_avoids_the_compiles(project):
    project.write("""
        from numba import float64
        from numba.experimental import jitclass
        @jitclass([("x", float64)])
        class Body:
            def __init__(self, x): self.x = x
            def move(self): self.x += 1
        body = Body(1.0); body.move(); print(body.x)
    """)
    (cost,) = [each for each in project.report()["costs"] if each["kind"] != "import"]
    assert (cost["name"], cost["package"]) == ("the jitclass `Body`", "")
    assert [saving["remedy"] for saving in cost["savings"]] == ["jitclass"]
    project.write("import collections\nBody = collections.namedtuple('Body', 'x')", "bodies.py")
    project.write("""
        from numba import njit
        from bodies import Body
        @njit(cache=True)
        def move(body): return Body(body.x + 1)
        assert move(Body(1.0)).x == 2
    """)
    project.report()
    assert [event["origin"] for event in project.report()["events"]] == ["disk"]


@pytest.mark.slow
def test_disk_miss_names_what_differs_from_the_earlier_run(project):
    project.write("""
        import jax, numba, numpy as np, sys
        jax.config.update("jax_compilation_cache_dir", "cache")
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        size = int(sys.argv[1])
        @jax.jit
        def steer(x): return x * size
        @numba.njit(cache=True)
        def count(rows): return len(rows)
        steer(1.0), count(np.zeros(2, [("name", f"U{size}")]))
    """)
    assert project.report("4")["notes"] == []
    report = project.report("5")
    in_jax, in_numba = report["notes"]
    assert "`size` was `4` and is now `5`" in in_jax and "as an argument" in in_jax
    assert re.search("unichr x 4.* is now .*unichr x 5", in_numba)
    assert report["findings"] == project.report("4")["notes"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "doing"),
    [
        ("import dies", "importing `dies`"),
        ("import jax\n@jax.jit\ndef slow(): import dies\nslow()", "tracing `slow`"),
        (
            "import numba.extending as e\ndef f(): ...\ne.overload(f)(lambda: __import__('dies'))\n"
            "@__import__('numba').njit\ndef slow(): f()\nslow()",
            "compiling `slow`",
        ),
    ],
    ids=["import", "jax", "numba"],
)
def test_killed_program_says_what_it_was_doing(project, program, doing):
    project.write("import os; os.kill(os.getpid(), 9)", "dies.py")
    project.write(program)
    report = project.report(status=-9)
    assert re.match(rf"The program ended while it was {doing}\. .* for \d", report["notes"][0])
    assert "0 compiles" not in report["summary"]


@pytest.mark.slow
@pytest.mark.any_jax
def test_code_that_a_library_generates_is_that_librarys(project):
    project.write(
        """
        import numba
        def build(n):
            exec(f"def generated(x): return x + {n}", names := {})
            return numba.njit(names["generated"])(1)
        """,
        "site-packages/symbolic.py",
    )
    project.write("import symbolic\nfor _ in range(3): symbolic.build(1)")
    report = project.report(PYTHONPATH=str(project.folder / "site-packages"))
    (cost,) = [each for each in report["costs"] if each["kind"] == "function"]
    assert (cost["package"], cost["savings"], report["findings"]) == ("symbolic", [], [])
    assert "`symbolic` generates this code" in cost["reason"]


@pytest.mark.slow
@pytest.mark.any_jax
@pytest.mark.any_numba
def test_missing_bytecode_has_a_remedy_and_every_other_cost_has_a_reason(project):
    for number in range(400):
        project.write("", f"site-packages/big/part{number}.py")
    everything = "\n".join(f"from . import part{number}" for number in range(400))
    project.write(everything, "site-packages/big/__init__.py")
    project.write("import big, numba\nnumba.stencil(lambda a: a[0])(__import__('numpy').ones(3))")
    path = {"PYTHONPATH": str(project.folder / "site-packages")}

    def costs():
        found = project.report(**path)["costs"]
        assert all(bool(cost["savings"]) != bool(cost["reason"]) for cost in found)
        return next(cost for cost in found if cost["name"] == "numba")

    (saving,) = costs()["savings"]
    assert saving["remedy"] == "bytecode" and "`big`" in saving["advice"]
    assert not project.python("-c", textwrap.dedent(saving["code"])).returncode
    assert "start-up code" in costs()["reason"]
