"""Report what could not be observed, so that nobody mistakes an empty report for a passed check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from warmcache.model.capture import Capture, Unfollowed
from warmcache.model.events import Ability
from warmcache.model.findings import UNOBSERVED, Finding
from warmcache.model.wording import counted, listed

_LESSON = "00_start"
_LOSSES: dict[Ability, str] = {
    "counts": "So the number of compiles is unknown.",
    "arguments": (
        "Its compiles are counted, but the report may not show their causes or stale values."
    ),
    "runs": (
        "Calls are not counted, so the report may not show that there are too many shapes or "
        "static values."
    ),
    "disk": "Its compiles are counted, but the report may not show problems with its disk cache.",
    "imports": "So the report does not show how long imports took.",
}


def _losses(captures: Sequence[Capture]) -> dict[tuple[str, Ability], str]:
    told = {}
    for framework in (each for capture in captures for each in capture.frameworks.values()):
        name, is_blind = (
            f"{framework.title} {framework.version}".strip(),
            "counts" in framework.missing,
        )
        for ability, why in framework.missing.items():
            if ability == "counts" or not is_blind:
                verdict = "cannot be read" if is_blind else "cannot be read completely"
                told[framework.title, ability] = f"{name} {verdict} ({why}). {_LOSSES[ability]}"
    return told


def blind_spots(captures: Sequence[Capture], unfollowed: Sequence[Unfollowed]) -> Iterator[Finding]:
    for (_, ability), message in _losses(captures).items():
        if ability == "counts":
            fix = (
                'Install one of the versions that are listed under "Supported versions" in '
                "docs/watch.md."
            )
            yield Finding(UNOBSERVED, "", "", message, fix, _LESSON)
    by_reason = defaultdict(list)
    for child in unfollowed:
        if child.process is None:
            message = (
                f"Child processes could not be watched ({child.reason}). So it is unknown what "
                "was compiled there."
            )
            fix = "Set `TMPDIR` to a folder that you can write to, and install `psutil`."
            yield Finding(UNOBSERVED, "", "", message, fix, _LESSON)
        else:
            by_reason[child.reason].append(str(child.process))
    for reason, processes in by_reason.items():
        message = (
            f"{counted(len(processes), 'child process')} could not be watched "
            f"({listed(processes)}): {reason}. So it is unknown what was compiled there."
        )
        fix = (
            "Start the workers inside the watched block, with the same Python, and without the "
            "option -S."
        )
        yield Finding(UNOBSERVED, "", "", message, fix, _LESSON)


def caveats(captures: Sequence[Capture]) -> Iterator[str]:
    yield from (text for (_, ability), text in _losses(captures).items() if ability != "counts")
    keys = [(capture, e, e.key) for capture in captures for e in capture.events if e.key]
    large = [value.name for *_, key in keys for value in key.values if not value.fingerprint]
    large += [
        name
        for each in captures
        for e in each.events + each.before
        for name in e.staleness.outgrown
    ]
    if names := listed(f"`{name}`" for name in large):
        yield (
            "These values are too large to compare, so a change to them may not be reported: "
            f"{names}. Pass them as arguments, so that they cannot become stale."
        )
    cut_short = (f"`{e.function}`" for c, e, key in keys if key.values and c.is_cut_short)
    if functions := listed(cut_short):
        yield (
            "These functions were not checked for stale values, because their process was killed "
            f"or is still running: {functions}. To have them checked, let the workers exit "
            "normally before the watch ends, for example with `pool.close()` and `pool.join()`."
        )
    deleted = [e for _, e, _ in keys if e.staleness.unchecked and e.runs != 1]
    if functions := listed(f"`{event.function}`" for event in deleted):
        values = listed(f"`{name}`" for event in deleted for name in event.staleness.unchecked)
        yield (
            "These values were deleted before warmcache could check whether they had changed: "
            f"{values}. They were compiled into {functions}. To have them checked, keep those "
            "functions and their objects, and do not clear their caches, until the watch ends."
        )
    unwatched = [each for capture in captures for each in capture.unwatched]
    if functions := listed(f"`{each.function}`" for each in unwatched):
        values = listed(f"`{name}`" for each in unwatched for name in each.reads)
        yield (
            f"These functions were compiled before warmcache was watching: {functions}. So it "
            f"could not check whether {values} changed since then. To have that checked, define "
            "them again inside a watched block or cell."
        )
    firsts = {(e.interpreter, key.identity): e for _, e, key in reversed(keys)}
    compared = {(c.start.interpreter, e.key.identity) for c in captures for e in c.before if e.key}
    for subject, event in reversed(firsts.items()):
        if event.call.since_earlier and subject not in compared:
            change = event.call.since_earlier
            yield f"`{event.function}` was in use before this block, and now {change}."
