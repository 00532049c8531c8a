"""Progress and answers as one file, and `warmcache reset`."""

import base64
import json
import re
import zipfile

import pytest

from warmcache import lab
from warmcache.grading.progress import pass_times, passed_exercises, record_pass

pytestmark = pytest.mark.quick

LESSON, STARTER = "notebooks/01_in_memory.ipynb", "exercises/warm_up/starter.py"


def answer_in(copy, text):
    notebook = json.loads((copy / LESSON).read_bytes())
    notebook["cells"][1]["source"] = text
    (copy / LESSON).write_text(json.dumps(notebook), "utf-8")
    (copy / STARTER).write_bytes(f"\ufeff# {text}\r\n".encode())
    return [(copy / name).read_bytes() for name in (LESSON, STARTER)]


@pytest.fixture(autouse=True)
def inside(copy, monkeypatch):
    monkeypatch.chdir(copy / "notebooks")


@pytest.fixture
def forget_everything(tmp_path, command, monkeypatch):
    def forget():
        monkeypatch.setenv("WARMCACHE_HOME", str(tmp_path / "new home"))
        command("init", tmp_path / "new")
        monkeypatch.chdir(tmp_path / "new" / "notebooks")
        return tmp_path / "new"

    return forget


def test_download_comes_back_in_a_new_session(copy, forget_everything, capsys):
    mine = answer_in(copy, "ma réponse")
    record_pass("warm_up")
    times, shown = pass_times(), lab.download()
    assert "1 passed exercise and 2 changed files" in shown.text
    name, encoded = re.search(r'download="(.+?)" href=".+?base64,(.+?)"', shown.html).groups()

    new = forget_everything()
    (new / "notebooks" / name).write_bytes(base64.b64decode(encoded))
    lab.restore()
    assert "Restored 1 passed exercise and 2 changed files" in capsys.readouterr().out
    assert [(new / name).read_bytes() for name in (LESSON, STARTER)] == mine
    assert pass_times() == times


def test_restore_overwrites_no_work(copy, command, tmp_path):
    old = answer_in(copy, "old")
    assert command("save", tmp_path / "saved.zip")[0] == 0
    new = answer_in(copy, "new")
    record_pass("warm_cache")
    for _ in range(2):
        assert "starter-restored-1.py" in command("restore", tmp_path / "saved.zip")[1]
    assert [(copy / name).read_bytes() for name in (LESSON, STARTER)] == new
    assert sorted(file.read_bytes() for file in copy.rglob("*-restored-*")) == sorted(old)
    assert passed_exercises() == {"warm_cache"}


def test_save_overwrites_no_file(command, tmp_path):
    (tmp_path / "thesis.zip").write_text("mine")
    assert command("save", tmp_path / "thesis.zip")[0] == 2
    assert (tmp_path / "thesis.zip").read_text() == "mine"


def archive(file, members):
    with zipfile.ZipFile(file, "w") as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return file


def test_version_1_opens_whole_and_nothing_else_is_unpacked(copy, command, tmp_path):
    manifest = '{"version": 1, "passed": {"warm_up": "2026-12-25T10:00:00Z"}}'
    strays = dict.fromkeys(["../out.py", "notebooks/../../out.py", "exercises/../out.py"], "")
    file = archive(tmp_path / "v1.zip", {"warmcache.json": manifest, STARTER: "mine", **strays})
    assert command("restore", file)[0] == 0
    assert pass_times() == {"warm_up": "2026-12-25T10:00:00Z"}
    assert (copy / STARTER).read_text() == "mine"
    assert not list(tmp_path.rglob("out.py"))


@pytest.mark.parametrize(
    ("manifest", "cut", "says"),
    [
        ({"warmcache.json": '{"version": 2}'}, None, "newer release"),
        ({"warmcache.json": "[]"}, None, "damaged"),
        ({"warmcache.json": '{"version": 1, "passed": {}}'}, -30, "damaged"),
        ({}, None, "not saved by this course"),
    ],
)
def test_bad_file_changes_nothing(copy, command, tmp_path, manifest, cut, says):
    file, before = archive(tmp_path / "bad.zip", {STARTER: "", **manifest}), copy / STARTER
    file.write_bytes(file.read_bytes()[:cut])
    status, _, err = command("restore", file)
    assert (status, says in err) == (2, True)
    assert before.read_bytes()


def test_reset_keeps_each_of_the_learners_versions(copy, command):
    shipped = [(copy / name).read_bytes() for name in (LESSON, STARTER)]
    other = copy / "exercises/stale_value/starter.py"
    other.write_text("another lesson's")
    versions = []
    for name in ("1", "01_in_memory.ipynb"):
        versions += answer_in(copy, f"before reset {name}")
        status, out, _ = command("reset", name)
        assert (status, out.count("Your version is kept as")) == (0, 2)
        assert [(copy / name).read_bytes() for name in (LESSON, STARTER)] == shipped
    assert sorted(file.read_bytes() for file in copy.rglob("*-mine-*")) == sorted(versions)
    assert other.read_text() == "another lesson's"
    assert "kept" not in command("reset", "01")[1]
