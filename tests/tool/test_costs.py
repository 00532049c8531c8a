"""Where the waiting went, and that each remedy is offered only where it works."""

import html.parser
import random
import re
import runpy
import sys

import jax
import jax.numpy as jnp
import numba
import numpy as np
import pytest

import warmcache
from warmcache.explain.savings import Work, savings
from warmcache.explain.waiting import totals, waits
from warmcache.model.events import Span

KERNEL = "import numba\n@numba.njit({})\ndef f(x):\n    return x + 1\n"
POOL = """
import multiprocessing, sys
def work(_):
    f(1)
if __name__ == "__main__":
    if sys.argv[2:]:
        f(1)
    for _ in range(2):
        worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[0])
        worker.start(), worker.join()
"""


def remedies(report):
    report = report if isinstance(report, dict) else report.as_dict()
    return {each["remedy"]: each["advice"] for cost in report["costs"] for each in cost["savings"]}


def origins(report):
    return [event["origin"] for event in report["events"]]


def test_no_moment_is_counted_twice_or_lost():
    with warmcache.watch() as report:
        pass
    (capture,), chance = report.captures, random.Random(0)
    phases = ["imports", "tracing", "lowering", "compiling", "loading"]
    for _ in range(200):
        capture.spans = [
            Span(chance.choice(phases), chance.randrange(50), chance.randrange(1, 20), str(n))
            for n in range(chance.randrange(8))
        ]
        covered = {t for span in capture.spans for t in range(span.started, span.ended)}
        assert totals(waits([capture])).seconds == len(covered)


def test_costs_are_largest_first_and_add_up_to_the_totals():
    with warmcache.watch() as report:
        jax.jit(lambda x: jnp.sin(x) * 3)(1.0)
        numba.njit(lambda x: x * 3)(1.0)
    seconds, spent = [cost.seconds for cost in report.costs], report.totals
    assert seconds == sorted(seconds, reverse=True)
    assert min(spent.tracing, spent.lowering, spent.compiling) > spent.loading == 0
    functions = sum(cost.seconds for cost in report.costs if cost.kind != "import")
    assert functions == pytest.approx(spent.seconds - spent.imports)
    assert repr(report).startswith("Waited ")


@pytest.mark.slow
@pytest.mark.any_jax
def test_own_function_gets_cache_true_until_it_has_it(project):
    project.write(KERNEL.format("") + "f(1)")
    assert remedies(project.report()) == {"cache": "Decorate `f` with `cache=True`."}
    project.write(KERNEL.format("cache=True") + "f(1)")
    cold, warm = project.report(), project.report()
    assert remedies(cold) == remedies(warm) == {}
    assert [cost["name"] for cost in cold["costs"] if cost["was_saved"]] == ["f"]
    assert origins(warm) == ["disk"]


@pytest.mark.parametrize(
    "source",
    [
        "T = np.ones(10**6)\nnumba.njit(lambda: T[1])()",
        "numba.njit(lambda g: g())(numba.njit(lambda: 1))",
        "exec('numba.njit(lambda: 1)()')",
        "def f(x): return 1 / x\nfor m in 'python', 'numpy': numba.njit(f, error_model=m)(1)",
    ],
    ids=["address", "jitted-argument", "no-file", "two-options"],
)
def test_no_cache_true_where_it_would_not_work(tmp_path, source):
    (tmp_path / "use.py").write_text("import numba, numpy as np\n" + source)
    with warmcache.watch() as report:
        runpy.run_path(str(tmp_path / "use.py"))
    assert report.events
    assert "cache" not in remedies(report)


@pytest.mark.slow
@pytest.mark.any_jax
def test_librarys_function_is_cached_from_outside(project):
    project.write(KERNEL.format(""), "site-packages/shelf/core.py")
    use = "import shelf.core\nshelf.core.f(1)"
    project.write(use)
    advice = remedies(project.report(PYTHONPATH="site-packages"))["enable-caching"]
    project.write("\n".join([*advice.split("`")[1::2], use]))
    _, warm = (project.report(PYTHONPATH="site-packages") for _ in range(2))
    assert (origins(warm), remedies(warm)) == (["disk"], {})


@pytest.mark.slow
@pytest.mark.any_jax
@pytest.mark.parametrize(("folder", "remedy"), [("own", "cache"), ("site-packages", "authors")])
def test_signatures_that_an_import_compiles(project, folder, remedy):
    project.write(KERNEL.format("['f8(f8)', 'i8(i8)']"), f"{folder}/stats.py")
    project.write("import stats")
    report = project.report(PYTHONPATH=folder)
    assert report["totals"]["during_imports"] == pytest.approx(report["totals"]["compiling"])
    assert list(remedies(report)) == [remedy]
    assert ("2 signatures" if remedy == "cache" else "import `stats` only") in remedies(report)[
        remedy
    ]


@pytest.mark.slow
@pytest.mark.any_jax
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize(
    ("options", "arguments", "is_advised"),
    [
        ("", ["fork"], True),
        ("", ["fork", "warm"], False),
        ("", ["spawn"], False),
        ("parallel=True", ["fork"], False),
    ],
    ids=["cold", "warmed", "spawn", "parallel"],
)
def test_warming_before_a_fork(project, options, arguments, is_advised):
    project.write(KERNEL.format(options) + POOL)
    report = project.report(*arguments)
    assert len(report["events"]) == (1 if "warm" in arguments else 2)
    assert ("fork" in remedies(report)) == is_advised


@pytest.mark.slow
@pytest.mark.any_jax
def test_helpers_of_a_typed_list(project):
    project.write("from numba.typed import List\nList([1.5])")
    report = project.report()
    assert (list(remedies(report)), report["findings"]) == (["typed-containers"], [])


@pytest.mark.slow
def test_jaxs_cache_is_off_then_under_its_threshold_then_in_use(project):
    project.write("import jax, jax.numpy as jnp\njnp.sin(1.0)")
    assert list(remedies(project.report())) == ["disk-cache"]
    on, least = {"JAX_COMPILATION_CACHE_DIR": "cache"}, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"
    assert list(remedies(project.report(**on, **{least: "600"}))) == ["threshold"]
    assert remedies(project.report(**on, **{least: "0"})) == {}


def test_large_constant_is_named_where_jax_compiles_it_in():
    table = np.arange(10**6, dtype=np.float32)
    look_up = jax.jit(lambda i: jnp.asarray(table)[i])
    with warmcache.watch() as captured:
        look_up(3)
    with warmcache.watch() as passed:
        jax.jit(lambda table, i: table[i])(table, 3)
    is_in_the_program = len(look_up.lower(3).as_text()) > 10**6
    assert ("Pass `table`" in remedies(captured).get("constant", "")) == is_in_the_program
    assert "constant" not in remedies(passed)


def test_unrolled_loop_is_pointed_at():
    def unrolled(x):
        for _ in range(150):
            x = x * x + 1
        return x

    with warmcache.watch() as long:
        jax.jit(unrolled)(0.5)
    with warmcache.watch() as short:
        jax.jit(lambda x: jax.lax.fori_loop(0, 150, lambda _, x: x * x + 1, x))(0.5)
    line = unrolled.__code__.co_firstlineno + 2
    assert f"runs test_costs.py:{line} 14" in remedies(long)["unrolled"].replace("150", "149")
    assert "unrolled" not in remedies(short)


@pytest.mark.parametrize("calls_back", [False, True])
def test_export_is_advised_only_for_what_can_be_exported(calls_back):
    def f(x):
        return jax.pure_callback(np.sin, x, x) if calls_back else x + 1

    with warmcache.watch() as report:
        jax.jit(f)(np.float32(1))
    waited = [wait for wait in waits(report.captures) if wait.event]
    for wait in waited:  # as if it had been slow to trace, and then loaded
        wait.seconds, wait.event.origin = 5.0, "disk"
    assert [each.remedy for each in savings(Work(waited))] == ([] if calls_back else ["export"])


@pytest.mark.slow
@pytest.mark.any_jax
def test_page_has_a_timeline_for_each_process_and_keeps_names_as_text(project):
    project.write(KERNEL.format("") + POOL, "<i>.py")
    done = project.warmcache("run", "--html", "page.html", "<i>.py", "spawn")
    assert done.returncode == 0, done.stderr
    page, tags = (project.folder / "page.html").read_text("utf-8"), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(page)
    assert not {"i", "script", "link", "src", "href"} & {*tags}
    assert (page.count("<h3>worker"), page.count("<h3>main process")) == (2, 1)
    assert "<code>cache=True</code>" in page.replace(' style="white-space:pre-wrap"', "")


def test_rows_agree_with_the_totals_and_the_tools_own_imports_are_in_neither(python):
    printed = python(
        """
        import numba, warmcache
        with warmcache.watch() as report:
            numba.njit(lambda: 1)()
        print(report, *(cost.package for cost in report.costs if cost.kind == "import"))
        """
    )
    (total,) = re.findall(r"compiling ([\d.]+ m?s)", printed.splitlines()[0])
    assert f"compiled  {total}" in printed
    assert "warmcache" not in printed.splitlines()[-1]
