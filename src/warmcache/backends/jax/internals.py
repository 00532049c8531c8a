"""Every undocumented name that the tool and the grader use in JAX.

If a new version of JAX breaks the tool, start here. The table below says which ability needs each
name, and `check` tests those names when the ability's hooks are installed. The functions after it
also read undocumented attributes. If one of those is missing, the hook's guard reports the error.
"""

import ctypes
import functools
import inspect
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

import jax

from warmcache.backends.private_names import PrivateName, check_all
from warmcache.model.events import Ability
from warmcache.values.frames import stack
from warmcache.values.places import is_ours
from warmcache.values.staleness import Subject


def _name(path: str, *details: Any, **more: Any) -> PrivateName:
    return PrivateName(f"jax._src.{path}", *details, **more)


# fmt: off
# "counts" uses only `jax.monitoring`. Either of these two names lets us check that it works.
COMPILE_EVENT    = _name("dispatch:BACKEND_COMPILE_EVENT")
COMPILE          = _name("compiler:compile_or_get_cached", "disk",
                         variables="cache_key backend executable_devices")
# The arguments of a call, and the values in its program.
LAUNCH           = _name("pjit:_pjit_call_impl_python", "arguments", variables="jaxpr args name")
JIT              = _name("pjit:_cpp_pjit", "arguments",
                         variables="cache_miss fun jit_info args kwargs")
PRIMITIVE        = _name("dispatch:apply_primitive", "arguments")
TRACE_BY_HAND    = _name("pjit:jit_trace", "arguments", variables="jit_func args kwargs")
TRACED           = _name("stages:Traced.__init__", "arguments")
LOWERED          = _name("stages:Lowered.__init__", "arguments", (1, "lowering"))
COMPILE_LOWERED  = _name("interpreters.pxla:MeshComputation.compile", "arguments",
                         variables="self compiler_options")
# The number of calls.
FAST_PATH        = _name("pjit:_get_fastpath_data", "runs", (0, "executable"))
RESULT_REGISTRY  = _name("tree_util:dispatch_registry", "runs")
# The disk cache.
KEY_PART         = _name("cache_key:_log_cache_key_hash", "disk")
WRITE            = _name("compiler:_cache_write", "disk", (1, "compile_time_secs"))
PUT              = _name("lru_cache:LRUCache.put", "disk", (2, "value"))
OPEN_CACHE       = _name("compilation_cache:_cache", "disk")
JOB              = _name("distributed:global_state", "disk")
HAS_BACKENDS     = _name("xla_bridge:backends_are_initialized", "disk")
# The checks of `verify`. We use `PROFILE_VERSION` only because it is part of every cache key.
JITTED_TYPE      = _name("lib:_jax.PjitFunction", "verify")
PROFILE_VERSION  = _name("config:jax_xla_profile_version", "verify")
MIN_COMPILE_TIME = _name("config:persistent_cache_min_compile_time_secs", "verify")
HIDE_FROM_SOURCE = _name("source_info_util:register_exclusion", "verify")
IS_NOT_TRACING   = _name("core:trace_state_clean", "verify")
FIND_TRACE       = _name("pjit:_infer_params", "verify", (0, "fun"))
NEW_TRACE        = _name("interpreters.partial_eval:DynamicJaxprTrace.__init__", "verify")
CURRENT_TRACE    = _name("core:trace_ctx", "verify")
JIT_IS_DISABLED  = _name("config:disable_jit", "verify")
CONVERSION_CACHE = _name("custom_derivatives:_closure_convert_for_avals", "verify")
BODY_CACHE       = _name("interpreters.partial_eval:trace_to_jaxpr", "verify-bodies",
                         (2, "debug_info"))
CHECKPOINT_CACHE = _name("ad_checkpoint:_trace_to_jaxpr", "verify-bodies", (3, "debug"))
# Only some versions have these. Without one, the report lacks the detail in the comment.
FILE_LOCK        = _name("lru_cache:filelock")                 # a size limit that cannot work
SETTING_NAMES    = _name("config:trace_context_names")         # the less common settings
SETTING_VALUES   = _name("config:trace_context")
TRACE_CACHE      = _name("interpreters.partial_eval:trace_to_jaxpr")  # traces from before the watch
COMPARE_TRACES   = _name("interpreters.partial_eval:diff_tracing_cache_keys")
HIDDEN_ARGUMENTS = _name("core:jaxpr_const_args")              # arrays that are shared with NumPy
HIDES_CONSTANTS  = _name("core:is_hoistable")
PLACE_HIDDEN     = _name("interpreters.pxla:MeshExecutable.shard_const_args", None,
                         (1, "const_args"))
NEW_ERROR_CODE   = _name("checkify:next_code")                 # constants that are not stale
LOAD_EXECUTABLE  = PrivateName("jax.experimental.serialize_executable:_JaxPjrtUnpickler.load")
# Only the course's grader uses these.
MAKE_JIT         = _name("pjit:make_jit")
OPEN_FILE_CACHE  = _name("compilation_cache:get_file_cache")
# fmt: on

_FOLDER = os.path.dirname(jax.__file__) + os.sep
_CACHE_MISS = "cache_miss"  # the function inside `JIT` that runs when the C++ cache has no entry
_FILTER = "reraise_with_filtered_traceback"  # JAX wraps its public functions in this
# The frames of `jax.jit` itself, when it wraps a function.
JIT_FRAMES = ("jit", "pjit", "<lambda>", _FILTER)
# The frames of transformations. One call under vmap or grad can need several programs.
_TRANSFORMING = (
    "_pjit_batcher",
    "_pjit_jvp",
    "_pjit_linearize",
    "_pjit_partial_eval",
    "_pjit_transpose",
)
# The name of the function that each transformation returns.
TRANSFORMATIONS = {
    "vmap_f": "jax.vmap",
    "grad_f": "jax.grad",
    "grad_f_aux": "jax.grad",
    "value_and_grad_f": "jax.value_and_grad",
    "jacfun": "jax.jacobian",
}
# The attributes of `JitCall.options` that are part of the cache key.
_KEY_OPTIONS = (
    "static_argnums static_argnames donate_argnums in_shardings_leaves out_shardings_leaves "
    "keep_unused compiler_options_kvs"
)
# The common settings, for a version without `SETTING_NAMES`.
_COMMON_SETTINGS = {
    "mesh_context_manager": "mesh_context_manager",
    "abstract_mesh_context_manager": "abstract_mesh_context_manager",
    "jax_default_matmul_precision": "default_matmul_precision",
    "jax_default_device": "default_device",
    "jax_enable_x64": "enable_x64",
    "jax_numpy_dtype_promotion": "numpy_dtype_promotion",
    "jax_numpy_rank_promotion": "numpy_rank_promotion",
    "jax_threefry_partitionable": "threefry_partitionable",
}
_TRANSIENT_SETTINGS = ("axis_env_state", "check_vma")  # JAX sets these during a transformation


def check(ability: Ability) -> None:
    check_all(globals(), ability)


def is_jax(filename: str | None) -> bool:
    return (filename or "").startswith(_FOLDER)


@dataclass(frozen=True)
class JitCall:
    """One call of a jitted function."""

    jitted: Any  # the function that was passed to `jax.jit`
    options: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def key_options(self) -> list[object]:
        return [getattr(self.options, name) for name in _KEY_OPTIONS.split()]

    @property
    def statics(self) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """Return the positions and the names of the static arguments."""
        return self.options.static_argnums, self.options.static_argnames

    @property
    def signature(self) -> inspect.Signature | None:
        found: inspect.Signature | None = self.options.fun_signature
        return found


class Frames:
    """JAX's frames on the stack, up to the code that called JAX."""

    def __init__(self) -> None:
        self._frames: dict[str, FrameType] = {}  # by function name, innermost first
        for frame in stack():
            code = frame.f_code
            if code.co_filename.startswith(_FOLDER):
                self._frames.setdefault(code.co_name, frame)
            elif self._frames and not is_ours(code.co_filename):
                break

    def _read(self, function: str, *variables: str) -> Any:
        """Return the values of the variables, or None if the function is not running."""
        if function not in self._frames:
            return None
        known = self._frames[function].f_locals
        return [known[name] for name in variables]

    def _read_optional(self, function: str, variable: str) -> Any:
        if function not in self._frames:
            return None
        return self._frames[function].f_locals.get(variable)

    @property
    def is_failing(self) -> bool:
        """Return whether JAX is reporting the duration of a compile that raised an error."""
        return bool(self._read_optional("__exit__", "exc_type"))

    @property
    def is_launch(self) -> bool:
        return LAUNCH.name in self._frames

    @property
    def is_primitive(self) -> bool:
        return PRIMITIVE.name in self._frames

    @property
    def is_called_directly(self) -> bool:
        """Return whether no other function of JAX made the jitted call."""
        names = list(self._frames)
        return {*names[names.index(_CACHE_MISS) + 1 :]} <= {_FILTER}

    @property
    def transformations(self) -> str:
        return " ".join(name for name in self._frames if name.startswith(_TRANSFORMING))

    def launch(self) -> Any:
        """Return the jaxpr, the arrays and the name of the program that is about to run."""
        return self._read(LAUNCH.name, "jaxpr", "args", "name")

    def jit_call(self) -> JitCall | None:
        if self._read_optional(_CACHE_MISS, "jit_info") is None:  # `pmap` has such a frame too
            return None
        return JitCall(*self._read(_CACHE_MISS, "fun", "jit_info", "args", "kwargs"))

    def call_traced_by_hand(self) -> JitCall | None:
        """Return the call of `.trace` or `.lower`. `eval_shape` also traces, but does not count."""
        found = self._read(TRACE_BY_HAND.name, "jit_func", "args", "kwargs")
        if not found or self._frames.keys() - {TRACE_BY_HAND.name, "jit_lower", _FILTER}:
            return None
        return call_of(*found)

    def being_lowered(self) -> Any:
        return self._read_optional("lower", "self")

    def being_compiled(self) -> Any:
        """Return the lowered program and the compiler options in `.compile()`, or two Nones."""
        names = ("self", "compiler_options")
        return [self._read_optional(COMPILE_LOWERED.name, name) for name in names]

    def input_types(self) -> Any:
        return self._read_optional("from_hlo", "global_in_avals")

    def has_host_callbacks(self) -> bool:
        return bool(self._read_optional("_cached_compilation", "host_callbacks"))

    def variables(self) -> Iterator[object]:
        return (value for frame in self._frames.values() for value in frame.f_locals.values())


def running_lookup() -> list[Any]:
    """Return the key, the backend and the devices of the disk cache lookup that is starting."""
    for frame in stack():
        code = frame.f_code
        if code.co_name == COMPILE.name and is_jax(code.co_filename):
            known = frame.f_locals
            return [known[name] for name in COMPILE.variables.split()]
    raise LookupError(f"it used the disk cache outside {COMPILE.name}")


def find_subject(value: Any) -> Subject | None:
    if type(value).__name__ != "PjitFunction" or not hasattr(value, "_fun"):
        return None
    if not value._cache_size():
        return None
    return Subject(value._fun, value._fun)


def function_in(jitted: Any) -> Any:
    """Return the function that was passed to `jax.jit`, or None if JAX made this object itself."""
    return getattr(jitted, "_fun", None)


def extra_constants(traced: Any) -> list[Any]:
    """Return the constants that are not in the jaxpr, because one of them is a tracer."""
    return list(getattr(traced, "_consts", ()))


def call_of(jitted: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> JitCall:
    return JitCall(jitted._fun, jitted._jit_info, args, kwargs)


def find_uncheckable(value: Any) -> str:
    kind = type(value)
    if not str(kind.__module__).startswith("jax."):
        return ""
    if kind.__name__ == "Compiled":
        return name_of_compiled(value).removeprefix("jit(").removesuffix(")")
    if kind.__name__ != "Exported":
        return ""
    return str(value.fun_name)


def _active_traces() -> Iterator[str]:
    """Yield the class name of each transformation that is active, the innermost first."""
    trace = CURRENT_TRACE.value.trace
    while trace is not None:
        yield type(trace).__name__
        trace = getattr(trace, "parent_trace", None)


def is_inside_a_trace() -> bool:
    """Return whether operations are being added to a jaxpr, instead of being run."""
    return "DynamicJaxprTrace" in _active_traces()


def is_differentiating() -> bool:
    return not {"JVPTrace", "LinearizeTrace"}.isdisjoint(_active_traces())


def source_files_in(params: Mapping[str, Any]) -> Iterator[str]:
    """Yield the files of the functions and derivative rules in an operation's parameters."""
    for value in params.values():
        about = getattr(getattr(value, "jaxpr", value), "debug_info", None)
        if about and about.func_filename:
            yield about.func_filename


def callback_in(setting: Any) -> Any:
    """Return the function in an operation's parameter `callback`."""
    return getattr(setting, "callback_func", setting)


def key_data(value: Any) -> Any:
    """Return the array inside a random key, or None. `jax.random.key_data` would be traced."""
    if type(value).__name__ != "PRNGKeyArray":
        return None
    return value._base_array


def set_fast_calls(kind: type, is_on: bool) -> None:
    """Choose whether Python calls a C type's instances directly, which bypasses `__call__`.

    Python 3.12 turns that off when `__call__` is replaced, but never turns it on again. Python 3.11
    does neither. No public function changes this flag (`Py_TPFLAGS_HAVE_VECTORCALL`).
    """
    flag = 1 << 11
    offset = 21 * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_ulong.from_address(id(kind) + offset)
    if flags.value == kind.__flags__:  # this confirms that we have found the field `tp_flags`
        if is_on:
            flags.value = flags.value | flag
        else:
            flags.value = flags.value & ~flag
    if not is_on and kind.__flags__ & flag:
        raise LookupError("the calls of a jitted function cannot be intercepted")


def unwrap(value: Any) -> Any:
    """Return the function inside one of JAX's wrapper objects, or None."""
    if type(value).__name__ != "WrappedFun":
        return None
    return value.f


# `jax.extend.core` has public names for the next two functions. But importing it would add about 25
# modules to the watched program, and would hide a missing `import jax.extend` in that program.
def is_literal(atom: Any) -> bool:
    return hasattr(type(atom), "val")


def jaxprs_in_params(params: Mapping[str, Any]) -> Iterator[Any]:
    for value in params.values():
        if not isinstance(value, tuple):
            value = (value,)
        for each in value:
            if hasattr(type(each), "eqns"):
                yield getattr(each, "jaxpr", each)


def inner_jaxprs(jaxpr: Any) -> Iterator[Any]:
    return (inner for step in jaxpr.eqns for inner in jaxprs_in_params(step.params))


def active_settings() -> dict[str, Any]:
    """Return the settings that are part of the memory cache's key."""
    if SETTING_NAMES.exists:
        found = zip(SETTING_NAMES.value(), SETTING_VALUES.value(), strict=True)
        return {name: value for name, value in found if name not in _TRANSIENT_SETTINGS}
    config, _ = SETTING_VALUES.target
    return {name: getattr(config, each).value for name, each in _COMMON_SETTINGS.items()}


def cached_traces() -> list[tuple[Any, Any]]:
    """Return each (function, key) in JAX's trace cache, or nothing if JAX cannot compare keys."""
    if COMPARE_TRACES.exists:
        keys = TRACE_CACHE.value.cache_keys()
    else:
        keys = ()
    found = ((reference(), key) for reference, *key in keys)
    return [(function, key) for function, key in found if function is not None]


def with_results_inside(fast_path: Any, node: Any) -> Any:
    """Return a result of `FAST_PATH` that rebuilds each call's results inside the pytree `node`."""
    outer = RESULT_REGISTRY.value.flatten(node)[1]
    return fast_path._replace(out_pytree_def=outer.compose(fast_path.out_pytree_def))


@functools.cache
def callbacks_prevent_saving() -> bool:
    return "host_callbacks" in inspect.signature(WRITE.value).parameters


def cache_folders() -> tuple[Any, Any]:
    """Return the open disk cache's folder as JAX reports it and as JAX uses it, or two Nones."""
    cache = OPEN_CACHE.value
    if cache is None:
        return (None, None)
    return (cache._path, getattr(cache, "path", None))


def report_cache_folder_as(cache: Any, folder: str) -> None:
    cache._path = folder


def input_shardings(program: Any) -> list[Any]:
    """Return how the program that `LAUNCH` has run distributes each of its inputs."""
    return list(program._in_shardings)


def name_of_compiled(compiled: Any) -> str:
    return str(compiled._executable.unsafe_call.name)


class UnfinishedProfiler:
    """If `LAUNCH` returns this as its profiler, JAX sends the next call through Python too."""

    def is_enabled(self) -> bool:
        return True

    def is_fdo_consumed(self) -> bool:
        return False
