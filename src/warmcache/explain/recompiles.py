"""Findings about compiles that one process's memory cache could have avoided."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from warmcache.explain.causes import finding, fold
from warmcache.explain.changes import (
    INTENDED,
    NEIGHBOURS,
    UNKNOWN,
    Change,
    value_change,
    why_compiled,
)
from warmcache.model.capture import Capture
from warmcache.model.events import COUNTED_RUNS, Event
from warmcache.model.findings import Finding
from warmcache.model.keys import Key, changed_values
from warmcache.model.wording import listed, place

_KEEPS_COMING = 4  # fewer variants than this are not a problem
_TOO_MANY = 8  # more variants than this count as buckets only if they are reused
_MOST_NOTES, _MOST_CHANGES = 3, 2
_MOST_WEIGHTS = 32  # the most different shapes that we expect in one model


# A compile that had an earlier one to compare with, and everything that differed from that one.
_Repeat = tuple[Event, list[Change]]


def recompile_findings(events: Sequence[Event], before: Sequence[Event] = ()) -> Iterator[Finding]:
    """Yield the findings about recompiles.

    Events in `before` are used only for comparison, and cause no findings.
    """
    on_eager_lines: list[tuple[Hashable, Finding]] = []
    blameless = {*map(id, before)}
    for compiles in _by_function([*before, *events]):
        for found in _function_findings(compiles, blameless):
            if not compiles[0].eager:
                yield found
            elif found.cause in ("shape", "new-function"):
                on_eager_lines.append(((found.cause, found.where), found))
    yield from fold(on_eager_lines)


def second_programs(captures: Sequence[Capture], findings: Sequence[Finding]) -> list[str]:
    """Return a note for the first few functions that compiled again, but have no finding."""
    told, notes = {found.function for found in findings}, {}
    for capture in captures:
        blameless = {*map(id, capture.before)}
        for compiles in _by_function([*capture.before, *capture.events]):
            if not (compiles[0].eager or compiles[0].function in told):
                for event, changes in itertools.islice(_repeats(compiles, blameless), 1):
                    note = _second_program(event, changes, compiles)
                    notes[bool(event.library), event.function] = note
    in_order = sorted(notes, key=lambda subject: subject[0])  # the user's own functions come first
    return [notes[subject] for subject in in_order[:_MOST_NOTES]]


def _second_program(event: Event, changes: list[Change], compiles: list[Event]) -> str:
    texts = [change.text for change in changes]
    first, key = compiles[0].key, event.key
    if first and key and changes[-1].cause == "new-function":
        values = itertools.starmap(value_change, changed_values(first.captured, key.captured))
        texts[-1] = next(values, texts[-1])
    verb = "was loaded" if event.origin == "disk" else "compiled"
    return (
        f"`{event.function}` {verb} again at {place(event.where)}: {listed(texts, _MOST_CHANGES)}. "
        "That is not a finding, because a few versions of a function are normal."
    )


def _by_function(events: Iterable[Event]) -> Iterable[list[Event]]:
    groups: dict[tuple[str, str], list[Event]] = defaultdict(list)
    for event in events:
        is_mislabelled = event.lookup and event.lookup.loaded.mismatch  # the entry has other types
        if event.key and not (event.eager and event.is_numba) and not is_mislabelled:
            # The same eager operation on two lines counts as two parts of the user's program.
            # Several public functions of a library may use one jitted function, each in a different
            # way.
            piece = event.where if event.eager else event.site.entry if event.library else ""
            groups[event.key.definition, piece].append(event)
    return groups.values()


def _repeats(compiles: list[Event], blameless: set[int]) -> Iterator[_Repeat]:
    """Yield the compiles of one function that the user did not ask for, after its first."""
    recent: deque[Event] = deque(maxlen=NEIGHBOURS)
    for event in compiles:
        # All compiles within one call into a library, such as one for each layer, count as one
        # first use.
        others = [
            each
            for each in recent
            if event.call.library_call is None or each.call.library_call != event.call.library_call
        ]
        recent.append(event)
        changes = [] if id(event) in blameless else why_compiled(event, others)
        if not event.call.for_a_call:  # a declared signature, or a helper
            changes = changes if [each.cause for each in changes] == ["new-function"] else []
        # The user may have cleared a cache on purpose between two watched blocks.
        is_cleared = changes == [UNKNOWN] and bool(others) and {*map(id, others)} <= blameless
        if changes and not is_cleared:
            yield event, changes


def _function_findings(compiles: list[Event], blameless: set[int]) -> Iterator[Finding]:
    """Yield one finding for each cause of unnecessary compiles of this function."""
    by_cause: dict[str, list[_Repeat]] = defaultdict(list)
    for event, changes in _repeats(compiles, blameless):
        for cause in dict.fromkeys(change.cause for change in changes):
            by_cause[cause].append((event, changes))
    for cause, blamed in by_cause.items():
        if cause != INTENDED and _is_wasteful(cause, compiles):
            yield _finding(cause, blamed)


def _finding(cause: str, blamed: list[_Repeat]) -> Finding:
    """Create the finding. Its cost covers only the compiles that this one fix would avoid."""
    alone = [each for each in blamed if all(change.cause == cause for change in each[1])]
    event, changes = (alone or blamed)[0]
    change, *others = sorted(changes, key=lambda each: each.cause != cause)
    message = again(event, change, len(blamed))
    if cause != "static-arg":  # one fix usually covers all arrays, but each static value needs one
        others = [each for each in others if each.cause != cause]
    if others:
        message += (
            f" In the same call, {listed((each.text for each in others), _MOST_CHANGES)}. To avoid "
            "the compile, you must prevent all of these changes."
        )
    seconds = sum(each.seconds for each, _ in alone)
    return finding(cause, event, message, seconds, change.fix, change.lesson)


def again(event: Event, change: Change, times: int = 1) -> str:
    owner = "" if not event.eager else "Numba's own " if event.is_numba else "JAX's eager "
    through = f", which `{event.library}` runs," if event.eager and event.library else ""
    subject = f"{owner}`{event.function}`{through}"
    verb = "was loaded from disk" if event.origin == "disk" else "compiled"
    return f"{subject} {verb} {'again' if times == 1 else f'{times} more times'}: {change.text}."


def _is_wasteful(cause: str, compiles: list[Event]) -> bool:
    """Return whether the recompiles are a mistake.

    A few variants that are each reused are intended, such as buckets, modes, or functions from a
    factory.
    """
    if cause == "shape":
        return _shapes_keep_coming(compiles)
    if cause == "static-arg":
        return _are_hardly_reused(compiles, _statics) or _give_one_program(compiles)
    if cause == "new-function":
        return _objects_are_wasted(compiles)
    return True


def _shapes_keep_coming(compiles: list[Event]) -> bool:
    runs = _runs(compiles, _shapes)
    if len({event.call.library_call or id(event) for event in compiles}) < _KEEPS_COMING:
        return False
    if compiles[0].is_numba:  # we do not count the runs of a Numba function
        return len(runs) >= _KEEPS_COMING
    if compiles[0].eager and not _looks_like_data(compiles, len(runs)):
        return False
    once, seldom = runs.count(1), _seldom(runs)
    return (once >= _KEEPS_COMING and 2 * once >= len(runs)) or (
        seldom > _TOO_MANY and 2 * seldom >= len(runs)
    )


def _looks_like_data(compiles: list[Event], shapes: int) -> bool:
    """Return whether the varying arrays look like input data, rather than a model's weights.

    Data keeps its number of dimensions, and usually varies along only one axis.
    """
    keys = [event.key for event in compiles if event.key]
    for arrays in zip(*(key.arrays for key in keys), strict=False):
        if len({len(array.shape) for array in arrays}) > 1:
            return shapes > _MOST_WEIGHTS
        axes = set(zip(*(array.shape for array in arrays), strict=True))
        if sum(len(set(sizes)) > 1 for sizes in axes) > 1:
            return shapes > _TOO_MANY
    return shapes > _KEEPS_COMING


def _are_hardly_reused(
    compiles: list[Event], variant: Callable[[Key], Hashable], once: int = 2
) -> bool:
    runs = _runs(compiles, variant)
    if compiles[0].is_numba:
        return len(runs) >= _KEEPS_COMING
    return runs.count(1) >= once or _seldom(runs) > _TOO_MANY


def _statics(key: Key) -> Hashable:
    return key.statics, key.containers, _constants(key)


def _give_one_program(compiles: list[Event]) -> bool:
    """Return whether different static values look the same and give the same trace.

    Those recompiles are unnecessary, no matter how often each program runs.
    """

    def looks(key: Key) -> Hashable:
        texts = tuple((each.text, each.fields) for each in key.statics + key.containers)
        return texts, key.arrays, key.context, key.values, key.program

    traced = [e for e in compiles if e.key and e.key.program and not e.key.holds_arrays]
    return any(len(_groups(alike, _statics)) > 1 for alike in _groups(traced, looks))


def _objects_are_wasted(compiles: list[Event]) -> bool:
    def made_with(key: Key) -> Hashable:
        return key.captured, key.callees, key.bindings, key.program

    def objects(key: Key) -> Hashable:
        return key.identity, _constants(key)

    def types(key: Key) -> Hashable:
        return key.arrays, key.statics, tuple(typed.element for typed in key.types)

    alike = _groups(compiles, lambda key: (made_with(key), types(key)))
    if any(len(_runs(group, objects)) > 1 for group in alike):
        return True
    keys = [event.key for event in compiles if event.key]
    if max(event.call.living for event in compiles) >= len({key.identity for key in keys}) > 1:
        return False  # a factory keeps all of its Numba functions
    if not (compiles[0].eager or compiles[0].library):  # new objects, with new shapes or types too
        copies = _groups(compiles, lambda key: (key.captured, key.callees, key.bindings))
        if any(
            _are_hardly_reused(each, lambda key: key.identity, _KEEPS_COMING) for each in copies
        ):
            return True
    # The same source with other helpers or bound objects is a different program, unless it gives
    # the same trace.
    related = _groups(compiles, lambda key: (key.callees, key.bindings))
    if not compiles[0].is_numba:
        related += _groups(compiles, lambda key: key.program)
    return any(_are_hardly_reused(group, made_with, once=3) for group in related)


def _shapes(key: Key) -> Hashable:
    return (*(array.shape for array in key.arrays), *(typed.extent for typed in key.types))


def _constants(key: Key) -> Hashable:
    return tuple(typed.constant for typed in key.types)


def _groups(compiles: Iterable[Event], variant: Callable[[Key], Hashable]) -> list[list[Event]]:
    groups = defaultdict(list)
    for event in compiles:
        if event.key:
            groups[variant(event.key)].append(event)
    return list(groups.values())


def _runs(compiles: list[Event], variant: Callable[[Key], Hashable]) -> list[int | None]:
    """Return the number of runs for each variant, or None for one whose runs were not counted."""
    counts = ([event.runs for event in group] for group in _groups(compiles, variant))
    return [None if None in each else sum(filter(None, each)) for each in counts]


def _seldom(runs: list[int | None]) -> int:
    return sum(count is not None and count < COUNTED_RUNS for count in runs)
