"""The data classes that describe what was observed. They are plain data, so they can be stored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Origin = Literal["compiled", "disk", "memory", "not compiled"]

# The kinds of information that we read from a framework. Each has its own probes.
Ability = Literal["counts", "arguments", "runs", "disk"]
# The reasons why an entry is not written, or is not found again.
Obstacle = Literal[
    "callback",
    "address",
    "address-unoptimized",
    "python-objects",
    "jitted-argument",
    "jitclass-argument",
    "jitted-closure",
    "script-type",
    "no-file",
    "no-place",
]
# The reasons why a compile or a load produced no program.
Failure = Literal["", "entry", "import-name", "literal", "locator"]
Phase = Literal["imports", "tracing", "lowering", "compiling", "loading"]
PREPARING: tuple[Phase, ...] = ("tracing", "lowering", "compiling", "loading")

COUNTED_RUNS = 3  # we stop counting a program's runs at this number
LARGE_CONSTANT = 10**6  # bytes
MESH = "the active mesh"  # the name of this setting in `Key.context`


@dataclass(frozen=True)
class Span:
    """A period of time in one phase. A span can be inside another span."""

    phase: Phase
    started: float  # by time.perf_counter
    seconds: float
    name: str = ""  # the name of the module or the function

    @property
    def ended(self) -> float:
        return self.started + self.seconds


@dataclass(frozen=True)
class Array:
    """One array among the arguments, with the properties that are in the memory cache's key."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    weak: bool = False
    placement: str = "uncommitted"
    is_sharded: bool = False  # it is on several devices

    @property
    def type(self) -> str:
        return f"{'~' * self.weak}{self.dtype}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Typed:
    """One argument of a Numba function, as its signature describes it."""

    name: str
    text: str
    element: str  # the type without its extent and layout
    extent: int | None = None  # an array's number of dimensions, or a tuple's length
    layout: str = ""
    container: str = ""  # such as "tuple"; empty for an array or a number
    constant: str = ""  # a literal's value, or a jitted function's identity


@dataclass(frozen=True)
class Value:
    """A Python value that was compiled in. `text` is safe to show, see `values.redaction`."""

    name: str
    text: str
    fingerprint: str = ""  # empty if it was too large to compare
    # The repr is part of the stored digest `Lookup.request`, so these fields are left out of it.
    size: int | None = field(default=None, repr=False)  # its length, or its number of elements
    fields: tuple["Value", ...] = field(default=(), repr=False)  # each is named by its path
    by_identity: bool = field(default=False, repr=False)  # it is equal only to itself
    is_number: bool = field(default=False, repr=False)
    nodes: tuple[str, ...] = field(default=(), repr=False)  # the custom node types in a pytree


Changes = tuple[tuple[Value, Value], ...]  # each pair is (old value, new value)


def changed_values(then: Iterable[Value], now: Iterable[Value]) -> Iterator[tuple[Value, Value]]:
    """Yield (old, new) for each name that is in both lists, and whose value is known to differ."""
    current = {value.name: value for value in now}
    for old in then:
        new = current.get(old.name, old)
        if old.fingerprint and new.fingerprint:
            if old.fingerprint != new.fingerprint:
                yield old, new
        elif None not in (old.size, new.size) and old.size != new.size:
            yield old, new


@dataclass(frozen=True)
class Key:
    """The cache key of a call that had a miss in the memory cache."""

    definition: str  # the same for the same source, in any process
    identity: int | None  # the same for the same function object, in this process
    arrays: tuple[Array, ...] = ()
    statics: tuple[Value, ...] = ()
    containers: tuple[Value, ...] = ()
    captured: tuple[Value, ...] = ()
    types: tuple[Typed, ...] = ()
    callees: tuple[Value, ...] = ()  # the user's functions that were compiled in with it
    options: tuple[Value, ...] = ()
    static_state: tuple[Value, ...] = ()  # the values that it reads from static arguments
    bindings: tuple[str, ...] = ()  # other things that distinguish two objects with one definition
    context: Changes = ()  # JAX's active settings, as (first value that we saw, current value)
    program: int = 0  # a digest of JAX's trace
    holds_arrays: bool = False  # the trace has constant arrays, whose values are not in the digest
    calls_back: bool = False  # the program calls back into Python
    wrapper: str = ""  # the library that chose which arguments are static, if any
    is_export: bool = False
    is_local: bool = False  # the function is defined inside another function
    made_by: tuple[str, ...] = ()  # what wrapped the function before `jit`, such as `jax.grad`

    @property
    def values(self) -> tuple[Value, ...]:
        """Return all values that can become stale."""
        return self.captured + self.static_state + self.callees


@dataclass(frozen=True)
class DiskSettings:
    """The settings of a disk cache."""

    enabled: bool = True
    configured: str | None = None
    environment_variable: str | None = None
    in_use: str | None = None
    min_seconds: float = 0.0
    min_bytes: int = 0
    max_bytes: int = -1  # the size limit for the whole directory
    can_lock: bool = True  # a size limit needs file locks
    rank: int = 0  # this process's rank in a distributed job
    is_keyed_by_rank: bool = False  # if so, this process cannot use the entries of process 0


@dataclass(frozen=True)
class Bulk:
    """The size of a large traced program."""

    steps: int
    constant_bytes: int = 0
    repeats: int = 0  # how many times a typical step is repeated, if most steps are copies
    repeated_at: str = ""


@dataclass(frozen=True)
class NearMiss:
    """An entry for the same source that Numba did not use, and how it differs."""

    what: Literal["folder", "place", "python", "time"]
    old: str = ""
    new: str = ""


@dataclass(frozen=True)
class Mismatch:
    """How a loaded entry differs from what its index says."""

    what: Literal["signature", "line", "age"]
    old: str = ""
    new: str = ""


@dataclass
class Lookup:
    """One lookup in the disk cache."""

    key: str
    existed: bool
    environment: dict[str, str]
    steps: tuple[str, ...] = ()  # each operation in JAX's trace, with its constants
    hit: bool = False
    written: bool = False
    is_forced: bool = False  # JAX forced a miss, to compare the entry with a new compile
    file: str = ""
    error: str = ""  # an error from reading or writing that file
    capped_by: Literal["", "size", "older-entries"] = ""  # why a size limit prevented saving
    # The state when the report is created: the entry exists ("there"), only other entries exist
    # ("gone"), or the directory has no entries ("empty").
    afterwards: Literal["", "there", "gone", "empty"] = ""
    digest: str = ""  # a hash of the file's contents
    compile_seconds: float | None = None  # the time that JAX compared with its threshold
    request: str = ""  # the same in two processes that need one function for the same types
    key_parts: dict[str, str] = field(default_factory=dict)  # in the order in which they are hashed
    # The environment that a similar entry was saved for.
    saved_for: dict[str, str] = field(default_factory=dict)
    frozen: Changes = ()  # globals, as (value in the entry, current value)
    near_miss: NearMiss | None = None
    mismatch: Mismatch | None = None
    saved_as: str = ""  # the module's name in the entry, if loading the entry had to import it
    newer_files: tuple[str, ...] = ()  # files with helpers that are newer than the entry
    is_in_place: bool = False  # the file times come from the original writes, not from a copy
    sources: str = ""  # `session.inputs` describes this field and the next
    inputs: str = ""


@dataclass
class Event:
    """One program that was compiled, or loaded from disk."""

    framework: str
    function: str
    signature: str
    origin: Origin
    seconds: float
    where: str
    source: str = ""  # the text of the line at `where`
    eager: bool = False  # one of the framework's own small programs
    process: int = 0
    package: str = ""  # the installed package that the function belongs to, if it does
    defined: str = ""  # the function's `file:line`
    runs: int | None = None  # None if the runs are not counted
    interpreter: str = field(default="", repr=False)  # unlike a process id, it is never reused
    number: int = field(default=0, repr=False)  # increases within one interpreter
    started: float = field(default=0.0, repr=False)  # by time.perf_counter
    spans: tuple[Span, ...] = field(default=(), repr=False)
    module: str = field(default="", repr=False)  # the function's module
    has_a_global_name: bool = field(default=False, repr=False)  # it can be imported by its name
    caller: str = field(default="", repr=False)  # the user's function that contains `where`
    entry: str = field(default="", repr=False)  # what that line called, as `module:function`
    key: Key | None = field(default=None, repr=False)
    bulk: Bulk | None = field(default=None, repr=False)
    settings: DiskSettings = field(default=DiskSettings(), repr=False)
    lookup: Lookup | None = field(default=None, repr=False)
    obstacle: Obstacle | None = field(default=None, repr=False)  # set even without a disk cache
    obstacle_name: str = field(default="", repr=False)  # the argument or variable that causes it
    failed: Failure = field(default="", repr=False)
    # True for an eager program that contains the caller's code, such as that of `lax.scan`.
    has_callers_code: bool = field(default=False, repr=False)
    # False if a declared signature or another jitted function caused the Numba compile.
    for_a_call: bool = field(default=True, repr=False)
    is_inner: bool = field(default=False, repr=False)  # Numba compiled it for a jitted caller
    is_ufunc: bool = field(default=False, repr=False)
    is_unpickled: bool = field(default=False, repr=False)  # its function is a copy from a pickle
    uses_threads: bool = field(default=False, repr=False)  # Numba's thread pool was running
    signature_source: str = field(default="", repr=False)  # an argument for `dispatcher.compile`
    # Each (module, name) that a library's code reads, and that Numba has compiled in.
    library_settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # For a library's own programs: the same number for all compiles within one call into the
    # library.
    visit: int | None = field(default=None, repr=False)
    # What the function had before the watch began: Numba's keys, or JAX's description of the
    # difference.
    earlier_keys: tuple[Key, ...] = field(default=(), repr=False)
    since_earlier: str = field(default="", repr=False)
    # These are set when the watch ends, or when the function is deleted.
    outdated: Changes = field(default=(), repr=False)
    outdated_callees: Changes = field(default=(), repr=False)
    mutated: Changes = field(default=(), repr=False)  # changes inside static arguments
    # Values that became too large to compare.
    outgrown: tuple[str, ...] = field(default=(), repr=False)

    @property
    def is_numba(self) -> bool:
        """Return whether this is Numba, for the CPU or for CUDA. Both have the same kind of key."""
        return self.framework in ("numba", "numba-cuda")

    @property
    def library(self) -> str:
        """Return the library that owns the function, or that ran the eager program, or ""."""
        package = self.entry.partition(":")[0].partition(".")[0] if self.eager else self.package
        return "" if package in ("jax", "jaxlib", "numba") else package
