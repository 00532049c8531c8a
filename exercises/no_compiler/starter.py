import functools
from pathlib import Path

import iree.compiler
import iree.runtime
import jax
from jax import export


def build(function, path):
    example = jax.ShapeDtypeStruct(export.symbolic_shape("n"), "float32")
    Path(path).write_text(export.export(jax.jit(function))(example).mlir_module())


@functools.cache
def load(path):
    vmfb = iree.compiler.compile_str(
        Path(path).read_text(),
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=generic"],
    )
    return iree.runtime.load_vm_flatbuffer(vmfb, driver="local-task")


def jit_with_warm_cache(x, path):
    return load(path).main(x).to_host()
