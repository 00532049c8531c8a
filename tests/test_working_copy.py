"""`warmcache init` after an update, and `warmcache reset`."""

import json
import os
import shutil
from pathlib import Path

import pytest

from warmcache import lab
from warmcache.course.content import lessons
from warmcache.course.work import original_files, working_copy

pytestmark = [pytest.mark.any_jax, pytest.mark.quick]

LESSON, STARTER = "notebooks/01_in_memory.ipynb", "exercises/warm_up/starter.py"
TASK, SCRIPT = "exercises/warm_up/task.md", "notebooks/race/mlp.py"


@pytest.fixture(autouse=True)
def inside(copy, monkeypatch):
    monkeypatch.chdir(copy / "notebooks")


@pytest.fixture
def release(monkeypatch):
    """Simulate an update of the course, in which these files were corrected."""

    def release(*names):
        contents = dict(original_files._contents())
        for name in names:
            contents[name] = contents[name].replace(b"warm", b"corrected")
        monkeypatch.setattr(original_files, "_contents", contents.items)
        return contents

    return release


def test_update_renews_what_is_unchanged_and_names_the_rest(copy, command, release):
    notebook = json.loads((copy / LESSON).read_bytes())
    notebook["cells"][1].update(outputs=[{"text": "only run"}], execution_count=1)
    (copy / LESSON).write_text(json.dumps(notebook))
    for name in (STARTER, SCRIPT):
        (copy / name).write_text("mine")
    assert "updated 0," in command("init", copy)[1]
    assert "only run" in (copy / LESSON).read_text("utf-8")

    new = release(LESSON, STARTER, TASK)
    assert "2 changed files" in lab.download().text
    for renewed in (2, 0):
        out = command("init", copy)[1]
        assert f"updated {renewed}," in out
        assert (f"You have changed {STARTER}" in out, SCRIPT in out) == (True, False)
    assert [(copy / name).read_bytes() for name in (LESSON, TASK)] == [new[LESSON], new[TASK]]
    assert (copy / STARTER).read_text() == "mine"
    assert "To get it, run `warmcache reset 01`" in lab.course_map().text

    command("reset", "01")
    assert (copy / STARTER).read_bytes() == new[STARTER]
    (copy / STARTER).write_text("mine again")
    assert "newer version" not in command("init", copy)[1]


@pytest.mark.parametrize("marker", ['{"version": 1}', '{"version": 2, "giv'])
def test_copy_of_version_1_is_updated_too(copy, command, marker):
    newest = (copy / TASK).read_bytes()
    shutil.copy(Path(__file__).with_name("stored") / "warm_up_task_in_version_1.md", copy / TASK)
    assert (copy / TASK).read_bytes() != newest
    (copy / STARTER).write_text("mine")
    (copy / original_files.MARKER).write_text(marker)
    assert "1 changed file" in lab.download().text
    assert command("init", copy)[0] == 0
    assert ((copy / TASK).read_bytes(), (copy / STARTER).read_text()) == (newest, "mine")


def test_copy_of_a_newer_release_is_left_alone_and_can_be_saved(copy, command, tmp_path):
    (copy / original_files.MARKER).write_text('{"version": 99}')
    assert "newer release" in command("init", copy)[2]
    assert command("save", tmp_path / "saved.zip")[0] == 0


def test_reset_keeps_each_of_the_learners_versions(copy, command):
    new = [(copy / name).read_bytes() for name in (LESSON, STARTER)]
    (copy / SCRIPT).write_text("another lesson's")
    for name in ("1", "01_in_memory.ipynb"):
        for file in (LESSON, STARTER):
            (copy / file).write_text(name)
        status, out, _ = command("reset", name)
        assert (status, out.count("Your version is kept as")) == (0, 2)
        assert out.index("Save Notebook As") < out.index("Reload")  # which drops unsaved edits
        assert [(copy / name).read_bytes() for name in (LESSON, STARTER)] == new
    kept = sorted(file.read_text() for file in copy.rglob("*-mine-*"))
    assert kept == ["01_in_memory.ipynb"] * 2 + ["1"] * 2
    assert (copy / SCRIPT).read_text() == "another lesson's"
    assert "is kept" not in command("reset", "01")[1]


@pytest.mark.slow
def test_every_file_is_brought_back_by_the_reset_of_some_lesson(copy):
    contents = original_files.Originals(copy).contents
    for name in contents:
        (copy / name).write_text("mine")
    for lesson in lessons():
        working_copy.reset(copy, lesson)
    assert {name: (copy / name).read_bytes() for name in contents} == contents


def test_reset_brings_missing_pictures_back(copy, command):
    shutil.rmtree(copy / "notebooks/images")
    command("reset", "01")
    assert (copy / "notebooks/images/memory.svg").is_file()


def test_lessons_run_the_scripts_that_they_link_to(copy):
    (copy / SCRIPT).write_text("print('my model')")
    lab.copy_scripts("race")
    assert lab.output("mlp.py") == "my model\n"
    (copy / "notebooks/recorded/third_call.py").write_text("print('my timing')")
    assert "my timing" in lab.live_and_recorded("mkl").text


@pytest.mark.skipif(os.name != "posix", reason="other systems have no modes")
def test_new_copy_and_new_progress_are_private(copy, command, monkeypatch, tmp_path):
    monkeypatch.setenv("WARMCACHE_HOME", str(tmp_path / "state"))
    command("restore", Path(__file__).with_name("stored") / "backup_version_1.zip")
    assert [folder.stat().st_mode & 0o077 for folder in (copy, tmp_path / "state")] == [0, 0]
