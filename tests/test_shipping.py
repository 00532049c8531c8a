"""What lessons 08 and 09 say about other machines, which qemu-user emulates here."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import iree.runtime
import jax
import numpy as np
import pytest

from warmcache.course.content import ROOT
from warmcache.iree import aot

pytestmark = pytest.mark.slow

ARM_RUNNER = ROOT / ".arm-runtime" / "iree" / "_runtime_libs" / "iree-run-module"
ARM_LIBRARIES = Path("/usr/aarch64-linux-gnu")
IN_JAX = """
    import jax, numpy as np
    events = []
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
    jax.config.update("jax_compilation_cache_dir", "cache")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.jit(lambda x: x + 1)(np.ones(3))
    print(events.count("/jax/compilation_cache/cache_hits"))
"""
IN_NUMBA = """
    import numba
    @numba.njit(cache=True)
    def f(x): return x + 1
    f(1)
    print(len(f.stats.cache_hits))
"""
on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="written for x86-64 Linux"
)


@on_x86_linux
def test_the_android_file_is_refused_here_and_agrees_with_jax_on_emulated_arm(tmp_path, need):
    rng = np.random.default_rng(0)
    model, image = (
        runpy.run_path(ROOT / "notebooks/race/mlp.py")["MLP"](),
        rng.random((1, 28, 28, 1), np.float32),
    )
    shapes = jax.eval_shape(model.init, jax.random.key(0), image)
    params = jax.tree.map(lambda leaf: rng.standard_normal(leaf.shape, np.float32) / 20, shapes)
    triple = "--iree-llvmcpu-target-triple=aarch64-linux-android"
    vmfb = aot(lambda x: model.apply(params, x), image, extra_args=[triple])
    with pytest.raises(RuntimeError, match=r"INCOMPATIBLE.*arm_64"):
        iree.runtime.load_vm_flatbuffer(vmfb, driver="local-task")

    has_all = shutil.which("qemu-aarch64") and ARM_LIBRARIES.is_dir() and ARM_RUNNER.is_file()
    need(has_all, "qemu-user and IREE's Arm runtime; see docs/iree.md")
    (tmp_path / "phone.vmfb").write_bytes(vmfb)
    np.save(tmp_path / "image.npy", image)
    flags = "--device=local-task --function=main --module=phone.vmfb --input=@image.npy"
    command = ["qemu-aarch64", "-L", ARM_LIBRARIES, ARM_RUNNER, *flags.split(), "--output=@out.npy"]
    subprocess.run(command, cwd=tmp_path, check=True)
    want = jax.jit(model.apply)(params, image)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), want, atol=1e-5)


@on_x86_linux
def test_jax_misses_on_an_emulated_other_processor(project, need):
    need(shutil.which("qemu-x86_64"), "qemu-user")
    project.write(IN_JAX)
    other = ["qemu-x86_64", "-cpu", "Haswell"]
    runs = [project.python("main.py", launcher=launcher) for launcher in ([], [], other)]
    assert [run.stdout.strip() for run in runs] == ["0", "1", "0"]


@pytest.mark.parametrize(("script", "hits"), [(IN_JAX, "1"), (IN_NUMBA, "0")], ids=["jax", "numba"])
def test_only_jax_reads_a_read_only_cache(project, unprivileged, script, hits):
    project.write(script)
    assert project.python("main.py", NUMBA_CACHE_DIR="cache").stdout.strip() == "0"
    for folder, _, _ in os.walk(project.folder / "cache"):
        os.chmod(folder, 0o555)
    again = project.python("main.py", launcher=unprivileged, NUMBA_CACHE_DIR="cache")
    assert again.stdout.strip() == hits
