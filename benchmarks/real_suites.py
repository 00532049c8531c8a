"""Apply the conftest.py of docs/deploy.md to parts of the test suites of four real libraries.

usage: python benchmarks/real_suites.py [--environment DIR | --here] [OPTION ...] [NAME ...]

It prints the table in docs/measurements.md, which takes about 15 minutes. It needs Linux, and
Python 3.12 or newer.
The exit status is 1 if a test's outcome changes, if watching takes over 1.15 times as long, or if
`warmcache compare` finds a difference between two runs of the same tests.
"""

import argparse
import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
PINS = (
    "jax==0.12.1 jaxlib==0.12.1 numba==0.68.1 numpy==2.4.6 scipy==1.18.1 ml-dtypes==0.6.0 "
    "pytest==9.2.0 pytest-xdist==3.9.0 filelock==4.7.0 chex==0.1.92"
)
SUITES = {  # name: (version, pytest's arguments)
    # The tests that we leave out draw a random mask, so they really compile other shapes each time.
    "optax": (
        "0.2.9",
        "optax/losses/_regression_test.py optax/transforms/_clipping_test.py -k 'not test_mask_'",
    ),
    "blackjax": ("1.7.1", "tests/smc/test_smc_ess.py"),
    "quantecon": (
        "0.13.1",
        "quantecon/markov/tests/test_gth_solve.py quantecon/optimize/tests/test_lcp_lemke.py "
        "quantecon/optimize/tests/test_minmax.py quantecon/optimize/tests/test_scalar_max.py",
    ),
    "numba-stats": ("1.14.0", "tests/test_norm.py tests/test_expon.py tests/test_uniform.py"),
}
WATCH_LIMIT = 1.15
RUNS_ALONE, PAIRS = 3, 7
AIM = 1 / 3  # not a limit, because the recipe saves only the time that goes into compiling


def recipe():
    page = (ROOT / "docs" / "deploy.md").read_text("utf-8")
    return re.search(r"(?s)```python\n(# conftest\.py\n.*?)```", page)[1]


def outcomes_in(results):
    return sorted(
        (case.get("classname"), case.get("name"), [detail.tag for detail in case])
        for case in ElementTree.parse(results).iter("testcase")
    )


class Suite:
    """An unpacked source distribution, with empty caches."""

    def __init__(self, python, archive, folder, tests):
        with tarfile.open(archive) as packed:
            packed.extractall(folder, filter="data")
        (self.project,) = folder.iterdir()
        self.python, self.folder, self.tests = python, folder, tests
        self.outcomes = []  # one list for each run

    def add_recipe(self):
        conftest = self.project / "conftest.py"
        own = conftest.read_text("utf-8") if conftest.exists() else ""
        conftest.write_text(recipe() + own, "utf-8")

    def start(self, *arguments, **options):
        unwanted = ("JAX_", "NUMBA_", "XLA_", "PYTEST_", "PYTHON", "WARMCACHE_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        env["PYTHONPATH"] = str(self.project / "src")  # test these sources, not the installed ones
        env["WARMCACHE_HOME"] = str(self.folder / "state")
        env["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would add processor time
        command = [self.python, "-m", *arguments]
        return subprocess.Popen(
            command, cwd=self.project, env=env, stderr=subprocess.STDOUT, **options
        )

    def differences(self, old, new):
        """Return what `warmcache compare` prints if it fails, or else ""."""
        process = self.start("warmcache", "compare", old, new, stdout=subprocess.PIPE, text=True)
        output, _ = process.communicate()
        if process.returncode:
            return output
        return ""

    def begin_run(self, *options, set_up=None):
        """Start the tests, and return a function that waits for them and returns their time."""
        files = Path(tempfile.mkdtemp(dir=self.folder))
        results, log = files / "results.xml", files / "log"
        with log.open("w") as output:
            arguments = "pytest", f"--junitxml={results}", *options, *self.tests
            process = self.start(*arguments, stdout=output, preexec_fn=set_up)

        def finish():
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in (0, 1) or not results.exists():
                sys.exit(log.read_text())
            self.outcomes.append(outcomes_in(results))
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{self.folder.name} {' '.join(options)}: {seconds:.2f} s", flush=True)
            return seconds

        return finish

    def run(self, *options):
        """Run the tests, record their outcomes, and return the processor time."""
        return self.begin_run(*options)()

    def ratio_of_one_pair(self):
        """Return the processor time of a watched run, divided by that of a plain run.

        A machine's speed can change by more than the tool's overhead between one run and the next.
        So both run at once on one core, where they take turns and meet the same speed.
        """
        core = min(os.sched_getaffinity(0))
        use_one_core = functools.partial(os.sched_setaffinity, 0, {core})
        plain = self.begin_run(set_up=use_one_core)
        watched = self.begin_run("--warmcache", set_up=use_one_core)
        return watched() / plain()

    def plain_and_watched(self, pairs):
        """Return the median time of a plain run, and the median of watched divided by plain."""
        seconds = median(self.run() for _ in range(RUNS_ALONE))
        return seconds, median(self.ratio_of_one_pair() for _ in range(pairs))


def row(python, scratch, name, options, faults):
    archive, tests = download(python, scratch, name), shlex.split(SUITES[name][1])
    shipped = Suite(python, archive, scratch / f"{name}, as shipped", tests)
    first = shipped.run()
    before, watched_before = shipped.plain_and_watched(options.pairs)

    changed = Suite(python, archive, scratch / f"{name}, with the recipe", tests)
    changed.add_recipe()
    cold, warm = (scratch / f"{name}-{each}.json" for each in ("cold", "warm"))
    changed.run("-n2", f"--warmcache-json={cold}")
    changed.run(f"--warmcache-json={warm}")  # this adds the versions that only one worker had
    after, watched_after = changed.plain_and_watched(options.pairs)
    differences = changed.differences(cold, warm) + changed.differences(warm, cold)
    if options.reports:
        options.reports.mkdir(parents=True, exist_ok=True)
        for report in (cold, warm):
            shutil.copy(report, options.reports)

    expected, *others = shipped.outcomes + changed.outcomes
    same = all(each == expected for each in others)
    passed = sum(not details for _, _, details in expected)
    checks = {
        "no test passed": not passed,
        "a test's outcome changed": not same,
        f"watching took {watched_before:.3f} times as long": watched_before > WATCH_LIMIT,
        f"with the recipe, watching took {watched_after:.3f} times as long": watched_after
        > WATCH_LIMIT,
        f"two runs differ\n{differences}": differences,
    }
    faults += [f"{name}: {text}" for text, failed in checks.items() if failed]
    cells = [
        f"{name} {SUITES[name][0]}",
        f"{passed} of {len(expected)}",
        "the same" if same else "changed",
        *(f"{seconds:.1f} s" for seconds in (first, before, after)),
        f"{after / before:.2f}, {'met' if after / before <= AIM else 'not met'}",
        f"{watched_before:.2f}, {watched_after:.2f}",
        "different" if differences else "equal",
    ]
    print(*cells, sep=" | ", flush=True)
    return cells


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


def download(python, scratch, name):
    wanted = f"{name}=={SUITES[name][0]}"
    pip(python, "download", "--no-deps", "--no-binary", name, "--dest", scratch / name, wanted)
    (archive,) = (scratch / name).iterdir()
    return archive


def installed_in(environment):
    """Install the tool, and the libraries too, because that brings the packages that they need."""
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    libraries = [f"{name}=={version}" for name, (version, _) in SUITES.items()]
    pip(python, "install", ROOT, *PINS.split(), *libraries)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--environment", type=Path, help="keep the libraries there, for next time")
    parser.add_argument("--here", action="store_true", help="use this Python as it is installed")
    parser.add_argument("--pairs", type=int, default=PAIRS, help="of a plain and a watched run")
    parser.add_argument("--reports", type=Path, help="keep the compared reports there")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SUITES)}")
    options, faults = parser.parse_args(), []
    if options.pairs < 1 or set(options.names) - set(SUITES):
        parser.error(f"--pairs must be at least 1, and each NAME one of {', '.join(SUITES)}")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        environment = (options.environment or scratch / "environment").resolve()
        python = sys.executable if options.here else installed_in(environment)
        rows = [row(python, scratch, name, options, faults) for name in options.names or SUITES]
    heads = ["suite", "tests that pass", "outcomes", "first run", "second run, before"]
    heads += ["second run, after", "after / before, aim", "watched / plain, before and after"]
    heads += ["compare"]
    table = [f"| {' | '.join(each)} |" for each in (heads, ["---"] * len(heads), *rows)]
    print("", *table, *faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
