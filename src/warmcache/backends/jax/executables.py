"""Create an event when JAX loads a serialized executable. JAX itself reports no event for that."""

import sys
import time
from collections.abc import Iterator

from warmcache.backends.jax.arguments import types_text
from warmcache.backends.jax.events import plain_name
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, new_event


def install(probe: Probe) -> None:
    def on_load(call: Call) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if call.error:
            return
        event = new_event("jax", "?", "disk", start)
        with probe.guard:
            executable = next(part for part in call.result if hasattr(part, "input_avals"))
            event.function = plain_name(executable.name)
            event.signature = types_text(executable.input_avals)
        probe.publish(event, None)

    unpickler = sys.modules["jax.experimental.serialize_executable"]._JaxPjrtUnpickler
    probe.observe(unpickler, "load", on_load)
