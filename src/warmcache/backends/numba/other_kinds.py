"""Ufuncs, C callbacks and stencils: each compiles by a way of its own."""

import time
from collections.abc import Iterator

from numba.core.ccallback import CFunc
from numba.np.ufunc.ufuncbuilder import GUFuncBuilder, UFuncBuilder, UFuncDispatcher
from numba.stencils.stencil import StencilFunc

from warmcache.backends.numba.counting import (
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
        """Inside a jitted function it is part of that. From Python, nothing keeps its code."""
        if not underway.stack:
            function = call.args[0].kernel_ir.func_id.func
            yield from compiling(probe, call, Compile(None, function, call.args[6:]))

    def on_loop(call: Call) -> Iterator[None]:
        """The loop around a ufunc's kernel is compiled after it, by LLVM alone."""
        start = time.perf_counter()
        yield
        if not underway.stack:
            name = call.args[0].py_func.__name__
            probe.note(Span("compiling", start, time.perf_counter() - start, name))
            if underway.latest and uses_threads():  # `target="parallel"` starts them only now
                probe.update(underway.latest, {"uses_threads": True})

    for builder in (UFuncBuilder, GUFuncBuilder):
        probe.observe(builder, "build_ufunc", on_loop)
    probe.observe(UFuncDispatcher, "_compile_core", on_ufunc)
    probe.observe(CFunc, "compile", on_callback)
    probe.observe(StencilFunc, "_stencil_wrapper", on_stencil)
