"""What `--shortcuts` does to make the tests faster. docs/authoring.md says what each gives up."""

# Not NUMBA_OPT=0: with that, Numba never saves a function that calls another jitted one.
QUICK_COMPILES = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
