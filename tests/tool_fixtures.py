"""A plugin with all that the tool's own tests need. It works where only the tool is installed."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid

import psutil
import pytest

_homes = tempfile.TemporaryDirectory(prefix="warmcache-tests-")
_SKIP_FINAL_GC = '\n__import__("atexit").register(__import__("gc").freeze)\n'


def pytest_configure():
    for name in [each for each in os.environ if each.startswith(("JAX_", "XLA_", "NUMBA_"))]:
        del os.environ[name]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the cores are all busy already
    os.environ["WARMCACHE_STRICT"] = "1"
    os.environ.pop("PYTEST_ADDOPTS", None)  # some tests start pytest and read what it prints


def pytest_unconfigure():
    _homes.cleanup()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Give every test and every notebook's kernel no progress and no earlier runs."""
    os.environ["WARMCACHE_HOME"] = tempfile.mkdtemp(dir=_homes.name)


@pytest.fixture
def lenient(monkeypatch):
    """Keep an error in a hook away from the program, as the tool does for users."""
    monkeypatch.delenv("WARMCACHE_STRICT")


def start(arguments, cwd, variables, stdin="", launcher=()):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    command = [*launcher, sys.executable, *arguments]
    options = {"capture_output": True, "text": True, "timeout": 300}
    return subprocess.run(command, cwd=cwd, env=env, input=stdin, **options)


@pytest.fixture
def last_line(request):
    """Return the code to add to the end of this test's sample programs."""
    return _SKIP_FINAL_GC if request.node.get_closest_marker("no_final_gc") else ""


@pytest.fixture
def python(tmp_path, last_line):
    """Run source text as a script in a new process, and return what it printed."""

    def run(source, *arguments, **variables):
        script, text = tmp_path / "script.py", textwrap.dedent(source) + last_line
        if not script.exists() or script.read_text("utf-8") != text:  # older Numbas go by its time
            script.write_text(text, "utf-8")
        done = start(["script.py", *arguments], tmp_path, variables)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


class Project:
    """A user's project folder, in which a test runs `warmcache`."""

    def __init__(self, folder, last_line=""):
        self.folder, self.last_line = folder, last_line

    def write(self, text, name="main.py"):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        ending = self.last_line if name == "main.py" else ""
        file.write_text(textwrap.dedent(text) + ending, "utf-8")

    def python(self, *arguments, stdin="", launcher=(), **variables):
        return start(arguments, self.folder, variables, stdin, launcher)

    def warmcache(self, *arguments, **options):
        return self.python("-m", "warmcache", *arguments, **options)

    def report(self, *arguments, script="main.py", status=0, **variables):
        done = self.warmcache("run", "--json", "report.json", script, *arguments, **variables)
        assert done.returncode == status, done.stderr
        return self.read_report()

    def read_report(self):
        return json.loads((self.folder / "report.json").read_text())

    def findings(self, *arguments, **options):
        """Map each cause to its message. The report must have each cause only once."""
        found = self.report(*arguments, **options)["findings"]
        assert len(found) == len({each["cause"] for each in found}), found
        return {each["cause"]: each["message"] for each in found}


@pytest.fixture
def project(tmp_path, last_line):
    return Project(tmp_path / "mön projet", last_line)


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    return wait


@pytest.fixture
def descendants(monkeypatch):
    """Return a function that lists this test's running processes, even detached ones."""
    token = uuid.uuid4().hex
    monkeypatch.setenv("TEST_TOKEN", token)

    def find():
        processes = psutil.process_iter(["environ", "status"])
        return [
            process
            for process in processes
            if (process.info["environ"] or {}).get("TEST_TOKEN") == token
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and process.pid != os.getpid()
        ]

    return find
