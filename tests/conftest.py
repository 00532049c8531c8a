import os
import subprocess
import sys
import textwrap
import time
import uuid

import psutil
import pytest

from warmcache.course import find_exercise


@pytest.fixture
def warm_cache():
    return find_exercise("warm_cache")


@pytest.fixture
def solution(warm_cache):
    return warm_cache.solution.read_text("utf-8")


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
