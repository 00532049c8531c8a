"""The hub's configuration with real accounts, and `warmcache` in JupyterLab's terminals.

JupyterHub itself is not installed: the test starts its spawner's command, with JupyterLab standing
in for `jupyterhub-singleuser`.
"""

import json
import os
import re
import runpy
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import nbclient
import nbformat
import pytest
import requests
import websocket
from traitlets.config import Config

from authoring import browser
from warmcache.course.classroom.reading import read_room
from warmcache.course.content import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.any_jax,
    pytest.mark.skipif(sys.platform != "linux", reason="a hub runs on Linux"),
]
SCRIPTS = Path(sys.executable).parent


def in_a_terminal(url, token, line):
    """Return what `line` prints in a new terminal of that server."""
    headers = {"Authorization": f"token {token}"}
    name = requests.post(f"{url}api/terminals", headers=headers, timeout=90).json()["name"]
    address = f"{url.replace('http', 'ws')}terminals/websocket/{name}"
    with closing(websocket.create_connection(address, header=headers, timeout=90)) as terminal:
        terminal.send(f'["stdin", "{line}; echo status $?.\\r"]')
        shown = ""
        while not re.search(r"status \d+\.", shown):
            shown += terminal.recv()
    return shown


def test_run_py_keeps_the_command_in_terminals_with_its_output_redirected(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)
    options = runpy.run_path(str(ROOT / "run.py"))["terminal_options"]()
    with browser.serve(tmp_path, *options) as server:
        assert "exercises passed" in in_a_terminal(server.url, server.token, "warmcache list")


class School:
    def __init__(self, folder, undo):
        self.folder, self.undo, self.group = folder, undo, f"wc{secrets.token_hex(4)}"
        self.instructors, self.room = f"{self.group}-instructors", folder / "class"
        for group in (self.group, self.instructors):
            subprocess.run(["groupadd", group], check=True)
            undo.callback(subprocess.run, ["groupdel", group])

    def enrol(self, name, *options):
        """Create an account with some work. As on Debian, everyone can read its home folder."""
        user, home = f"{self.group}{name}", self.folder / name
        subprocess.run(["useradd", "-m", "-d", home, *options, user], check=True)
        self.undo.callback(subprocess.run, ["userdel", "--force", user])
        home.chmod(0o755)
        work = "mkdir my-course && echo mine > my-course/answer.py"
        subprocess.run(["sh", "-c", work], user=user, cwd=home, umask=0o022, check=True)
        return user

    def start_hub(self):
        text = (ROOT / "hub" / "jupyterhub_config.py").read_text("utf-8")
        # A real class on this machine is left alone.
        assert 'GROUP = "warmcache"' in text and '"/srv/warmcache-class"' in text
        text = text.replace('"/srv/warmcache-class"', repr(str(self.room)))
        config = Config()
        exec(text.replace('"warmcache"', repr(self.group)), {"get_config": lambda: config})
        return config.Spawner

    def log_in(self, user, spawner, token):
        stand_in = self.folder / "jupyterhub-singleuser"
        stand_in.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m jupyterlab --no-browser "$@"')
        stand_in.chmod(0o755)
        home = os.path.expanduser(f"~{user}")
        path = f"{spawner.environment['PATH']}:{self.folder}"
        variables = {"HOME": home, "SHELL": "/bin/sh", "PATH": path, "JUPYTER_TOKEN": token}
        variables["WARMCACHE_CLASS"] = self.class_of(user, spawner)
        # The server may read this Python, even in root's home. `can_read` gets no such help.
        launcher = [shutil.which("setpriv"), f"--reuid={user}", f"--regid={self.group}"]
        launcher += ["--init-groups", *(f"--{x}-caps=+dac_read_search" for x in ("inh", "ambient"))]
        words = [*launcher, *spawner.cmd, *spawner.args, "--ip=127.0.0.1", browser.port_option()]
        server = self.undo.enter_context(subprocess.Popen(words, cwd=home, env=variables))
        self.undo.callback(server.terminate)
        return browser.wait_for_url(server, Path(home, ".local/share/jupyter/runtime"))

    def class_of(self, user, spawner):
        logging_in = SimpleNamespace(user=SimpleNamespace(name=user))
        return spawner.environment["WARMCACHE_CLASS"](logging_in)

    def can(self, user, line):
        """Return whether a shell command succeeds in the class's folder, for this account."""
        launcher = ["setpriv", f"--reuid={user}", f"--regid={self.group}", "--init-groups"]
        return not subprocess.run([*launcher, "sh", "-c", line], cwd=self.room).returncode

    def can_read(self, user, file):
        assert (self.folder / file).is_file()
        reader = ["cat", self.folder / file]
        return not subprocess.run(reader, user=user, group=self.group, extra_groups=[]).returncode


@pytest.fixture
def school():
    if os.geteuid() or not (shutil.which("useradd") and shutil.which("setpriv")):
        pytest.skip("making accounts needs root")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        os.chmod(folder, 0o755)
        yield School(Path(folder), undo)


def test_learners_cannot_read_each_others_work_and_have_the_command(school):
    nosy = school.enrol("nosy", "--groups", school.group)
    school.enrol("absent", "--groups", school.group)
    school.enrol("primary", "--gid", school.group)
    school.enrol("stranger")
    assert school.can_read(nosy, "absent/my-course/answer.py")

    spawner = school.start_hub()
    assert not school.can_read(nosy, "absent/my-course/answer.py")
    assert not school.can_read(nosy, "primary/my-course/answer.py")
    assert school.can_read(nosy, "stranger/my-course/answer.py")

    late, token = school.enrol("late", "--groups", school.group), secrets.token_hex()
    url = school.log_in(late, spawner, token)
    grading = "warmcache check warm_cache my-course/solutions/warm_cache.py"
    assert "Passed." in in_a_terminal(url, token, grading)
    assert "is-bash" in in_a_terminal(url, token, "echo is${BASH_VERSION:+-bash}")
    assert not (school.folder / "late" / "class-board.ipynb").exists()
    for file in ("late/my-course/answer.py", "late/.local/state/warmcache/progress.json"):
        assert (school.can_read(late, file), school.can_read(nosy, file)) == (True, False)

    (dropped,) = (file.name for file in school.room.iterdir())
    teacher = school.enrol("teacher", "--groups", school.instructors)
    assert school.class_of(teacher, spawner) == ""
    assert school.can(teacher, f"ls && cat {dropped}")
    for attack in ("ls", "cat {}", "echo >> {}", "rm -f {}", "touch .x && mv -f .x {}", "ln {} y"):
        assert not school.can(nosy, attack.format(dropped)), attack
    forged = {"format": "warmcache-class", "version": 1, "name": late, "passed": {}, "attempts": []}
    writing = f"umask 077 && echo {shlex.quote(json.dumps(forged))}"
    assert school.can(nosy, f"{writing} > a.json && {writing} > b.json")
    found = {each.name: [*each.passed] for each in read_room(school.room).learners}
    assert found == {late: ["warm_cache"], nosy: []}
    assert school.can(nosy, "chmod 666 a.json b.json")
    assert [each.name for each in read_room(school.room).learners] == [late]


def test_instructor_gets_a_notebook_with_the_board(school):
    teacher, spawner = school.enrol("teacher", "--groups", school.instructors), school.start_hub()
    spawner.pre_spawn_hook(logging_in := SimpleNamespace(user=SimpleNamespace(name=teacher)))
    school.log_in(teacher, spawner, secrets.token_hex())
    file = school.folder / "teacher" / logging_in.default_url.removeprefix("/lab/tree/")
    nbformat.validate(notebook := nbformat.read(file, 4))
    nbclient.execute(notebook, cwd=school.folder)
    assert "0 learners" in json.dumps(notebook.metadata.widgets)

    file.write_text("edited")
    school.log_in(teacher, spawner, secrets.token_hex())
    assert file.read_text() == "edited"
