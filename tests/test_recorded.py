"""The recordings belong to the shipped scripts, and show what the lessons say that they show."""

import hashlib
import re
import tomllib

import pytest

from authoring import record
from warmcache import lab
from warmcache.course.content import CourseError
from warmcache.course.saved_runs import FOLDER, SavedRun

pytestmark = [pytest.mark.any_jax, pytest.mark.quick]

PLANS = tomllib.loads((FOLDER / "environments.toml").read_text("utf-8"))


ON_A_GPU = [name for name, plan in PLANS.items() if "installed" in plan]
RECORDED = [name for name in PLANS if name not in ON_A_GPU or (FOLDER / f"{name}.json").exists()]


@pytest.mark.parametrize("name", RECORDED)
def test_recording_is_of_todays_script_and_plan(name):
    recording, plan = SavedRun.load(name), PLANS[name]
    advice = f"run `python run.py record {name}`"
    digest = hashlib.sha256(recording.script_path.read_bytes()).hexdigest()
    assert recording.script_sha256 == digest, advice
    if name not in ON_A_GPU:
        assert recording.packages == plan["conda"] + plan.get("pip", []), advice


def test_third_call_is_slow_in_every_recorded_mkl_run():
    outputs = SavedRun.load("mkl").outputs
    assert len(outputs) == 5
    for output in outputs:
        assert output.count("BLAS: mkl") == 2
        assert re.findall(r"compiled|no compile", output) == ["compiled", *["no compile"] * 3]
        times = [float(each) for each in re.findall(r"([\d.]+) ms", output)]
        for _, second, third, fourth in (times[:4], times[4:]):
            assert third > 50 * max(second, fourth)


def test_unknown_recording_is_a_clear_error():
    with pytest.raises(CourseError, match=r"The recordings are: .*mkl, "):
        lab.live_and_recorded("mkl2")


def test_gpu_experiment_is_not_recorded_without_a_gpu(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(SavedRun, "save", lambda *_: pytest.fail("it was saved"))
    assert record.main(ON_A_GPU) == 2
    assert capsys.readouterr().err.count("It needs an NVIDIA GPU.") == 3
