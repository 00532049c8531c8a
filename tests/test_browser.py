"""The course in real JupyterLab, under Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from warmcache import working_copy
from warmcache.grading.progress import passed_exercises

NAMES = (os.environ.get("WARMCACHE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, (shutil.which(name) for name in NAMES if name)), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # keep every cell in the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("WARMCACHE_REQUIRE_BROWSER"),
    reason="no Chromium on PATH; WARMCACHE_CHROMIUM can name one",
)


@pytest.fixture
def lab_url(tmp_path, wait_until):
    working_copy.create(tmp_path / "course")
    for name, values in SETTINGS.items():
        file = tmp_path / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    private = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
    }
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--LabApp.extension_manager=readonly",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path / "course",
        env=os.environ
        | {k: str(tmp_path / v) for k, v in private.items()}
        | {"JUPYTER_TOKEN": token},
    )
    try:
        wait_until(lambda: any(tmp_path.glob("runtime/jpserver-*-open.html")))
        (info,) = tmp_path.glob("runtime/jpserver-*.json")
        base = json.loads(info.read_text())["url"]
        yield f"{base}lab/tree/notebooks/{{}}.ipynb?reset&token={token}"
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture
def page():
    assert CHROMIUM, "WARMCACHE_REQUIRE_BROWSER is set, but there is no Chromium"
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def cell_with(page, text):
    return page.locator(".jp-Notebook:visible .jp-CodeCell").filter(has_text=text).first


def run(page, cell):
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))


def open_lesson(page, url):
    page.goto(url)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")
    run(page, cell_with(page, "%load_ext warmcache"))


def test_a_learner_solves_an_exercise_and_plays_the_game(lab_url, page, solution):
    open_lesson(page, lab_url.format("01_in_memory"))
    exercise = cell_with(page, "%%exercise warm_cache")
    run(page, exercise)
    expect(exercise.locator(".jp-OutputArea")).to_contain_text("Not yet.")

    first, second = (page.get_by_text(f"Hint {n}", exact=True).first for n in (1, 2))
    expect(second).to_be_hidden()
    first.click()
    expect(second).to_be_visible()

    exercise.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(f"%%exercise warm_cache\n{solution}")
    run(page, exercise)
    expect(exercise.locator(".jp-OutputArea")).to_contain_text("Passed.")
    assert passed_exercises() == {"warm_cache"}

    page.on("dialog", lambda dialog: dialog.accept())  # leave without saving
    open_lesson(page, lab_url.format("02_why_it_compiled_again"))
    cell = cell_with(page, "lab.guessing_game()")
    run(page, cell)
    game = cell.locator(".jp-OutputArea")
    game.get_by_role("button", name="It will compile").click()
    expect(game).to_contain_text("Score: 1 of 1")
    game.get_by_role("slider").first.press("ArrowRight")
    expect(game).to_contain_text("Next call: energy(np.full(4,")
    game.get_by_role("button", name="It will reuse memory").click()
    expect(game).to_contain_text("Score: 1 of 2")
    expect(game).to_contain_text("x was float32[3] and is now float32[4]")


def test_a_learner_reads_a_dump_and_compares_the_compilers(lab_url, page):
    open_lesson(page, lab_url.format("04_numba_and_shape"))
    run(page, cell_with(page, "%%scratch small.py"))
    reader = cell_with(page, "lab.browse(")
    run(page, reader)
    expect(reader.locator("pre[tabindex]")).to_contain_text("FOR_ITER")
    reader.get_by_role("button", name="assembly").click()
    expect(reader.locator("pre[tabindex]")).to_contain_text(".globl")
    assert reader.bounding_box()["height"] < 700

    cell = cell_with(page, "lab.side_by_side()")
    run(page, cell)
    send = cell.get_by_role("button", name="Send to both")
    send.click()
    expect(cell.locator("tr")).to_have_count(2)
    cell.get_by_role("slider").first.press("ArrowRight")
    expect(cell).to_contain_text("Next array: np.ones((4,)")
    send.click()
    expect(cell.locator("tr").nth(1)).to_contain_text(re.compile(r"compiled.*\[4\].*memory"))
