"""Findings about one process's memory cache."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence

from warmcache.explain.changes import NEIGHBOURS, Change, value_change, why_compiled
from warmcache.explain.findings import Finding, finding
from warmcache.observe.events import COUNTED_RUNS, Event, Key


def stale_findings(events: Sequence[Event]) -> Iterator[Finding]:
    told = set()
    for event in _in_service(events):
        for old, new in event.outdated:
            if event.key and (event.key.definition, old.name) not in told:
                told.add((event.key.definition, old.name))
                change = value_change(old, new)
                message = f"{change}, but `{event.function}` was compiled with the old value."
                yield finding("stale-global", event, message)


def _in_service(events: Sequence[Event]) -> list[Event]:
    """Without the programs that Numba's `recompile()` has replaced."""
    latest = {
        (event.key.identity, event.signature) if event.key and _is_numba(event) else n: event
        for n, event in enumerate(events)
    }
    return list(latest.values())


def _is_numba(event: Event) -> bool:
    return event.framework == "numba"


def recompile_findings(events: Sequence[Event]) -> Iterator[Finding]:
    families: dict[tuple[str, str], list[Event]] = defaultdict(list)
    for event in events:
        if event.key and not (event.eager and _is_numba(event)):
            # The same eager operation on two lines is two pieces of the user's program.
            families[event.key.definition, event.where if event.eager else ""].append(event)
    eager_lines = set()
    for family in families.values():
        for found in _family_findings(family):
            if not family[0].eager:
                yield found
            elif found.cause == "shape" and found.where not in eager_lines:
                eager_lines.add(found.where)
                yield found


def _family_findings(family: list[Event]) -> Iterator[Finding]:
    """One finding for each cause that makes this function compile more than it needs to."""
    repeats: dict[str, list[tuple[Event, Change]]] = defaultdict(list)
    recent: deque[Event] = deque(maxlen=NEIGHBOURS)
    for event in family:
        first_of_cause = {c.cause: c for c in reversed(why_compiled(event, recent))}
        for cause, change in first_of_cause.items():
            if event.for_a_call or cause == "new-function":  # declared signatures are meant
                repeats[cause].append((event, change))
        recent.append(event)
    for cause, blamed in repeats.items():
        if _is_wasteful(cause, family):
            event, change = blamed[0]
            seconds = sum(each.seconds for each, _ in blamed)
            yield finding(cause, event, again(event, change, len(blamed)), seconds)


def again(event: Event, change: Change, times: int = 1) -> str:
    owner = "Numba's own " if _is_numba(event) else "JAX's eager "
    subject = f"{owner * event.eager}`{event.function}`"
    verb = "was loaded from disk" if event.origin == "disk" else "compiled"
    return f"{subject} {verb} {'again' if times == 1 else f'{times} more times'}: {change.text}."


def _is_wasteful(cause: str, family: list[Event]) -> bool:
    """A few variants that are each reused are a design: buckets, modes, a function factory."""
    if cause == "shape":
        runs = _runs(family, _shapes)
        once, seldom = runs.count(1), sum(count < COUNTED_RUNS for count in runs)
        return (once >= 4 and 2 * once >= len(runs)) or (seldom > 8 and 2 * seldom >= len(runs))
    if cause == "static-arg":
        runs = _runs(family, lambda key: key.statics)
    elif cause == "new-function":
        runs = _runs(family, lambda key: key.captured)
        if len(runs) < len(_runs(family, lambda key: key.identity)):
            return True  # two of the objects are alike in every way
    else:
        return True
    return runs.count(1) >= 2 or sum(count < COUNTED_RUNS for count in runs) > 8


def _shapes(key: Key) -> Hashable:
    return (*(array.shape for array in key.arrays), *(typed.extent for typed in key.types))


def _runs(family: list[Event], variant: Callable[[Key], Hashable]) -> list[int]:
    runs: dict[Hashable, int] = defaultdict(int)
    for event in family:
        if event.key:
            runs[variant(event.key)] += event.runs
    return list(runs.values())
