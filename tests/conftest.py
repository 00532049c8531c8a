import os
import shutil

import pytest

from authoring import browser
from warmcache import lab
from warmcache.cli import main
from warmcache.course.content import ROOT, find_exercise
from warmcache.course.work import working_copy

CLOSE_EVERYTHING = """async () => {
    for (const widget of [...jupyterapp.shell.widgets('main')]) widget.dispose();
    await jupyterapp.serviceManager.sessions.shutdownAll();
}"""


@pytest.fixture(scope="session", autouse=True)
def close_the_labs_scratch_folder():
    """Close the folder, or Python warns at exit that its clean-up process is still running."""
    yield
    lab._scratch().close()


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
def small_suite(project):
    """Return a project that has this suite's settings and plugins, and no tests yet."""
    shutil.copytree(ROOT / "tests" / "plugins", project.folder / "tests" / "plugins")
    for name in ("pyproject.toml", "conftest.py", "tests/sanitize.cfg", "tests/tool_fixtures.py"):
        shutil.copy(ROOT / name, project.folder / name)
    return project


@pytest.fixture
def need():
    """Skip a test if a system package is missing. In CI, which installs them all, fail it."""

    def need(is_there, what):
        if not is_there:
            is_required = os.environ.get("WARMCACHE_REQUIRE_TOOLS")
            (pytest.fail if is_required else pytest.skip)(f"needs {what}")

    return need


@pytest.fixture(scope="module")
def jupyterlab(tmp_path_factory):
    """Start JupyterLab on a working copy, and a browser page. Both are slow to start."""
    if not browser.CHROMIUM and not os.environ.get("WARMCACHE_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH; WARMCACHE_CHROMIUM can name one")
    working_copy.update(folder := tmp_path_factory.mktemp("course"))
    with browser.serve(folder) as server, browser.new_page() as page:
        page.goto(server.address("notebooks/00_start"))
        browser.wait_for_kernel(page)
        yield server, page


@pytest.fixture
def server(jupyterlab):
    return jupyterlab[0]


@pytest.fixture
def page(jupyterlab):
    """Return the browser page, with no notebook open."""
    page = jupyterlab[1]
    browser.command(page, "deck:stop")
    page.evaluate(CLOSE_EVERYTHING)
    page.set_viewport_size({"width": 1280, "height": 900})
    return page


@pytest.fixture
def unprivileged(need):
    """Return a command prefix that makes file permissions apply even to root."""
    need(os.name == "posix" and (os.geteuid() or shutil.which("setpriv")), "file permissions")
    return [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
