import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
import uuid

import psutil
import pytest

from warmcache import working_copy
from warmcache.authoring import browser
from warmcache.cli import main
from warmcache.course import find_exercise


@pytest.fixture
def warm_cache():
    return find_exercise("warm_cache")


@pytest.fixture
def solution(warm_cache):
    return warm_cache.solution.read_text("utf-8")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        return main([str(each) for each in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def copy(tmp_path, command):
    assert command("init", tmp_path / "mon côurs")[0] == 0
    return tmp_path / "mon côurs"


@pytest.fixture
def python(tmp_path):
    """Run source text as a script in a new interpreter, and return what it printed."""

    def run(source, *arguments, **variables):
        (tmp_path / "script.py").write_text(textwrap.dedent(source), "utf-8")
        command = [sys.executable, "script.py", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


class Project:
    """A folder of a user's own, in which `warmcache run` is tried."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, text, name="main.py"):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), "utf-8")

    def python(self, *arguments, stdin="", launcher=(), **variables):
        return subprocess.run(
            [*launcher, sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
            input=stdin,
            capture_output=True,
            text=True,
        )

    def warmcache(self, *arguments, **options):
        return self.python("-m", "warmcache", *arguments, **options)

    def report(self, *arguments, script="main.py", status=0, **variables):
        done = self.warmcache("run", "--json", "report.json", script, *arguments, **variables)
        assert done.returncode == status, done.stderr
        return json.loads((self.folder / "report.json").read_text())

    def findings(self, *arguments, **options):
        """Cause -> message, for a report that has each cause once."""
        found = self.report(*arguments, **options)["findings"]
        assert len(found) == len({each["cause"] for each in found}), found
        return {each["cause"]: each["message"] for each in found}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "mön projet")


@pytest.fixture
def need():
    """Skip a test for want of a system package. In CI, which installs them all, fail it."""

    def need(is_there, what):
        if not is_there:
            is_required = os.environ.get("WARMCACHE_REQUIRE_TOOLS")
            (pytest.fail if is_required else pytest.skip)(f"needs {what}")

    return need


@pytest.fixture
def page():
    if not browser.CHROMIUM and not os.environ.get("WARMCACHE_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH; WARMCACHE_CHROMIUM can name one")
    with browser.new_page() as page:
        yield page


@pytest.fixture
def server(tmp_path, page):
    """JupyterLab on a working copy, which is `tmp_path / "course"`."""
    working_copy.create(tmp_path / "course")
    with browser.serve(tmp_path / "course") as server:
        yield server


@pytest.fixture
def unprivileged(need):
    """Words to put before a command, so that file permissions bind it even as root."""
    need(os.name == "posix" and (os.geteuid() or shutil.which("setpriv")), "file permissions")
    return [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]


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
    """Lists the live processes that this test started, however they detached."""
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
