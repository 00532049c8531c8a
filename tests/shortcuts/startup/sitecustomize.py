"""Runs first in every interpreter. Imports and compiles make many objects, and little garbage."""

import gc

gc.set_threshold(100_000)
