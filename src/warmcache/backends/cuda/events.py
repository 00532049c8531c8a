"""Create an event for each compile or disk load of a kernel, and for each compile to PTX."""

import sys
from collections.abc import Iterator

from numba.core.compiler_lock import global_compiler_lock

from warmcache.backends.numba.disk import observe_files
from warmcache.backends.numba.events import (
    Compile,
    argument_types,
    compiling,
    compiling_signature,
)
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe

_FRAMEWORK = "numba-cuda"


def _is_simulated() -> bool:
    """Return whether the CUDA simulator is on. The simulator compiles nothing."""
    return "simulator" in sys.modules["numba.cuda"].jit.__module__


def install_in_kernels(probe: Probe) -> None:
    if _is_simulated():
        return
    module = sys.modules["numba.cuda.dispatcher"]

    def on_kernel(call: Call) -> Iterator[None]:
        types = argument_types(call.argument(1, "sig"))
        with getattr(module, "global_compiler_lock", global_compiler_lock):
            if not call.args[0].specialized:
                yield from compiling_signature(probe, call, types, _FRAMEWORK)

    def on_device_function(call: Call) -> Iterator[None]:
        return compiling_signature(probe, call, tuple(call.argument(1, "args")), _FRAMEWORK)

    probe.observe(module.CUDADispatcher, "compile", on_kernel)
    probe.observe(module.CUDADispatcher, "compile_device", on_device_function)


def install_in_compiler(probe: Probe) -> None:
    def on_compile(call: Call) -> Iterator[None]:
        function, types = call.argument(0, "pyfunc"), argument_types(call.argument(1, "sig"))
        function = getattr(function, "py_func", function)
        return compiling(probe, call, Compile(None, function, types, framework=_FRAMEWORK))

    if not _is_simulated():
        compiler = sys.modules["numba.cuda.compiler"]
        # In numba-cuda, `compile`, `compile_ptx` and `compile_all` all call this function.
        shared = "_compile_pyfunc_with_fixup"
        probe.observe(compiler, shared if hasattr(compiler, shared) else "compile", on_compile)


def install_in_cache(probe: Probe) -> None:
    """Observe the disk cache of numba-cuda.

    The deprecated CUDA target inside Numba needs nothing here, because it uses the CPU target's
    cache classes, which are already observed.
    """
    if not _is_simulated() and (caching := sys.modules.get("numba.cuda.core.caching")):
        observe_files(probe, caching)
