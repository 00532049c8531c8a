"""`pytest --warmcache` and its related options, which report on a whole test suite."""

import re

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.any_jax, pytest.mark.any_numba]

XDIST = ("-p", "xdist", "-n1")
PLAIN_AND_XDIST = pytest.mark.parametrize("options", [(), XDIST], ids=["plain", "xdist"])


def run_pytest(project, *options, through=(), **variables):
    arguments = "-m", "pytest", "-p", "warmcache.pytest_plugin", "--strict-markers", *options
    done = project.python(*through, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables)
    done.said = " ".join((done.stdout + done.stderr).split())
    return done


def report_of(project, *options, status=0, **variables):
    done = run_pytest(project, "--warmcache-json=report.json", *options, **variables)
    assert done.returncode == status, done.stdout + done.stderr
    return project.read_report() | {"said": done.said}


def savings_in(report):
    return {each["remedy"]: each for cost in report["costs"] for each in cost["savings"]}


CONFTEST = """
    import sys
    assert "numba" not in sys.modules and "jax" not in sys.modules
    import numba

    @numba.njit
    def in_conftest():
        return 1

    in_conftest()
"""
PARTS = """
    import os, subprocess, sys
    import numba, pytest

    @pytest.fixture
    def model():
        numba.njit(lambda: 2)()
        yield
        numba.njit(lambda: 3)()

    @pytest.mark.parametrize("word", ["<b>", os.environ["PASSED_IN"]])
    def test_own_function(model, word):
        numba.njit(lambda: 4)()

    @pytest.mark.xdist_group("apart")
    def test_child(tmp_path, monkeypatch):
        environment = {name: os.environ[name] for name in os.environ if "WARMCACHE" not in name}
        program = "import numba; numba.njit(lambda: 5)()"
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)
        os.chdir(tmp_path)

    def test_compiles_nothing():
        assert False
"""


@pytest.mark.parametrize("options", [(), (*XDIST, "--dist=loadgroup")], ids=["plain", "xdist"])
def test_each_compile_belongs_to_a_test_a_fixture_or_the_collection(project, options):
    project.write(CONFTEST, "conftest.py")
    project.write(PARTS, "test_it.py")
    project.write("[pytest]\nmarkers = xdist_group", "pytest.ini")
    secret = "q7Zk2mWx9"
    report = report_of(project, "--warmcache-html=page.html", *options, status=1, PASSED_IN=secret)
    compiles = {re.sub(r"\w{6}>", ">", part["name"]): part["compiles"] for part in report["tests"]}
    assert compiles == {
        "collection": 2 if options else 1,  # the main process and the worker import conftest.py
        "fixture model": 4,
        "test_it.py::test_own_function[<b>]": 1,
        "test_it.py::test_own_function[<9 characters, >]": 1,
        "test_it.py::test_child": 1,
    }
    assert {event["test"] for event in report["events"]} == {t["name"] for t in report["tests"]}
    seconds = [part["seconds"] for part in report["tests"]]
    assert seconds == sorted(seconds, reverse=True) and seconds[-1] > 0
    assert (report["status"], report["tests_run"], report["findings"]) == (1, 4, [])
    assert "4 compiles, 0 disk loads fixture model" in report["said"]
    page = (project.folder / "page.html").read_text("utf-8")
    assert 'title="test_own_function[&lt;b&gt;]: in test_it.py' in page and "[<b>]" not in page
    assert ">test_own_function[&lt;b&gt;]</div>" in page  # the label of its lane
    assert secret not in page + (project.folder / "report.json").read_text()


KERNELS = """
    import numba
    RATE = 2

    @numba.njit
    def scale(x):
        return RATE * x
"""
PATCHES = """
    import kernels, numba, pytest

    def test_first():
        kernels.scale(1)

    def test_patches(monkeypatch):
        monkeypatch.setattr(kernels, "RATE", 3)
        kernels.scale(1)

    @pytest.mark.parametrize("case", [1, 2])
    def test_churns(case):
        for _ in "ab":
            numba.njit(lambda: 1)()
"""


@PLAIN_AND_XDIST
def test_findings_include_a_value_that_a_fixture_restores(project, options):
    project.write(KERNELS, "kernels.py")
    project.write(PATCHES, "test_it.py")
    report = report_of(project, *options)
    stale, churn = report["findings"]
    assert (stale["cause"], churn["cause"]) == ("stale-global", "new-function")
    assert "`RATE` was `2` and is now `3`" in stale["message"]
    assert "after the test test_it.py::test_patches" in stale["message"]
    assert report["said"].index("stale-global") < report["said"].index("The run took")


def test_value_that_stays_changed_is_reported_once(project):
    project.write(KERNELS, "kernels.py")
    test = "def test_{}(): kernels.scale(1); kernels.RATE = 3\n"
    project.write("import kernels\n" + test.format("a") + test.format("b"), "test_it.py")
    assert [found["cause"] for found in report_of(project)["findings"]] == ["stale-global"]


TWO_TABLES = """
    import kernels

    class Table:
        def __init__(self, function):
            # This dict is too large to search, so only the code of `call` leads to the function.
            self.functions = dict.fromkeys(range(500)) | {"chosen": function}

        def call(self):
            return self.functions["chosen"](1)

    first, second = Table(abs), Table(kernels.scale)

    def test_first():
        second.call()

    def test_patches(monkeypatch):
        monkeypatch.setattr(kernels, "RATE", 3)
        first.call(), second.call()
"""


def test_one_method_is_followed_for_each_of_its_objects(project):
    project.write(KERNELS, "kernels.py")
    project.write(TWO_TABLES, "test_it.py")
    assert [found["cause"] for found in report_of(project)["findings"]] == ["stale-global"]


RESTORES = """
    import sys
    import jax, pytest
    RATE = 1.0

    @jax.jit
    def shared(x):
        return RATE * x

    @jax.jit
    def used_once(x):
        return RATE + x

    @pytest.fixture
    def patched(monkeypatch):
        monkeypatch.setattr(sys.modules[__name__], "RATE", 2.0)
        yield jax.jit(lambda x: RATE * x)
        shared.clear_cache()

    def test_it(patched):
        used_once(1.0)
        for _ in range(4):
            assert patched(1.0) == shared(1.0) == 2
"""


def test_value_that_is_restored_after_its_last_use_is_no_finding(project):
    project.write(RESTORES, "test_it.py")
    assert report_of(project)["findings"] == []


def test_advice_for_jax_works_in_a_conftest(project):
    project.write("import jax\ndef test_it(): jax.jit(lambda x: x + 1)(1.0)", "test_it.py")
    home = {"HOME": str(project.folder), "USERPROFILE": str(project.folder)}
    advice = savings_in(report_of(project, **home))["disk-cache"]
    assert "conftest.py" in advice["advice"]
    first_lines = advice["code"].rpartition("\n")[0]
    project.write(first_lines, "conftest.py")
    threshold = savings_in(report_of(project, **home))["threshold"]
    project.write(f"{first_lines}\n{threshold['code']}", "conftest.py")
    assert set(threshold["code"].splitlines()) < set(advice["code"].splitlines())
    report_of(project, **home)
    assert [event["origin"] for event in report_of(project, *XDIST, **home)["events"]] == ["disk"]


def test_work_in_each_worker_is_a_cost_with_advice_for_xdist(project):
    project.write(KERNELS, "kernels.py")
    project.write("import kernels\nkernels.scale(1)\ndef test_it(): pass", "test_it.py")
    report = report_of(project, "-p", "xdist", "-n2")
    assert not report["findings"] and "`scale` compiled in 2 of 2 workers." in report["notes"]
    savings = savings_in(report)
    assert "fork" not in savings
    assert "`pytest -n 0`" in savings["cache"]["advice"]
    assert "kept between commits" in savings["cache"]["advice"]


def test_crashed_worker_makes_the_report_incomplete(project):
    project.write("import os\ndef test_it(): os._exit(1)", "test_it.py")
    report = report_of(project, *XDIST, "--max-worker-restart=0", status=1)
    assert "The number of compiles is unknown." in report["summary"]
    assert "worker gw0 crashed" in report["findings"][0]["message"]


def test_unwatched_worker_fails_verify(project):
    hide = "import os\ndef pytest_xdist_setupnodes(): os.environ['WARMCACHE_CAPTURE'] = ''"
    project.write(hide, "conftest.py")
    project.write("def test_it(): pass", "test_it.py")
    report = report_of(project, *XDIST, "--warmcache-verify", status=3)
    assert "worker gw0 could not be watched" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--warmcache-json", "test_it.py"], "Give --warmcache-json the name of a file"),
        (["--warmcache-html=missing/page.html"], "cannot be written"),
        (["--warmcache-html=a", "--warmcache-json=a"], "need two different files"),
    ],
)
def test_bad_output_file_is_refused_before_the_tests(project, options, says):
    source = "def test_it(): pass"
    project.write(source, "test_it.py")
    done = run_pytest(project, *options)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert says in done.said and "passed" not in done.said
    assert (project.folder / "test_it.py").read_text() == source


IN_A_PROGRAM = """
    import gc, sys
    import pytest

    finders = sys.meta_path[:]
    for collects in (True, False):
        gc.enable() if collects else gc.disable()
        assert pytest.main(["-p", "warmcache.pytest_plugin", "--warmcache", "test_it.py"]) == 0
        assert (gc.isenabled(), sys.meta_path) == (collects, finders)
"""


def test_program_that_calls_pytest_keeps_its_collector_and_import_hooks(project):
    project.write("def test_it(): assert True", "test_it.py")
    project.write(IN_A_PROGRAM, "program.py")
    done = project.python("program.py", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert (done.returncode, done.stdout.count("0 compiles")) == (0, 2), done.stderr


def test_watch_leaves_no_folder_if_a_conftest_fails(project, tmp_path):
    project.write("1 / 0", "conftest.py")
    (tmp_path / "temporary").mkdir()
    done = run_pytest(project, "--warmcache", TMPDIR=str(tmp_path / "temporary"))
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and "ZeroDivisionError" in done.said
    assert not list((tmp_path / "temporary").iterdir())


@PLAIN_AND_XDIST
def test_verify_fails_for_stale_code(project, options):
    project.write(KERNELS, "kernels.py")
    project.write(PATCHES, "test_it.py")
    report = report_of(project, "--warmcache-verify", "-k", "not churns", *options, status=1)
    (found,) = report["findings"]
    assert "This call of `scale` ran stale code" in found["message"]
    assert report["status"] == 0 and "warmcache: failed. The tests passed" in report["said"]


UFUNC = """
    import numba

    def test_it():
        @numba.vectorize(["int64(int64)"])
        def twice(x):
            return 2 * x

        twice(1)
"""


def test_verify_names_the_option_that_accepts_unchecked_code(project):
    project.write(UFUNC, "test_it.py")
    said = report_of(project, "--warmcache-verify", status=3)["said"]
    assert "add this to pytest's options: --warmcache-skip twice" in said
    skips = "--warmcache-skip=twice", "--warmcache-skip=absent"
    said = report_of(project, "--warmcache-verify", *skips, *XDIST)["said"]
    assert "Skipped `twice` without a check, because of `--warmcache-skip`" in said
    assert "`--warmcache-skip absent` had no effect" in said


COUNTS_TRACES = """
    import jax, pytest

    def count_traces():
        traces = []
        function = jax.jit(lambda x: traces.append(1) or x)
        function(1.0)
        function(1.0)
        return len(traces)

    @pytest.mark.no_verify
    def test_marked():
        assert count_traces() == 1

    def test_unmarked():
        assert count_traces() == 1
"""


@pytest.mark.parametrize(
    ("through", "options"),
    [((), ("--warmcache-verify", *XDIST)), (("-m", "warmcache", "verify"), ())],
    ids=["option", "command"],
)
def test_no_verify_exempts_only_its_own_test(project, through, options):
    project.write(COUNTS_TRACES, "test_it.py")
    done = run_pytest(project, *options, through=through)
    assert done.returncode == 1
    assert "FAILED test_it.py::test_unmarked" in done.said and "1 failed, 1 passed" in done.said
    assert "Exempted 1 test with `no_verify`." in done.said
    assert "with `@pytest.mark.no_verify`" in done.said


def test_exempted_test_still_gets_the_findings_that_need_no_check(project):
    project.write(KERNELS, "kernels.py")
    marked = PATCHES.replace("def test_patches", "@pytest.mark.no_verify\n    def test_patches")
    project.write(marked, "test_it.py")
    (found,) = report_of(project, "--warmcache-verify", "-k", "not churns", status=1)["findings"]
    assert "after the test test_it.py::test_patches" in found["message"]
