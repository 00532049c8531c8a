"""Create an event for each Numba compile or disk load.

Both go through `Dispatcher.compile`. Code that compiles in another way, such as a stencil, is still
detected through `numba.core.event`.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numba
from numba.core import event as numba_events
from numba.core.errors import ForceLiteralArg

from warmcache.backends.numba import internals
from warmcache.backends.numba.signatures import signature_text
from warmcache.backends.numba.type_names import safe_type_name
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, generating_library, new_event, note_owner
from warmcache.model.capture import Begun, Ended
from warmcache.model.events import Event, Failure, NumbaFunction, Span
from warmcache.model.lookups import Lookup
from warmcache.values.places import calling_library, is_library
from warmcache.values.redaction import quotable_lines_of
from warmcache.values.staleness import Subject


@dataclass
class Compile:
    """One signature of one function that is being compiled or loaded. Other probes add details."""

    owner: Any  # the object that stores the compiled code, or None
    function: Any
    types: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    framework: str = "numba"
    is_ufunc: bool = False
    lookup: Lookup | None = None
    index: dict[Any, str] | None = None  # the index of its disk cache: key -> file name
    loaded: Any = None  # the data that Numba read from the cache entry
    offered: Any = None  # the data that Numba tried to save
    subject: Subject | None = None
    inner_seconds: float = 0.0  # the time of nested compiles that have their own events
    library_helpers: list[tuple[str, str, str]] = field(default_factory=list)

    @property
    def cache(self) -> Any:
        return internals.cache_of(self.owner)

    @property
    def named_types(self) -> list[tuple[str, Any]]:
        return list(zip(self.function.__code__.co_varnames, self.types, strict=False))

    @property
    def overloads(self) -> Any:
        return getattr(self.owner, "overloads", {})

    @property
    def result(self) -> Any:
        return self.overloads.get(self.types)


class _Underway(threading.local):
    def __init__(self) -> None:
        self.stack: list[Compile] = []
        self.starts: dict[str, float] = {}  # for compiles that only `numba.core.event` reports
        self.latest: Event | None = None


underway = _Underway()
details: list[Callable[[Event, Compile], None]] = []


def uses_threads() -> bool:
    """Return whether this process has compiled or loaded any parallel code."""
    try:
        return bool(numba.threading_layer())  # type: ignore[attr-defined]
    except ValueError:
        return False


def _loads(owner: Any) -> int:
    hits = getattr(getattr(owner, "stats", owner), "cache_hits", 0)
    if isinstance(hits, int):
        return hits
    return sum(hits.values())


def compiling(probe: Probe, call: Call, target: Compile) -> Iterator[None]:
    """Observe a call that compiles `target`, or loads it."""
    outer = underway.stack
    # If a library's function is compiled during another compile, it counts as part of that compile.
    file = target.function.__code__.co_filename
    is_part = bool(outer) and (
        is_library(file)
        or (file == "<string>" and _is_helper(outer[-1].function))
        or bool(generating_library(target.function))
    )
    start = time.perf_counter()
    loads = _loads(target.owner)
    name = target.function.__name__
    if not outer:
        probe.note(Begun("compiling", name, start))
    try:
        outer.append(target)
        yield
    finally:
        outer.pop()
    if not outer:
        probe.note(Ended(start))
    lookup = target.lookup
    failure = _failure(call.error, target)
    if call.error:
        is_event = bool(failure or (lookup and lookup.error))
    else:
        is_event = not is_part
    if outer:
        if is_event:
            outer[-1].inner_seconds += time.perf_counter() - start
        else:
            outer[-1].inner_seconds += target.inner_seconds
            outer[-1].library_helpers += _library_helpers(target)
    if not is_event:
        if not outer:
            probe.note(
                Span("compiling", start, time.perf_counter() - start, name, calling_library())
            )
        return
    is_load = _loads(target.owner) > loads or bool(lookup and lookup.hit)
    event = new_event(target.framework, name, "disk" if is_load else "compiled", start)
    event.seconds -= target.inner_seconds
    event.lookup = lookup
    event.failed = failure
    event.eager = _is_helper(target.function)
    note_owner(event, target.function)
    event.can_be_verified = internals.is_cpu_dispatcher(target.owner)
    event.numba = NumbaFunction(
        has_a_global_name=target.function.__globals__.get(name) is target.owner,
        has_a_decorator=_has_a_decorator(target.function),
        is_a_member=_is_a_member(target.function),
        is_a_closure=bool(target.function.__closure__),
        is_inner=bool(outer),
        has_a_cached_caller=any(each.lookup for each in outer),
        library_helpers=tuple(target.library_helpers),
        is_ufunc=target.is_ufunc,
        # Numba pickles a function by value, so the copy's globals are not a module's.
        is_unpickled="__spec__" not in target.function.__globals__ and os.access(file, os.F_OK),
        uses_threads=uses_threads(),
        jitclass=internals.jitclass_name(target.function, target.types),
    )
    underway.latest = event
    try:
        for add in details:
            add(event, target)
    finally:  # the compile counts, even if the program's signal handler interrupts us
        probe.publish(event, target.subject)


def _library_helpers(part: Compile) -> list[tuple[str, str, str]]:
    """Return the libraries' functions in a compile that has no event of its own."""
    function = part.function
    if _is_helper(function):
        return part.library_helpers
    package = str(function.__globals__.get("__name__", "")).partition(".")[0]
    return [*part.library_helpers, (package, function.__name__, signature_text(part.types))]


def _failure(error: BaseException | None, target: Compile) -> Failure:
    """Return the kind of failure if it concerns caching, or else "".

    Other failures, such as a typing error, already have a clear message from Numba.
    """
    if isinstance(error, ForceLiteralArg):
        if underway.stack:
            return ""
        return "literal"
    lookup = target.lookup
    if error and lookup and lookup.error and lookup.existed:
        if lookup.saved_as or lookup.lacks == "definition":
            return "import-name"
        return "entry"
    return ""


def _has_a_decorator(function: Any) -> bool:
    code = function.__code__
    lines = quotable_lines_of(code.co_filename)
    # The code of a decorated function begins at its first decorator.
    head = "\n".join(lines[code.co_firstlineno - 1 : code.co_firstlineno + 20])
    decorators = ""
    if head.startswith("@"):
        decorators = head.partition("def ")[0]
    return bool(re.search(r"(?:jit|vectorize|cfunc)\b", decorators))


def _is_a_member(function: Any) -> bool:
    scope = function.__code__.co_qualname.rpartition(".")[0]
    return bool(scope) and not scope.endswith(">")


def _is_helper(function: Any) -> bool:
    return internals.serves_a_jitclass(function) or internals.is_numbas(function)


def compiling_signature(
    probe: Probe, call: Call, types: tuple[Any, ...], framework: str
) -> Iterator[None]:
    """Observe a dispatcher's method that compiles only if it has no code for these types yet."""
    owner = call.args[0]
    if types not in owner.overloads:
        # Numba adds names such as `total.1` to this dict while it compiles.
        declared = {k: v for k, v in getattr(owner, "locals", {}).items() if k.isidentifier()}
        options = owner.targetoptions | {"locals": declared or None}
        yield from compiling(probe, call, Compile(owner, owner.py_func, types, options, framework))


def install(probe: Probe) -> None:
    def on_compile(call: Call) -> Iterator[None]:
        types = internals.argument_types(internals.COMPILE.argument(call))
        with internals.COMPILER_LOCK.value:  # or two threads could both report the same compile
            yield from compiling_signature(probe, call, types, "numba")

    def on_pass(heard: Any) -> None:
        if underway.stack:
            return
        name = heard.data["qualname"]
        start = underway.starts.setdefault(name, time.perf_counter())
        if heard.is_end and heard.data["name"].startswith(internals.LAST_PASSES):
            del underway.starts[name]
            event = new_event("numba", name.rpartition(".")[2], "compiled", start)
            event.signature = safe_type_name(heard.data["args"][1:-1]).rstrip(",")
            event.eager = str(heard.data["module"]).startswith("numba.") and "stencil" not in name
            probe.publish(event, None)

    class Listener(numba_events.Listener):
        on_start = on_end = staticmethod(probe.guarded(on_pass))

    internals.check("counts")
    listener = Listener()
    numba_events.register("numba:run_pass", listener)
    probe.undo.callback(numba_events.unregister, "numba:run_pass", listener)
    probe.observe(*internals.COMPILE.target, on_compile)
