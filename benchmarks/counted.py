"""Run a script with a stopwatch around it, and with the framework's own counters. No warmcache.

usage: counted.py (jax | numba) SCRIPT RESULT.json
"""

import json
import runpy
import sys
import time
from collections import Counter
from pathlib import Path

counts = Counter(compiled=0, disk=0)


def count_jax():
    from jax import monitoring

    def on_event(name, **_):
        if name.endswith("/cache_hits"):
            counts.update(disk=1, compiled=-1)  # a hit is reported as a compile too

    def on_duration(name, _seconds, **_):
        counts["compiled"] += name.endswith("/backend_compile_duration")

    monitoring.register_event_listener(on_event)
    monitoring.register_event_duration_secs_listener(on_duration)


def count_numba():
    """Count the compiles and loads that are not part of another compile."""
    from numba.core import caching, event

    class Passes(event.Listener):
        depth = 0

        def on_start(self, heard):
            is_first = heard.data["name"].startswith("translate_bytecode")
            counts["compiled"] += is_first and not self.depth
            self.depth += 1

        def on_end(self, heard):
            self.depth -= 1

    def on_log(message, *about):
        is_kernel = "data loaded" in message and not Path(about[0]).name.startswith("guf-")
        counts["disk"] += is_kernel and not passes.depth

    event.register("numba:run_pass", passes := Passes())
    caching._cache_log = on_log


framework, script, result = sys.argv[1:]
start = time.perf_counter()
{"jax": count_jax, "numba": count_numba}[framework]()
runpy.run_path(script, run_name="__main__")
Path(result).write_text(json.dumps({"seconds": time.perf_counter() - start, "counts": counts}))
