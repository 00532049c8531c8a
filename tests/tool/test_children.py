"""Child processes are followed, however they are started, or else the report says so."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.any_jax,
    pytest.mark.any_numba,
    pytest.mark.skipif(os.name != "posix", reason="forks and signals"),
]

WORK = """
import multiprocessing, os, subprocess, sys, numba

RATE = 2.0

@numba.njit
def score(n):
    return n * RATE

def work(n=1):
    return score(n)

def meet(barrier, *numbers):
    for n in numbers:
        score(n)
    barrier.wait()

def workers(count, *numbers, method="fork"):
    context = multiprocessing.get_context(method)
    barrier = context.Barrier(count)
    crowd = [context.Process(target=meet, args=(barrier, *numbers)) for _ in range(count)]
    [each.start() for each in crowd], [each.join() for each in crowd]

def pool(method="fork"):
    return multiprocessing.get_context(method).Pool(1)

def python(*options, **more):
    subprocess.run([sys.executable, *options, "-c", COMMAND], check=True, **more)

COMMAND = "import sys; sys.path.append('.'); import work; work.work()"
"""
GUARDED = """
import warmcache
from work import *
if __name__ == "__main__":
    {}
    try:
        with warmcache.max_compiles(0) as report:
            {}
    except warmcache.TooManyCompiles as error:
        print(error)
    print(*report.notes)
"""


@pytest.fixture(autouse=True)
def work(project):
    project.write(WORK, "work.py")


def guarded(project, block, before="pass"):
    project.write(GUARDED.format(before, block))
    done = project.python("main.py")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "block",
    [
        "with pool('fork') as p: p.apply(work)",
        "with pool('spawn') as p: p.apply(work)",
        "python()",
        "python(env={})",
        "os.system(f'PYTHONPATH=. {sys.executable} -I -c \"{COMMAND}\"')",
        "os.environ['PYTHONPATH'] = '.'; python()",
        "subprocess.run(f'{sys.executable} -c \"{COMMAND}\"', shell=True, env={})",
        "subprocess.run(f'cd . && A=1 {sys.executable} -c \"{COMMAND}\"', shell=True, env={})",
        "os.system(f'{sys.executable} -c \"import work; work.python(env={{}})\"')",
        "os.wait() if os.fork() else os._exit(int(work(0)))",
        pytest.param(
            "import joblib; joblib.Parallel(2)([joblib.delayed(work)()])", marks=pytest.mark.pinned
        ),
    ],
    ids=[
        "fork",
        "spawn",
        "python",
        "env",
        "isolated",
        "path",
        "shell",
        "shell-list",
        "grandchild",
        "bare-fork",
        "joblib",
    ],
)
def test_guard_sees_a_childs_compile(project, block):
    heading, why, *_ = guarded(project, block).splitlines()
    assert re.fullmatch("The block compiled `[^`]+` once, but the limit is 0.", heading)
    assert ", in process " in why


def test_fork_server_that_is_older_than_the_block(project):
    block = "with pool('forkserver') as p: p.apply(work)"
    assert "` once, but" in guarded(project, block, before="pool('forkserver').terminate()")


def test_workers_that_inherit_warm_code_pass(project):
    assert guarded(project, "workers(2, 1)", before="work()").startswith(
        "These functions were compiled before warmcache was watching"
    )


@pytest.mark.parametrize(
    ("before", "block", "says"),
    [
        ("p = pool()", "p.apply(work)", "already running"),
        ("p = pool()", "p.apply(work); p.terminate()", "already running"),
        ("p = pool()", "p.apply(python)", "already running"),
        (
            "pass",
            "subprocess.run(['env', sys.executable, '-X', 'utf8', '-BS', '-V'], stdout=-3)",
            "with -S",
        ),
        ("pass", "subprocess.run([sys._base_executable, '-Ic', '1'])", "with -I"),
    ],
)
def test_guard_fails_for_a_child_that_it_could_not_follow(project, before, block, says):
    said = guarded(project, block, before)
    assert said.startswith("The limit cannot be checked. 1 child process could not be watched")
    assert says in said


def test_older_children_that_cannot_have_compiled_are_no_alarm(project):
    busy = "subprocess.Popen([sys.executable, '-c', 'while True: pass'])"
    before = f"p = pool(); p.apply(int); b = {busy}; import time; time.sleep(1)"
    assert (
        guarded(project, "time.sleep(0.2)", f"{before}; import atexit; atexit.register(b.kill)")
        == ""
    )


def test_other_programs_keep_their_environment_and_nothing_is_left(project, tmp_path):
    (tmp_path / "tmp").mkdir()
    project.write(GUARDED.format("pass", "subprocess.run(['env'], env={'A': 'b'}); workers(1)"))
    assert project.python("main.py", TMPDIR=str(tmp_path / "tmp")).stdout.split() == ["A=b"]
    assert project.warmcache("run", "main.py", TMPDIR=str(tmp_path / "tmp")).returncode == 0
    assert os.listdir(tmp_path / "tmp") == []


def test_another_environments_python_is_followed(project):
    """That environment has no warmcache.pth, and uses this environment's Numba."""
    borrowing = "import site, sys; sys.path += {site.getsitepackages()}; {COMMAND}"
    block = f"import site; subprocess.run([sys._base_executable, '-c', f'{borrowing}'])"
    assert "` once, but" in guarded(project, block)


def test_what_a_block_adds_to_the_path_stays(project):
    project.write("""
        import os, warmcache
        with warmcache.watch():
            os.environ["PYTHONPATH"] += ":mine"
        print(os.environ["PYTHONPATH"], "WARMCACHE_CAPTURE" in os.environ)
    """)
    assert project.python("main.py", PYTHONPATH="first").stdout == "first:mine False\n"


def test_children_are_followed_without_psutil(project, lenient):
    without = "p = pool(); sys.modules['psutil'] = None"
    said = guarded(project, "workers(1, 1)", without)
    assert "` once, but" in said
    assert "Child processes could not be watched" in said


@pytest.mark.parametrize(
    ("block", "says"),
    [("workers(1, 1)", "Set `TMPDIR`"), ("python()", "Set `TMPDIR`"), ("pass", "")],
)
def test_without_a_temporary_folder_only_a_block_with_no_children_passes(
    project, lenient, block, says
):
    before = "import tempfile; multiprocessing.Barrier(1); tempfile.tempdir = '/nowhere'"
    said = guarded(project, block, before)
    assert says in said and said.startswith("The limit cannot be checked") == bool(says)


@pytest.mark.parametrize(("block", "is_refused"), [("p.apply(python)", True), ("pass", False)])
def test_older_child_on_a_system_without_the_times_of_ended_children(project, block, is_refused):
    """This simulates macOS and Windows, where psutil reports 0 for those times."""
    before = (
        "import psutil, time; "
        "psutil.Process.cpu_times = lambda p: (0, 0, 0, 0); psutil.MACOS = True; "
        "p = pool(); p.apply(int); time.sleep(0.5)"
    )
    assert ("already running" in guarded(project, block, before)) == is_refused


@pytest.mark.parametrize(
    "block",
    [
        "subprocess.run(['true', '-I/usr/include/python3.12', '-I.', '-S'])",
        "subprocess.run(['true', sys.executable, '-S'])",
        "subprocess.run('true \"; python -S\" python -I', shell=True)",
        "subprocess.run([sys.executable, '-S'], executable='true')",
    ],
    ids=["include", "argument", "shell", "executable"],
)
def test_program_with_python_in_its_arguments_is_not_a_python_child(project, block):
    assert guarded(project, block) == ""


def test_pool_that_an_earlier_watch_started_is_still_followed(project):
    before = "with warmcache.watch(): p = pool(); p.apply(work)"
    assert guarded(project, "p.apply(work)", before) == ""
    said = guarded(project, "p.apply(work, [1.5])", before)
    assert "` once, but" in said
    assert "`n` was `int64` and is now `float64`" in said


def test_what_repeats_in_workers_is_folded(project):
    project.write("from work import *\nworkers(4, 1, 1.5)")
    done = project.warmcache("run", "--json", "report.json", "main.py")
    report = json.loads((project.folder / "report.json").read_text())
    assert len({event["process"] for event in report["events"]}) == 4
    assert report["notes"] == ["`score` compiled in 4 of 4 workers."]
    (found,) = report["findings"]
    assert found["cause"] == "dtype"
    assert found["message"].endswith("This happened in 4 of 4 workers.")
    assert "score, 8 times in 4 processes" in done.stderr


def test_one_compile_in_each_process_is_no_finding(project):
    project.write("from work import *\nworkers(2, 1); workers(1, 1.5); workers(1); work()")
    report = project.report()
    assert (len(report["events"]), report["findings"]) == (4, [])
    assert report["notes"] == ["`score` compiled in 3 of 4 workers."]


def test_value_that_goes_stale_in_a_forked_worker(project):
    project.write("""
        import work, multiprocessing
        def change():
            work.RATE = 3.0
            assert work.work() == 2
        work.work()
        multiprocessing.get_context("fork").Process(target=change).start()
    """)
    message = project.findings()["stale-global"]
    assert "`RATE` was `2.0` and is now `3.0`" in message
    assert "in the only worker" in message


def test_worker_that_is_killed_keeps_its_events_and_is_not_called_fresh(project):
    project.write("""
        import work, multiprocessing, os
        def die():
            work.work()
            os.kill(os.getpid(), 9)
        multiprocessing.get_context("fork").Process(target=die).start()
    """)
    report = project.report()
    assert len(report["events"]) == 1
    assert report["notes"][0].startswith("These functions were not checked for stale values")


def test_pool_that_is_closed_and_joined_is_checked_for_stale_values(project):
    """The note about unchecked workers gives this advice."""
    project.write("""
        import work, multiprocessing
        pool = multiprocessing.get_context("fork").Pool(1)
        pool.apply(work.work)
        pool.close()
        pool.join()
    """)
    report = project.report()
    assert (len(report["events"]), report["notes"]) == (1, [])


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give up root")
def test_worker_that_gives_up_root(project):
    project.write("""
        import multiprocessing, os, work
        def as_nobody():
            os.setuid(65534)
            work.work(1.5)
        work.work()  # nobody may be able to read what a first compile imports
        multiprocessing.get_context("fork").Process(target=as_nobody).start()
    """)
    assert [event["signature"] for event in project.report()["events"]] == ["int64", "float64"]


def test_records_that_cannot_be_written_are_no_zero(project):
    project.write("""
        import resource, work
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))  # as on a full disk
        work.work()
    """)
    assert "could not be written" in project.findings()["unobserved"]


def test_what_is_wrapped_can_still_be_mocked_and_pickled(project):
    project.write(GUARDED.format("import unittest.mock as m; subprocess.Popen = m.Mock()", "pass"))
    assert project.python("main.py").stdout == "\n"
    project.write("import numba, os, pickle; pickle.dumps(os._exit)")
    assert project.report()["findings"] == []


@pytest.mark.pinned
def test_xdist_workers(project):
    project.write("from work import work\ndef test_it(): work()", "test_it.py")
    arguments = ["pytest", "-p", "xdist", "--dist=each", "--tx=2*popen"]
    report = project.report(*arguments, script="-m", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert report["notes"] == ["`score` compiled in 2 of 2 workers."]


SERVERS = {
    "gunicorn": (
        "def app(_, respond):\n    respond('200 OK', [])\n    return [b'ok']",
        ["--no-control-socket", "--workers=2", "--bind=127.0.0.1:{}", "app:app"],
    ),
    "uvicorn": (
        "async def app(scope, receive, send):\n"
        "    await send({'type': 'http.response.start', 'status': 200})\n"
        "    await send({'type': 'http.response.body', 'body': b'ok'})",
        ["--workers=2", "--lifespan=off", "--port={}", "app:app"],
    ),
}


@pytest.mark.pinned
@pytest.mark.parametrize("name", SERVERS)
def test_servers_workers_until_it_is_stopped(project, wait_until, name):
    app, options = SERVERS[name]
    project.write(f"from work import *\nwork()\nopen(f'{{os.getpid()}}.up', 'w')\n{app}", "app.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "warmcache", "run", "--json=report.json", "-m", name]
    server = subprocess.Popen([*command, *(o.format(port) for o in options)], cwd=project.folder)
    try:
        wait_until(lambda: len(list(project.folder.glob("*.up"))) == 2)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{port}", timeout=60).read() == b"ok"
    finally:
        server.send_signal(signal.SIGTERM)
    assert server.wait(90) == 0
    report = json.loads((project.folder / "report.json").read_text())
    assert report["notes"][0] == "`score` compiled in 2 of 2 workers."
    assert report["findings"] == []
