"""Each package alone is enough. Its dependencies are borrowed from this environment."""

import json
import os
import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import pytest

from warmcache.course.content import ROOT
from warmcache.course.work.original_files import Originals

pytestmark = [pytest.mark.slow, pytest.mark.any_jax]

SHIPPED = ("tool", "authoring", "src", "exercises", "notebooks", "solutions")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation")


def as_wheel(clone, folder=""):
    pip("wheel", clone / folder, "--wheel-dir", clone.parent)
    return next(clone.parent.glob("*.whl"))


def as_git_url(clone, folder=""):
    identity = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for words in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
        run("git", *words, cwd=clone)
    return f"git+{clone.as_uri()}{f'#subdirectory={folder}' if folder else ''}"


@pytest.fixture
def clone(tmp_path, need):
    need(shutil.which("git"), "git")
    clone = tmp_path / "clone"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    return clone


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_tool_alone_in_an_empty_environment(tmp_path, clone, package):
    venv.create(folder := tmp_path / "my env")
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    python = shutil.which("python", path=scripts)
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    built = tmp_path / "wheels"
    pip("wheel", package(clone, "tool"), "--wheel-dir", built)
    (wheel,) = built.iterdir()
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    clone.rename(tmp_path / "gone")
    files = [file for file in site.rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files if file.suffix != ".pyc") < 10**6
    assert not [
        file for file in files if {"course", "content", "lab.py"} & {*file.relative_to(site).parts}
    ]

    (tool,) = metadata.distributions(path=[str(site)])
    assert (tool.name, tool.requires) == ("warmcache-tool", ["platformdirs", "psutil"])
    for name in tool.requires:
        for file in metadata.files(name):
            if file.locate().is_file():
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), site / file)
    run(sys.executable, "-m", "pip", "--python", python, "check")

    (tmp_path / "main.py").write_text("import warmcache\nwith warmcache.max_compiles(0): print(7)")
    command = shutil.which("warmcache", path=scripts)
    assert run(command, "run", "main.py", cwd=tmp_path) == "7\n"
    assert "0 entries" in run(command, "cache", built)
    for words in (["init", "here"], ["list"], ["doctor"]):
        done = subprocess.run([command, *words], capture_output=True, text=True, cwd=tmp_path)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert "pip install ." in done.stderr


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_installed_course_opens_and_grades(tmp_path, clone, package):
    site, copy = tmp_path / "site", tmp_path / "mon côurs"
    pip("install", "--target", site, package(clone))
    clone.rename(tmp_path / "gone")
    assert not list(site.rglob("authoring"))

    def python(*arguments, cwd=copy):
        return run(sys.executable, *arguments, cwd=cwd, env=os.environ | {"PYTHONPATH": str(site)})

    python("-m", "warmcache", "init", copy, cwd=tmp_path)
    for name, content in Originals(copy).contents.items():
        assert (copy / name).read_bytes() == content
    assert (site / "warmcache-course.pth").is_file()
    assert not (site / "etc").exists()  # IPython's configuration belongs to the user
    answer = copy / "solutions" / "warm_cache.py"
    with answer.open("a") as file:
        file.write("import warmcache.course.content\nprint(warmcache.course.content.ROOT)\n")
    verdict = json.loads(python("-m", "warmcache", "check", "warm_cache", answer, "--json"))
    assert verdict["verdict"] == "passed"
    assert verdict["output"].strip() == str(site / "warmcache" / "content")
