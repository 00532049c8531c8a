"""Compare the trace that a call takes from JAX's caches with a fresh trace of the same call.

The real call still uses JAX's caches, so the program gets the same result as without the check.
"""

import functools
import itertools
import math
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from warmcache.backends.call_sites import CallSites, Site
from warmcache.backends.guard import ignoring, is_from_signal_handler
from warmcache.backends.jax import internals
from warmcache.backends.jax.dataflow import Dataflow
from warmcache.backends.jax.eager_programs import is_callers
from warmcache.backends.jax.events import Finished, details
from warmcache.backends.jax.jaxprs import Program
from warmcache.backends.patching import Call, observe
from warmcache.backends.private_names import PrivateName
from warmcache.backends.probe import Probe, paused
from warmcache.backends.results import judge
from warmcache.model.checks import Outcome
from warmcache.values.functions import identity, name_of, own_code
from warmcache.values.places import OUR_FOLDER
from warmcache.values.wrappers import find_function

Traced = tuple[Any, Sequence[Any]]  # a jaxpr, and the constants that are outside it


class _Tracing(threading.local):
    """What this thread has traced. A call that traced its function did not use a cached trace."""

    def __init__(self) -> None:
        self.count = 0
        self.functions: set[int] = set()


_COSTLY = 1000  # the number of steps that we assume for a trace that fails
_tracing = _Tracing()
_unused_versions = itertools.count(1_000_000)
# The key is a jaxpr. The value is its `Dataflow.mutable` at the time of its compile.
_as_compiled: weakref.WeakKeyDictionary[Any, dict[int, str]] = weakref.WeakKeyDictionary()


def install(probe: Probe) -> None:
    """Check the calls of jitted functions, including those that are made during a trace."""
    internals.check("verify")
    sites, names = CallSites(probe, "jax"), dict[int, str]()

    def on_call(call: Call) -> Iterator[None]:
        jitted, *args = call.args
        if (function := internals.function_in(jitted)) is None:
            return
        if (serial := identity(function)) not in names:
            names[serial] = _callers_name(function)
        name = names[serial] or next((name_of(each) for each in args if is_callers(each)), "")
        if not (name and (site := sites.due(function, name))):
            return
        _tracing.functions.discard(serial)
        yield
        if not (call.error or serial in _tracing.functions or jax.config.values["jax_disable_jit"]):
            trace = functools.partial(_trace, jitted, args, call.kwargs)
            _check(sites, site, function, trace, call)

    # Our hooks are on the stack during a trace. They must not appear in the program's locations.
    internals.HIDE_FROM_SOURCE.value(OUR_FOLDER)
    observe(probe.undo, *internals.NEW_TRACE.target, _count_trace, probe.guard)  # even if paused
    probe.observe(*internals.FIND_TRACE.target, _note_if_traced)
    probe.contribute(details, _remember_constants)
    kind = internals.JITTED_TYPE.value
    probe.undo.callback(internals.set_fast_calls, kind, True)
    probe.observe(kind, "__call__", on_call)
    internals.set_fast_calls(kind, False)


def install_in_bodies(probe: Probe) -> None:
    """Check the functions whose traces `lax.scan`, `jax.checkpoint` and the like have cached."""
    if jax.__version_info__ < (0, 10):
        raise LookupError("this needs JAX 0.10 or newer")
    internals.check("verify-bodies")
    sites = CallSites(probe, "jax")
    _observe_cache(probe, sites, internals.BODY_CACHE, lambda result: (result[0], ()))
    _observe_cache(probe, sites, internals.CHECKPOINT_CACHE, lambda result: result[:2])


def _observe_cache(
    probe: Probe, sites: CallSites, name: PrivateName, traced_in: Callable[[Any], Traced]
) -> None:
    cache = name.value

    def on_lookup(call: Call) -> Iterator[None]:
        function, about, before = call.argument(0, "fun"), name.argument(call), _tracing.count
        yield
        is_a_body = about.traced_for != "jit" and not internals.is_jax(about.func_filename)
        is_a_hit = not call.error and _tracing.count == before
        if is_a_body and is_a_hit and (site := sites.due(function, about.func_name)):
            _check(sites, site, function, lambda: traced_in(cache(*call.args, **call.kwargs)))

    probe.observe(*name.target, on_lookup)
    methods = {each: getattr(cache, each) for each in dir(cache) if not each.startswith("_")}
    vars(name.value).update(methods)  # JAX uses them to clear this cache


def _count_trace(_: Call) -> Iterator[None]:
    _tracing.count += 1
    yield


def _note_if_traced(call: Call) -> Iterator[None]:
    before = _tracing.count
    yield
    if _tracing.count != before:
        _tracing.functions.add(identity(internals.FIND_TRACE.argument(call)))


def _remember_constants(finished: Finished) -> None:
    if finished.jaxpr is not None:
        _as_compiled[finished.jaxpr] = Dataflow(finished.jaxpr).mutable


def _trace(jitted: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Traced:
    traced = jitted.trace(*args, **kwargs)
    return traced.jaxpr, internals.extra_constants(traced)


def _callers_name(function: Any) -> str:
    """Return the name of the function, or "" if all of its code belongs to JAX."""
    if (code := own_code(function)) and not internals.is_jax(code.co_filename):
        return name_of(function)
    inner = find_function([function], is_callers, internals.unwrap)
    return name_of(inner) if inner else ""


@contextmanager
def _without_caches(version: int) -> Iterator[None]:
    """Give this thread's cache keys an unused value, and let nothing be saved on disk.

    `jax.make_user_context` would change the keys too, but creating one empties the caches.
    """
    with internals.PROFILE_VERSION.value(version), internals.MIN_COMPILE_TIME.value(math.inf):
        yield


def _check(
    sites: CallSites,
    site: Site,
    function: Any,
    trace: Callable[[], Traced],
    call: Call | None = None,
) -> None:
    owners, before, version = [identity(function)], _tracing.count, next(_unused_versions)
    with paused(), jax.no_tracing(False), jax.transfer_guard("allow"):
        try:
            used = trace()
            is_cached = _tracing.count == before
            with _without_caches(version):
                fresh = trace()
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            reason = f"tracing it again raised `{type(error).__name__}`"
            sites.record(site, owners, "unchecked", reason, _COSTLY)
            return
        # Inside another trace, the current contents of the arrays become part of a new program.
        as_compiled = _as_compiled.get(used[0]) if internals.IS_NOT_TRACING.value() else None
        old, new = Dataflow(*used, as_compiled), Dataflow(*fresh)
        if not is_cached:
            sites.record(site, owners, "unchecked", "JAX has not kept its trace", old.steps)
        elif old.digest != new.digest:
            program = Program(used[0])
            has_effects = program.calls_back or Program(fresh[0]).calls_back or fresh[0].effects
            outcome, detail = _by_results(None if has_effects else call, version)
            # With other constants, even a tiny difference is not caused by rounding.
            if outcome == "stale" or (outcome == "unconfirmed" and old.constants != new.constants):
                outcome, detail = "stale", old.difference(new)
            sites.record(site, owners, outcome, detail, old.steps, program.digest)
        elif old.has_own_derivative and call and internals.is_differentiated(call.args[1:]):
            reason = "a custom derivative is checked only in `jit(grad(f))`, not in `grad(jit(f))`"
            sites.record(site, owners, "unchecked", reason, old.steps)
        else:
            sites.record(site, owners, "same", steps=old.steps)


def _by_results(call: Call | None, version: int) -> tuple[Outcome, str]:
    """Run the fresh trace, because another program can give the same result.

    If it cannot run, for example because an argument was donated, the result counts as stale.
    """

    def on_host(result: Any) -> dict[str, Any]:
        arrays = ((leaf, internals.key_data(leaf)) for leaf in jax.tree.leaves(result))
        return {"the result": [np.asarray(leaf if data is None else data) for leaf, data in arrays]}

    # In a distributed job, the other processes would have to run it too.
    if call and internals.IS_NOT_TRACING.value() and jax.process_count() == 1:
        jitted, *args = call.args
        with ignoring(Exception), _without_caches(version):
            return judge(on_host(call.result), on_host(jitted(*args, **call.kwargs)))
    return "stale", ""
