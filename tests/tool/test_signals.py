"""Under `warmcache run`, signals and the terminal reach the program as under `python`."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

pty = pytest.importorskip("pty")
pytestmark = [pytest.mark.any_jax, pytest.mark.any_numba]

COMMAND = [sys.executable, "-m", "warmcache", "run", "--json=report.json", "main.py"]
# This uses `os.write`, because `print` fails in a handler that has interrupted another `print`.
COUNTS_SIGNALS = """
    import os, signal, sys, time
    got = []
    signal.signal(signal.SIGINT, lambda *_: got.append(1) or os.write(1, b"got\\n"))
    signal.signal(signal.SIGUSR2, lambda *_: sys.exit(40 + len(got)))
    os.write(1, f"ready {sys.stdin.isatty()}\\n".encode())
    while True:
        time.sleep(0.01)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "name"),
    [
        ("os.kill(os.getpid(), 15)", "SIGTERM"),
        ("os.killpg(0, 15)", "SIGTERM"),
        ("os.kill(os.getpid(), 9)", "SIGKILL"),
        ("ctypes.string_at(0)", "SIGSEGV"),
    ],
)
def test_report_survives_and_says_how_it_ended(project, ending, name):
    project.write(f"import ctypes, os, numba\nfor _ in 'ab': numba.njit(lambda: 1)()\n{ending}")
    options = {"capture_output": True, "text": True, "start_new_session": True}
    done = subprocess.run(COMMAND, cwd=project.folder, **options)
    report = json.loads((project.folder / "report.json").read_text())
    assert done.returncode == report["status"] == -signal.Signals[name]
    assert done.stderr.endswith(f"The program was ended by {name}.\n")
    assert [found["cause"] for found in report["findings"]] == ["new-function"]


@pytest.fixture
def running(project):
    project.write(COUNTS_SIGNALS)
    options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(COMMAND, cwd=project.folder, **options) as started:
        assert started.stdout.readline() == b"ready False\n"
        yield started
        started.kill()


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
def test_signal_arrives_once(running, send):
    for _ in range(3):
        send(running.pid, signal.SIGINT)
        assert running.stdout.readline() == b"got\n"
        wait_until_handled(running.pid)
    running.send_signal(signal.SIGUSR2)
    assert running.wait(60) == 43


def wait_until_handled(process):
    """Wait for the handler, because two pending signals of one kind are merged into one."""
    processes = [psutil.Process(process), *psutil.Process(process).children()]
    while not all(each.status() == psutil.STATUS_SLEEPING for each in processes):
        time.sleep(0.01)


def test_killing_the_command_kills_the_program(running, wait_until):
    children = psutil.Process(running.pid).children()
    running.kill()

    def is_gone(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(is_gone, children)))


def test_terminal_and_its_ctrl_c(project):
    project.write(COUNTS_SIGNALS)
    ours, theirs = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, *COMMAND]
    with subprocess.Popen(command, cwd=project.folder, stdin=theirs) as running:
        with open(ours, "r+b", buffering=0) as terminal:
            assert terminal.readline().strip() == b"ready True"
            terminal.write(b"\x03")
            assert b"got" in terminal.readline()
            running.send_signal(signal.SIGUSR2)
            assert running.wait(60) == 41
        os.close(theirs)


def test_ignored_signals_and_open_files_are_inherited(project):
    project.write("import os, signal; print(signal.getsignal(1).name, os.read(7, 6))")
    done = project.warmcache("run", "main.py", launcher=["sh", "-c", 'nohup "$@" 7<main.py', "sh"])
    assert done.stdout == "SIG_IGN b'import'\n"
