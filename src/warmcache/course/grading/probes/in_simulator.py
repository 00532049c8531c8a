"""The grader's hooks in the CUDA simulator. They record each launch, and its reads and writes."""

import math
import numbers
import sys
import threading
from contextlib import ExitStack
from typing import Any

import numpy as np

from warmcache.backends.patching import patch
from warmcache.course.grading.probes.audit import Audit, SimulatedLaunch
from warmcache.values.places import is_library, users_place


def log_simulated_launches(undo: ExitStack, log: Audit) -> None:
    simulator = sys.modules.get("numba.cuda.simulator.kernel")
    if simulator is None:
        return
    kernel_class, array_class = simulator.FakeCUDAKernel, simulator.FakeWithinKernelCUDAArray
    call, read, write = kernel_class.__call__, array_class.__getitem__, array_class.__setitem__

    def place_in_grid() -> int:
        thread: Any = threading.current_thread()
        return int(thread.blockIdx.x * log.simulated[-1].threads + thread.thread_id)

    def logged_call(kernel: Any, *args: Any) -> Any:
        is_launch = not isinstance(threading.current_thread(), simulator.BlockThread)
        if not (is_launch and kernel.grid_dim):
            return call(kernel, *args)
        blocks, threads = math.prod(kernel.grid_dim), math.prod(kernel.block_dim)
        launch = SimulatedLaunch(kernel.fn.__name__, users_place(), blocks, threads)
        log.simulated.append(launch)
        on_host = (getattr(arg, "_ary", arg) for arg in args)
        arrays = [(each, each.copy()) for each in on_host if isinstance(each, np.ndarray)]
        result = call(kernel, *args)
        for after, before in arrays:
            launch.totals += after.sum().item(), after[after != before].sum().item()
        return result

    def logged_read(array: Any, index: Any) -> Any:
        value = read(array, index)
        if isinstance(value, numbers.Real):
            log.simulated[-1].reads.append((place_in_grid(), float(value)))
        return value

    def logged_write(array: Any, index: Any, value: Any) -> None:
        write(array, index, value)
        is_atomic = is_library(sys._getframe(1).f_code.co_filename)
        if isinstance(index, numbers.Integral) and not is_atomic:
            address = array._item._ary[index:].ctypes.data
            log.simulated[-1].writes.append((place_in_grid(), address))

    patch(undo, kernel_class, "__call__", logged_call)
    patch(undo, array_class, "__getitem__", logged_read)
    patch(undo, array_class, "__setitem__", logged_write)
