"""What was observed, as plain data that can leave the process."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Origin = Literal["compiled", "disk", "memory", "not compiled"]

# What can be read of a framework. Each is probed by itself.
Ability = Literal["counts", "arguments", "runs", "disk"]
# What keeps an entry from being written, or from being found again.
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
# Why a compile, or a load, gave no program.
Failure = Literal["", "entry", "import-name", "literal", "locator"]
Phase = Literal["imports", "tracing", "lowering", "compiling", "loading"]
PREPARING: tuple[Phase, ...] = ("tracing", "lowering", "compiling", "loading")

COUNTED_RUNS = 3  # a program's runs are counted up to this many
LARGE_CONSTANT = 10**6  # bytes
MESH = "the active mesh"  # its name among the settings of `Key.context`


@dataclass(frozen=True)
class Span:
    """A stretch of waiting. One can lie inside another."""

    phase: Phase
    started: float  # by time.perf_counter
    seconds: float
    name: str = ""  # of the module or the function

    @property
    def ended(self) -> float:
        return self.started + self.seconds


@dataclass(frozen=True)
class Array:
    """One array among the arguments, as the memory cache sees it."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    weak: bool = False
    placement: str = "uncommitted"
    is_sharded: bool = False  # it lies on several devices

    @property
    def type(self) -> str:
        return f"{'~' * self.weak}{self.dtype}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Typed:
    """One argument of a Numba function, as its signature describes it."""

    name: str
    text: str
    element: str  # the type without its extent and layout
    extent: int | None = None  # an array's dimensions, or a tuple's length
    layout: str = ""
    container: str = ""  # such as "tuple"; empty for an array or a number
    constant: str = ""  # a literal's value, or a jitted function's identity


@dataclass(frozen=True)
class Value:
    """A Python value that was compiled in. `text` is safe to show: see values.texts."""

    name: str
    text: str
    fingerprint: str = ""  # empty if it was too large to compare
    # The repr is part of a stored digest, `Lookup.request`, so these stay out of it.
    size: int | None = field(default=None, repr=False)  # its length, or an array's elements
    fields: tuple["Value", ...] = field(default=(), repr=False)  # each named by its path
    by_identity: bool = field(default=False, repr=False)  # it equals nothing but itself
    is_number: bool = field(default=False, repr=False)
    nodes: tuple[str, ...] = field(default=(), repr=False)  # of a pytree: the custom types


Changes = tuple[tuple[Value, Value], ...]  # each (as it was, as it is now)


def changed_values(then: Iterable[Value], now: Iterable[Value]) -> Iterator[tuple[Value, Value]]:
    """(old, new) for each name that is in both, and is known to differ."""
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
    """What a call looked up in memory, and missed."""

    definition: str  # the same for the same source, in any process
    identity: int | None  # the same for the same function object, in this process
    arrays: tuple[Array, ...] = ()
    statics: tuple[Value, ...] = ()
    containers: tuple[Value, ...] = ()
    captured: tuple[Value, ...] = ()
    types: tuple[Typed, ...] = ()
    callees: tuple[Value, ...] = ()  # the user's functions that were compiled in with it
    options: tuple[Value, ...] = ()
    static_state: tuple[Value, ...] = ()  # what it reads inside its static arguments
    bindings: tuple[str, ...] = ()  # what else tells two objects of one definition apart
    context: Changes = ()  # JAX's active settings: (as when it was first watched, as now)
    program: int = 0  # a digest of JAX's trace
    holds_arrays: bool = False  # whose values are not in that digest
    calls_back: bool = False  # into Python
    wrapper: str = ""  # the package that chose which arguments are static, if one did
    is_export: bool = False
    is_local: bool = False  # its function is defined inside another
    made_by: tuple[str, ...] = ()  # what wrapped the function before `jit`, such as `jax.grad`

    @property
    def values(self) -> tuple[Value, ...]:
        """All that can go stale."""
        return self.captured + self.static_state + self.callees


@dataclass(frozen=True)
class DiskSettings:
    """How the disk cache is set up."""

    enabled: bool = True
    configured: str | None = None
    environment_variable: str | None = None
    in_use: str | None = None
    min_seconds: float = 0.0
    min_bytes: int = 0
    max_bytes: int = -1  # of the whole directory
    can_lock: bool = True  # which such a cap needs
    rank: int = 0  # of this process, in a distributed job
    is_keyed_by_rank: bool = False  # so that no entry of process 0 fits


@dataclass(frozen=True)
class Bulk:
    """What makes a traced program large."""

    steps: int
    constant_bytes: int = 0
    repeats: int = 0  # if most of its steps are copies: how many there are of each
    repeated_at: str = ""


@dataclass(frozen=True)
class NearMiss:
    """An entry for the same source that Numba did not take, and what differs about it."""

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
    """One visit to the disk cache."""

    key: str
    existed: bool
    environment: dict[str, str]
    steps: tuple[str, ...] = ()  # of JAX's trace: each operation, with its constants
    hit: bool = False
    written: bool = False
    is_forced: bool = False  # to miss, so that JAX can check the entry against a new compile
    file: str = ""
    error: str = ""  # from reading or writing that file
    capped_by: Literal["", "size", "older-entries"] = ""  # why a size cap kept it from the disk
    # When the report is made: it is there; it is not, but others are; or none is.
    afterwards: Literal["", "there", "gone", "empty"] = ""
    digest: str = ""  # of the file's contents
    compile_seconds: float | None = None  # what JAX held against its threshold
    request: str = ""  # equal in two processes that want one function for the same types
    key_parts: dict[str, str] = field(default_factory=dict)  # in the order that they are hashed
    saved_for: dict[str, str] = field(default_factory=dict)  # the environment of a near miss
    frozen: Changes = ()  # globals: (as the entry lists it, as it is now)
    near_miss: NearMiss | None = None
    mismatch: Mismatch | None = None
    saved_as: str = ""  # the module's name in the entry, if loading it had to import that
    newer_files: tuple[str, ...] = ()  # of helpers, saved after the entry
    is_in_place: bool = False  # the files' times are those of their writing, and not of a copy
    sources: str = ""  # this and the next: see session.inputs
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
    runs: int | None = None  # None if they are not counted
    interpreter: str = field(default="", repr=False)  # unlike `process`, never used again
    number: int = field(default=0, repr=False)  # rises within one interpreter
    started: float = field(default=0.0, repr=False)  # by time.perf_counter
    spans: tuple[Span, ...] = field(default=(), repr=False)
    module: str = field(default="", repr=False)  # the function's
    has_a_global_name: bool = field(default=False, repr=False)  # it can be imported from there
    caller: str = field(default="", repr=False)  # the user's function at `where`, if it is in one
    entry: str = field(default="", repr=False)  # what that line called, as `module:function`
    key: Key | None = field(default=None, repr=False)
    bulk: Bulk | None = field(default=None, repr=False)
    settings: DiskSettings = field(default=DiskSettings(), repr=False)
    lookup: Lookup | None = field(default=None, repr=False)
    obstacle: Obstacle | None = field(default=None, repr=False)  # even with no cache asked for
    obstacle_name: str = field(default="", repr=False)  # of the argument or variable in the way
    failed: Failure = field(default="", repr=False)
    # An eager program that holds code which the caller gave it, as `lax.scan`'s does.
    has_callers_code: bool = field(default=False, repr=False)
    # False if a declared signature, or another jitted function, asked Numba for it.
    for_a_call: bool = field(default=True, repr=False)
    is_inner: bool = field(default=False, repr=False)  # Numba made it for a jitted caller
    is_ufunc: bool = field(default=False, repr=False)
    is_unpickled: bool = field(default=False, repr=False)  # its function is a copy from a pickle
    uses_threads: bool = field(default=False, repr=False)  # Numba's thread pool had started by then
    signature_source: str = field(default="", repr=False)  # for `dispatcher.compile`
    # Each (module, name) that a library's code reads, and that Numba has compiled in.
    library_settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # For a library's own programs: equal for all that one call into the library needed.
    visit: int | None = field(default=None, repr=False)
    # What the function had from before the watch: Numba's keys, or JAX's account of the difference.
    earlier_keys: tuple[Key, ...] = field(default=(), repr=False)
    since_earlier: str = field(default="", repr=False)
    # Filled in when the watch ends, or the function does.
    outdated: Changes = field(default=(), repr=False)
    outdated_callees: Changes = field(default=(), repr=False)
    mutated: Changes = field(default=(), repr=False)  # in static arguments
    outgrown: tuple[str, ...] = field(default=(), repr=False)  # too large to compare by then

    @property
    def is_numba(self) -> bool:
        """On the processor or for CUDA, which key their caches in the same way."""
        return self.framework in ("numba", "numba-cuda")

    @property
    def library(self) -> str:
        """The package that is to answer for it: its own, or the one that ran an eager program."""
        package = self.entry.partition(":")[0].partition(".")[0] if self.eager else self.package
        return "" if package in ("jax", "jaxlib", "numba") else package
