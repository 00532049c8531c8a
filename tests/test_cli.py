import json
import re
from pathlib import Path

import nbformat
import pytest

from warmcache.cli import main
from warmcache.course import ROOT, exercises, lessons


@pytest.fixture
def command(capsys):
    def run(*arguments):
        return main([str(each) for each in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def copy(tmp_path, command):
    assert command("init", tmp_path / "mon côurs")[0] == 0
    return tmp_path / "mon côurs"


def test_init_spoils_no_prediction(copy):
    for lesson in lessons():
        notebook = nbformat.read(copy / "notebooks" / lesson.notebook.name, 4)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert {(cell.execution_count, len(cell.outputs)) for cell in code} == {(None, 0)}


def test_every_link_in_the_copy_leads_somewhere(copy):
    links = [
        path.parent / target
        for path in copy.glob("*/*.ipynb")
        for cell in nbformat.read(path, 4).cells
        if cell.cell_type == "markdown"
        for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", cell.source))
    ]
    assert links
    assert [link for link in links if not link.is_file()] == []


def test_init_overwrites_nothing_and_restores_what_is_missing(copy, command):
    edited = [copy / "notebooks/01_in_memory.ipynb", copy / "exercises/warm_up/starter.py"]
    for path in edited:
        path.write_text("mine")
    (copy / "solutions/warm_up.py").unlink()
    assert "Added 1 " in command("init", copy)[1]
    assert [path.read_text() for path in edited] == ["mine", "mine"]


def test_check_and_list_use_the_working_copy(copy, command, monkeypatch, solution):
    monkeypatch.chdir(copy / "notebooks")
    status, out, _ = command("check", "warm_cache", "--json")
    assert (status, json.loads(out)["verdict"]) == (1, "failed")

    listed = json.loads(command("list", "--json")[1])
    assert [entry["name"] for entry in listed] == [exercise.name for exercise in exercises()]
    assert listed[0] == {
        "name": "warm_cache",
        "lesson": "01_in_memory",
        "starter": str(copy / "exercises/warm_cache/starter.py"),
        "solution": str(copy / "solutions/warm_cache.py"),
        "passed": False,
    }

    Path(listed[0]["starter"]).write_text(f"print('noise')\n{solution}")
    status, out, _ = command("check", "warm_cache", "--json", listed[0]["starter"])
    assert (status, json.loads(out)["verdict"]) == (0, "passed")
    assert "[x] warm_cache" in command("list")[1]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["check", "nonsense"], "The exercises are: warm_cache"),
        (["check", "warm_cache"], "no working copy"),
        (["check", "warm_cache", "absent.py"], "absent.py"),
        (["init", ROOT], "holds the course itself"),
    ],
)
def test_misuse(command, monkeypatch, tmp_path, arguments, says):
    monkeypatch.chdir(tmp_path)
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    assert says in err
