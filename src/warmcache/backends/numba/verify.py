"""Compare the code that a call takes from Numba's caches with a fresh compile.

Usually the two are the same, and nothing has to run twice. If they differ, their results decide.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from numba import types as numba_types

from warmcache.backends.call_sites import CallSites, Site
from warmcache.backends.guard import ignoring
from warmcache.backends.numba import internals
from warmcache.backends.numba.fresh_compiles import fresh_twin
from warmcache.backends.numba.llvm_digests import code_digest
from warmcache.backends.numba.trial_runs import compare_results
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, paused
from warmcache.model.checks import Outcome
from warmcache.values.functions import identity


def install(probe: Probe) -> None:
    internals.check("verify")
    sites = CallSites(probe, "numba")

    def on_call(call: Call) -> Iterator[None]:
        """Check a call whose code is already in memory."""
        dispatcher, *given = call.args
        if dispatcher.overloads and (site := _due(sites, dispatcher)):
            result = None
            with ignoring(Exception):  # with invalid arguments, the real call raises an error too
                args = _as_numba_passes(dispatcher.py_func, given, call.kwargs)
                result = internals.result_for(dispatcher, args)
            if result:
                _check(sites, site, dispatcher, result, args)
            else:
                site.next_check = 0  # so that `on_compile` checks this call
        yield

    def on_compile(call: Call) -> Iterator[None]:
        """Check a call that has just loaded its code, or has compiled it with cached helpers."""
        yield
        dispatcher, *args = call.args
        is_restart = any(isinstance(each, numba_types.Type) for each in args)  # for `literally`
        for result in () if call.error or is_restart else tuple(dispatcher.overloads.values()):
            if result.entry_point is call.result and (site := _due(sites, dispatcher)):
                _check(sites, site, dispatcher, result, args)

    probe.observe(*internals.CALL.target, on_call)
    probe.observe(internals.CALL.target[0], internals.COMPILE_FOR_CALL.name, on_compile)


def _due(sites: CallSites, dispatcher: Any) -> Site | None:
    function = dispatcher.py_func
    if internals.is_numbas(function):
        return None
    is_a_member = internals.serves_a_jitclass(function) and function.__name__ != "ctor"
    return sites.due(
        dispatcher, function.__code__.co_names[0] if is_a_member else function.__name__
    )


def _as_numba_passes(function: Any, args: list[Any], kwargs: dict[str, Any]) -> list[Any]:
    """Return one value for each parameter, with Numba's marker for one that was left out."""
    signature = inspect.signature(function, follow_wrapped=False)
    given = signature.bind(*args, **kwargs).arguments
    return [
        given.get(
            name, () if each.kind == each.VAR_POSITIONAL else internals.OMITTED.value(each.default)
        )
        for name, each in signature.parameters.items()
    ]


def _check(sites: CallSites, site: Site, dispatcher: Any, result: Any, args: list[Any]) -> None:
    owners = [identity(dispatcher)]
    if result.objectmode:
        sites.record(site, owners, "unchecked", "it was compiled in object mode")
        return
    outcome: Outcome = "same"
    detail = ""
    with paused():
        twin = fresh_twin(dispatcher, result.signature)
        if not (fresh := twin.dispatcher.overloads.get(result.signature.args)):
            error = twin.errors[result.signature]
            outcome, detail = "unchecked", f"compiling it again raised `{error}`"
        elif code_digest(fresh) != code_digest(result):
            arguments = dict(zip(dispatcher.py_func.__code__.co_varnames, args, strict=False))
            outcome, detail = compare_results(result, fresh, arguments)
    sites.record(site, [*owners, *twin.owners - {*owners}], outcome, detail)
