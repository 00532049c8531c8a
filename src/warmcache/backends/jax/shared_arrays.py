"""Find the captured arrays that a program shares with NumPy, so that it sees in-place changes.

From JAX 0.12, a large captured array is a hidden argument. Its alignment in memory decides whether
JAX copies it.
"""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from jax._src import core
from jax._src.interpreters import pxla

from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.values.captured import Fingerprint
from warmcache.values.fingerprints import Budget, fingerprint

_HAS_HIDDEN_ARGUMENTS = hasattr(pxla.MeshExecutable, "shard_const_args")
# The key is the address of the data.
_on_device: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def install(probe: Probe) -> None:
    if _HAS_HIDDEN_ARGUMENTS:
        probe.observe(pxla.MeshExecutable, "shard_const_args", _on_placing)


def _on_placing(call: Call) -> Iterator[None]:
    yield
    for source, placed in zip(call.argument(1, "const_args"), call.result or (), strict=False):
        if _address(source) and len(placed.devices()) == 1:
            _on_device[placed.unsafe_buffer_pointer()] = placed


def _address(value: Any) -> int | None:
    return int(value.ctypes.data) if isinstance(value, np.ndarray) else None


def as_it_is_captured(jaxpr: Any) -> Fingerprint:
    """Return a fingerprint function for this program that skips the arrays that it shares."""
    hidden = core.jaxpr_const_args(jaxpr.jaxpr) if _HAS_HIDDEN_ARGUMENTS else ()
    addresses = {_address(constant) for constant, *_ in hidden} - {None}

    def identify(value: Any, budget: Budget) -> str | None:
        is_shared = (address := _address(value)) in addresses and address in _on_device
        return None if is_shared else fingerprint(value, budget)

    return identify
