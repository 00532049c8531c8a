import json
import os
import sys

import pytest

from warmcache.course import doctor


@pytest.mark.slow
def test_sound_machine_shows_real_compiles_and_hits(project):
    project.write("")
    done = project.warmcache("doctor", JAX_DISABLE_JIT="1", TF_CPP_MIN_LOG_LEVEL="1")
    assert done.returncode == 0, done.stdout
    lines = {line.split()[1]: line for line in done.stdout.splitlines() if line[:1].isalpha()}
    for framework in ("JAX", "Numba", "IREE"):
        assert lines[framework].endswith("first process: compiled; a later one: disk")
    assert lines["variables"].startswith("note  variables JAX_DISABLE_JIT")
    assert "TF_CPP" not in lines["variables"]
    assert os.listdir(os.environ["WARMCACHE_HOME"]) == []


@pytest.fixture
def examine(monkeypatch, capsys):
    def examine(*names):
        monkeypatch.setattr(doctor, "CHECKS", {name: doctor.CHECKS[name] for name in names})
        return doctor.examine(), " ".join(capsys.readouterr().out.split())

    return examine


def test_broken_package_fails_with_a_remedy_and_hides_no_other_check(
    examine, monkeypatch, tmp_path
):
    (tmp_path / "numba.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    is_fit, said = examine("Numba", "progress")
    assert not is_fit
    assert said.startswith("FAIL Numba")
    assert "a library is missing" in said
    assert "python run.py setup" in said
    assert "ok progress" in said


def test_kernel_of_another_python(examine, monkeypatch, tmp_path):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    for python, wanted in ((sys.executable, True), (str(tmp_path / "python"), False)):
        spec.write_text(json.dumps({"argv": [python], "display_name": "", "language": "python"}))
        assert examine("kernel")[0] == wanted


def test_progress_that_cannot_be_saved_is_only_a_note(examine, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WARMCACHE_HOME", str(tmp_path / "file" / "home"))
    is_fit, said = examine("progress")
    assert is_fit
    assert "set WARMCACHE_HOME" in said
