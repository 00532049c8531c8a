"""Observe ufuncs, C callbacks and stencils, which do not compile through `Dispatcher.compile`."""

import time
from collections.abc import Iterator

from numba.core.ccallback import CFunc
from numba.np.ufunc.ufuncbuilder import GUFuncBuilder, UFuncBuilder, UFuncDispatcher
from numba.stencils.stencil import StencilFunc

from warmcache.backends.numba.events import (
    Compile,
    argument_types,
    compiling,
    underway,
    uses_threads,
)
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import Span


def install(probe: Probe) -> None:
    def on_ufunc(call: Call) -> Iterator[None]:
        owner, types = call.args[0], argument_types(call.argument(1, "sig"))
        target = Compile(owner, owner.py_func, types, owner.targetoptions, is_ufunc=True)
        return compiling(probe, call, target)

    def on_callback(call: Call) -> Iterator[None]:
        owner = call.args[0]
        options = owner._compiler.targetoptions
        return compiling(probe, call, Compile(owner, owner._pyfunc, owner._sig.args, options))

    def on_stencil(call: Call) -> Iterator[None]:
        """Observe a stencil that is called from Python, where its code is not cached.

        Inside a jitted function, a stencil is part of that function's compile.
        """
        if not underway.stack:
            function = call.args[0].kernel_ir.func_id.func
            yield from compiling(probe, call, Compile(None, function, call.args[6:]))

    def on_loop(call: Call) -> Iterator[None]:
        """Time the loop around a ufunc's kernel, which LLVM compiles after the kernel."""
        start = time.perf_counter()
        yield
        if not underway.stack:
            name = call.args[0].py_func.__name__
            probe.note(Span("compiling", start, time.perf_counter() - start, name))
            # `target="parallel"` starts its threads only now.
            if underway.latest and uses_threads():
                probe.update(underway.latest, {"uses_threads": True})

    for builder in (UFuncBuilder, GUFuncBuilder):
        probe.observe(builder, "build_ufunc", on_loop)
    probe.observe(UFuncDispatcher, "_compile_core", on_ufunc)
    probe.observe(CFunc, "compile", on_callback)
    probe.observe(StencilFunc, "_stencil_wrapper", on_stencil)
