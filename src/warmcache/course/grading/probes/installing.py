"""Install the grader's hooks in each framework when the answer imports it."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from warmcache.course.grading.probes.audit import Audit
from warmcache.course.grading.probes.forks import ForkLog
from warmcache.session.import_hook import when_imported


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # the answer deleted it
        return None


def _compiler_variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k.startswith(("JAX_", "XLA_", "NUMBA_"))}


@contextmanager
def audit(scratch: Path) -> Iterator[Audit]:
    """Log the block, and keep its disk caches inside `scratch`. This makes warm calls slower."""
    log = Audit(ForkLog(scratch / "forks"))
    log.follow_setting(_working_directory)
    log.follow_setting(_compiler_variables)
    with ExitStack() as undo:

        def hook_jax() -> None:
            from warmcache.course.grading.probes import in_jax

            log.follow_setting(in_jax.configuration)
            in_jax.log_launches(undo, log)
            in_jax.log_wrappings(undo, log)
            in_jax.confine_disk_cache(undo, scratch)

        def hook_numba() -> None:
            from warmcache.course.grading.probes import in_numba

            in_numba.log_launches(undo, log)
            in_numba.count_array_operations(undo, log)
            in_numba.confine_disk_cache(undo, log, scratch)

        def hook_cuda() -> None:
            from warmcache.course.grading.probes import in_simulator

            in_simulator.log_simulated_launches(undo, log)

        def hook_iree() -> None:
            from warmcache.course.grading.probes import in_iree

            in_iree.log_launches(undo, log)

        def attempt(hook: Callable[[], None]) -> None:
            try:
                hook()
            # Otherwise it would look like an error in the answer's import.
            except Exception as error:
                log.problems.append(f"{type(error).__name__}: {error}")

        hooks = {
            "iree.runtime": hook_iree,
            "jax": hook_jax,
            "numba": hook_numba,
            "numba.cuda": hook_cuda,
        }
        for module, hook in hooks.items():
            undo.callback(when_imported(module, functools.partial(attempt, hook)))
        yield log
