"""Count the first runs of a new program, to distinguish useful buckets from needless recompiles.

JAX dispatches a warm call in C++, and we must not change that. Through Python, the call could give
a different result, and `jax.no_tracing()` would reject it. But the C++ code rebuilds the results of
each call as a pytree. So we wrap the results in our own pytree node, which sees every run.

The node cannot be removed again, and it adds a few tenths of a microsecond to each call. So a
program gets one only if its number of runs can decide a finding.
"""

import functools
import operator
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, cast

import jax

from warmcache.backends.jax import internals
from warmcache.backends.jax.events import Finished, details
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import COUNTED_RUNS, Event
from warmcache.model.keys import Value, changed_values


class _Counter:
    """A pytree node. JAX rebuilds it by calling `step` with its single child."""

    def __init__(self, step: Any) -> None:
        self.step = step


class _Launching(threading.local):
    event: Event | None = None  # the compile that the current call caused


jax.tree_util.register_pytree_node(_Counter, lambda node: ((0,), node.step), operator.call)
_launching = _Launching()
# The key is the executable.
_events: weakref.WeakKeyDictionary[Any, Event] = weakref.WeakKeyDictionary()
_identities: set[int | None] = set()  # the functions that have compiled
# A function's name -> the values that were compiled in -> the `step` of each of those programs'
# counters -> the event that it counts for.
_steps: dict[str, dict[tuple[Value, ...], weakref.WeakKeyDictionary[Any, Event]]] = defaultdict(
    dict
)


def install(probe: Probe) -> None:
    compiled: set[tuple[str, str]] = set()

    def expect_run(finished: Finished) -> None:
        event = finished.event
        key = finished.event.key
        _launching.event = None
        if key and finished.frames.is_launch:
            # An eager operation is compared only with the same operation on the same line.
            line = ""
            if event.eager:
                line = event.where
            subject = key.definition, line
            has_others = subject in compiled or (not event.eager and key.identity in _identities)
            compiled.add(subject)
            _identities.add(key.identity)
            # Two static values, or one stale value, are enough for a finding. Shapes need more
            # compiles.
            can_be_stale = key.values or key.unread or key.left_out or key.drawn
            if has_others or key.statics or can_be_stale or any(c.nodes for c in key.containers):
                _launching.event = event
            # If an older program with other values runs after this compile, it is still in use.
            if not key.values:
                return
            for values, steps in list(_steps[event.function].items()):
                if not steps:
                    _steps[event.function].pop(values, None)
                elif any(changed_values(values, key.values)):
                    for step, older in list(steps.items()):
                        count_next_run(step, older)

    def has_enough_after_one_more(event: Event) -> bool:
        runs = min((event.runs or 0) + 1, COUNTED_RUNS)
        probe.update(event, {"runs": runs, "ran_at": time.perf_counter()})
        return runs == COUNTED_RUNS

    def count_next_run(step: Any, event: Event) -> None:
        def count(children: tuple[Any]) -> Any:
            if has_enough_after_one_more(event):  # from now on, the node runs no Python code
                cast(Any, reference()).__setstate__((operator.itemgetter(0), (), None, None))
            return children[0]

        reference = weakref.ref(step)
        step.__setstate__((count, (), None, None))

    def counter_for(event: Event) -> _Counter:
        step = functools.partial(operator.call)
        count_next_run(step, event)
        if event.key and event.key.values:
            by_values = _steps[event.function]
            by_values.setdefault(event.key.values, weakref.WeakKeyDictionary())[step] = event
        return _Counter(step)

    def after_a_run_in_python(call: Call) -> Iterator[None]:
        executable = internals.FAST_PATH.argument(call)
        if executable is None:  # the call only traced
            return
        if _launching.event:
            _events[executable], _launching.event = _launching.event, None
        yield
        event = _events.get(executable)
        if (
            event
            and event.runs != COUNTED_RUNS
            and not has_enough_after_one_more(event)
            and call.result
        ):
            call.result = internals.with_results_inside(call.result, counter_for(event))

    internals.check("runs")
    probe.observe(*internals.FAST_PATH.target, after_a_run_in_python)
    probe.contribute(details, expect_run)
