"""warmcache.iree agrees with JAX, compiles once for each signature, and gives short errors."""

import functools
import multiprocessing
import os
import runpy
import sysconfig
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import iree.compiler
import iree.runtime
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import serialize_executable

import warmcache
from warmcache.course.content import ROOT, find_exercise
from warmcache.course.grading.grader import grade_file
from warmcache.iree import IreeError, aot, jit

rng = np.random.default_rng(0)
X = np.float32([1, 2, 3])
EXAMPLES = ("energy", "layer", "mlp")
ANY_LENGTH = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "float32")


def noise(*shape):
    return rng.standard_normal(shape, np.float32)


def energy(x):
    return jnp.sum(x**2 + 1)


def layer(params, x):
    return jax.nn.relu(x @ params[0] + params[1])


def example(name):
    if name != "mlp":
        return {
            "energy": (energy, noise(9)),
            "layer": (layer, [noise(4, 5), noise(5)], noise(6, 4)),
        }[name]
    model, images = runpy.run_path(ROOT / "notebooks/race/mlp.py")["MLP"](), noise(2, 28, 28, 1)
    shapes = jax.eval_shape(model.init, jax.random.key(0), images)
    return model.apply, jax.tree.map(lambda leaf: noise(*leaf.shape) / 20, shapes), images


def agrees_with_jax(name, backend):
    function, *args = example(name)
    want = jax.jit(function)(*args)
    assert np.any(want)
    np.testing.assert_allclose(jit(function, backend=backend)(*args), want, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("backend", ["llvm-cpu", "vmvx"])
def test_examples_agree_with_jax(name, backend):
    agrees_with_jax(name, backend)


@pytest.mark.slow
def test_examples_agree_with_jax_on_vulkan(need):
    """This uses a separate process, because IREE's idle threads keep two cores busy on Mesa."""
    need(has_vulkan(), "a Vulkan driver, such as mesa-vulkan-drivers")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for name in EXAMPLES:
            process.submit(agrees_with_jax, name, "vulkan-spirv").result()


def has_vulkan():
    try:
        return bool(iree.runtime.get_driver("vulkan").query_available_devices())
    except (RuntimeError, ValueError):
        return False


@pytest.mark.slow
def test_without_a_driver_vulkan_compiles_and_says_why_it_cannot_run(python):
    script = """
        from warmcache.iree import IreeError, aot, jit
        print(b"\\x03\\x02\\x23\\x07" in aot(lambda x: x + 1, 1.0, target_backends=["vulkan"]))
        try:
            jit(lambda x: x + 1, backend="vulkan")(1.0)
        except IreeError as error:
            print(error)
    """
    assert python(
        script, VK_ICD_FILENAMES="none.json", VK_DRIVER_FILES="none.json"
    ).splitlines() == [
        "True",  # SPIR-V's magic number
        "It compiled for vulkan-spirv, but this machine has no `vulkan` device to run it.",
    ]


def test_old_names_lead_to_their_successors():
    names = ("llvmaot", "vmla", "vulkan")
    assert [jit(energy, backend=n).backend for n in names] == ["llvm-cpu", "vmvx", "vulkan-spirv"]
    assert jit(energy).backend == "llvm-cpu"
    assert b"vmvx-bytecode" in aot(energy, X, target_backends=["vmla"])


def test_pytrees_keywords_scalars_and_unused_arguments():
    def function(unused, data, *, scale):
        return {"scaled": data["x"] * scale, "nothing": None, "more": [data["x"] > 1, (scale,)]}

    committed = jax.device_put(np.float16([1, 2]), jax.devices()[0])
    args = np.arange(8.0)[::2], {"x": committed, "empty": ()}
    got, want = jit(function)(*args, scale=2.0), jax.jit(function)(*args, scale=2.0)
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert jit(lambda: None)() is None


def test_float64_is_kept_where_jax_keeps_it():
    with jax.enable_x64():
        assert jit(lambda x: x + 1e-12)(np.ones(1))[0] == 1 + 1e-12


def test_iree_does_not_hold_two_symbolic_sizes_equal():
    """The docs warn of this. With the shorter array first, nothing is read out of bounds."""
    vmfb = aot(jnp.add, ANY_LENGTH, ANY_LENGTH)
    main = iree.runtime.load_vm_flatbuffer(vmfb, driver="local-sync").main
    assert main(X[:2], X).to_host().tolist() == [2, 4]


def test_one_compile_for_each_signature_in_any_thread():
    jitted = jit(backend="vmvx")(energy)
    inputs = [X, X + 1, jnp.asarray(X), X.astype(float), X[:2], X[1:]] * 2
    with warmcache.watch() as report, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(jitted, inputs))
    assert results == [17, 32, 17, 17, 7, 15] * 2
    assert sorted((e.framework, e.function, e.signature, e.origin) for e in report.events) == [
        ("iree", "energy", "x: float32[2]", "compiled"),
        ("iree", "energy", "x: float32[3]", "compiled"),
    ]
    assert report.findings == []
    with warmcache.max_compiles(0):
        jitted(X)


@pytest.mark.slow
def test_watch_explains_iree_too():
    settings = {"offset": 1}
    with warmcache.watch() as report:
        for _ in range(2):
            jit(energy, backend="vmvx")(X)
        shifted = jit(lambda x: x + settings["offset"], backend="vmvx")
        for length in range(1, 5):
            shifted(np.ones(length))
        settings["offset"] = 2
    assert {found.cause for found in report.findings} == {"new-function", "shape", "stale-global"}
    assert all(found.where.startswith(__file__) for found in report.findings)


def test_watch_sees_irees_own_functions(tmp_path):
    source = tmp_path / "énergie 1.mlir"
    source.write_text(jax.export.export(jax.jit(energy))(ANY_LENGTH).mlir_module(), "utf-8")
    with warmcache.watch() as report:
        iree.compiler.query_available_targets()
        iree.compiler.compile_file(str(source), target_backends=["vmvx"])
        vmfb = aot(energy, ANY_LENGTH)
        main = iree.runtime.load_vm_flatbuffer(vmfb, driver="local-sync").main
        assert [main(X).to_host(), main(X[:2]).to_host()] == [17, 7]
    assert [(e.function, e.signature, e.origin) for e in report.events] == [
        ("module", "", "compiled"),
        ("energy", "f32[?]", "compiled"),
        ("energy", "f32[?]", "disk"),
    ]


def test_watch_sees_jaxs_own_routes():
    saved = serialize_executable.serialize(jax.jit(energy).lower(X).compile())
    exported = jax.export.export(jax.jit(energy))(ANY_LENGTH)
    with warmcache.watch() as report:
        assert float(serialize_executable.deserialize_and_load(*saved)(X)) == 17
        assert [float(exported.call(x)) for x in (X, X, X[:2])] == [17, 17, 7]
    assert [(e.function, e.signature, e.origin, e.eager) for e in report.events] == [
        ("energy", "float32[3]", "disk", False),
        ("call_exported", "float32[3]", "compiled", False),
        ("call_exported", "float32[2]", "compiled", False),
    ]


@pytest.mark.slow
def test_aot_needs_no_runtime(python):
    script = """
        import sys
        sys.modules["iree.runtime"] = None
        from warmcache.iree import aot
        print(type(aot(lambda x: 2 * x, 1.0)).__name__)
    """
    assert python(script) == "bytes"


def printing(x):
    jax.debug.print("{}", x)
    return x


@pytest.mark.parametrize(
    ("attempt", "kind", "says"),
    [
        (lambda: jit(backend="llvm"), ValueError, "Did you mean 'llvm-cpu'?"),
        (lambda: aot(energy, X, target_backends=["tpu"]), ValueError, "no back end called 'tpu'"),
        (lambda: aot(energy, X, target_backends=[]), ValueError, "at least one"),
        (lambda: jit(backend="cuda"), ValueError, "compile with `aot`"),
        (lambda: jit("vmvx"), TypeError, "use the keyword"),
        (lambda: jit(energy)({"x": "three"}), TypeError, "`args[0]['x']` is 'three'"),
        (lambda: jit(energy)(x=np.array(["a"])), TypeError, "`kwargs['x']`"),
        (lambda: jit(energy)(ANY_LENGTH), TypeError, "describes an array"),
        (lambda: aot(energy, jax.random.key(0)), TypeError, "typed random key"),
        (lambda: jax.grad(jit(energy))(X), TypeError, "is being traced"),
        (lambda: jit(jnp.linalg.cholesky)(np.eye(2)), IreeError, "`lapack_spotrf_ffi`"),
        (lambda: jit(jnp.fft.fft)(X), IreeError, "`stablehlo.fft` is not supported"),
        (lambda: jit(energy, backend="vmvx")(X.astype("f2")), IreeError, "(test_iree.py, line"),
        (lambda: jit(printing)(X), IreeError, "calls back into Python"),
        (
            lambda: aot(functools.partial(jnp.reshape, shape=(1, -1)), ANY_LENGTH),
            IreeError,
            "symbolic size",
        ),
        (lambda: aot(jnp.cumsum, ANY_LENGTH), IreeError, "Use a fixed size"),
        (lambda: aot(energy, X, extra_args=["--nope"]), IreeError, "argument '--nope'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_are_short_and_name_the_cause(attempt, kind, says):
    with pytest.raises(kind) as caught:
        attempt()
    message = str(caught.value)
    assert says in message
    assert len(message) < 200
    assert "\n" not in message


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Windows lets few make a link")
def test_course_that_is_installed_under_a_space_can_link(tmp_path, monkeypatch):
    """The install is simulated by a link to this one."""
    (site := tmp_path / "my packages").symlink_to(sysconfig.get_path("platlib"))
    monkeypatch.setenv("IREE_TOOL_PATH", str(site / "iree" / "compiler" / "_mlir_libs"))
    assert aot(lambda x: x + 1, np.ones(3, np.float32))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(site))
    exercise = find_exercise("no_compiler")  # its starter calls IREE's compiler itself
    assert "the server compiled" in grade_file(exercise, exercise.starter).message
