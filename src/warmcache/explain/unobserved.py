"""Report what could not be observed, so that nobody mistakes an empty report for a passed check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from warmcache.model.capture import Capture, Unfinished, Unfollowed
from warmcache.model.events import Ability, Event
from warmcache.model.findings import UNOBSERVED, Finding
from warmcache.model.keys import Key
from warmcache.model.wording import counted, duration, listed

_LESSON = "00_start"
_MOST_UNFINISHED = 4
_VERIFY = "with `warmcache verify`, `watch(verify=True)` or `%%watch --verify`"
_UNREAD = (
    "These values cannot be read without running other code, so a change to them is not reported: "
    f"{{values}}. They may be compiled into {{functions}}. To check that, run your code {_VERIFY}."
)
_TOO_LARGE = (
    "These values are too large to compare, so a change to them may not be reported: {values}. "
    f"Pass them as arguments, so that they cannot become stale. Or check your code {_VERIFY}."
)
_KILLED = (
    "These functions were not checked for stale values, because their process was killed or is "
    "still running: {functions}. To have them checked, let the workers exit normally before the "
    f"watch ends, for example with `pool.close()` and `pool.join()`. Or run your code {_VERIFY}."
)
_DELETED = (
    "These values were deleted before warmcache could check whether they had changed: {values}. "
    "They were compiled into {functions}. To have them checked, keep those functions and their "
    f"objects, and do not clear their caches, until the watch ends. Or run your code {_VERIFY}."
)
_UNWATCHED = (
    "These functions were compiled before warmcache was watching: {functions}. So it could not "
    "check whether {values} changed since then. To have that checked, define them again inside a "
    f"watched block or cell. Or run your code {_VERIFY}."
)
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
    "verify": "So some or all of its calls were not compared with a fresh trace or compile.",
    "verify-bodies": (
        "So a function that is passed to `lax.scan` or a similar operation is checked only as part "
        "of a jitted function."
    ),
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


def blind_spots(
    captures: Sequence[Capture], unfollowed: Sequence[Unfollowed], verifies: bool
) -> Iterator[Finding]:
    for (_, ability), message in _losses(captures).items():
        if ability == "counts" or (verifies and ability == "verify"):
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


def lost_abilities(captures: Sequence[Capture]) -> Iterator[str]:
    losses = _losses(captures).items()
    return (text for (_, ability), text in losses if ability not in ("counts", "verify"))


def unfinished_work(
    unfinished: Sequence[Unfinished], captures: Sequence[Capture], span: tuple[float, float] | None
) -> Iterator[str]:
    """Yield a note for each import or compile that a process did not finish."""
    workers = {each.start.process for each in captures if each.is_worker}
    for each in unfinished[:_MOST_UNFINISHED] if span else ():
        assert span
        doing = (
            f"{'importing' if each.work.phase == 'imports' else each.work.phase} `{each.work.name}`"
        )
        seconds = duration(span[1] - each.work.started)
        if each.process in workers:
            yield (
                f"Worker {each.process} did not finish {doing}. It had begun that {seconds} before "
                "this report."
            )
        else:
            yield f"The program ended while it was {doing}. It had been doing that for {seconds}."


def _keys(captures: Sequence[Capture]) -> list[tuple[Capture, Event, Key]]:
    return [(capture, e, e.key) for capture in captures for e in capture.events if e.key]


def unchecked_values(captures: Sequence[Capture]) -> Iterator[tuple[list[str], str]]:
    """Yield the names of values that may be stale without a finding, with a note about them."""
    keys = _keys(captures)
    repeated = [(event, key) for _, event, key in keys if event.runs != 1]
    killed = [(e, key) for c, e, key in keys if c.is_cut_short and not c.has_checkpoint]
    large = [(e.function, v.name) for _, e, key in keys for v in key.values if not v.fingerprint]
    for capture in captures:
        checked = capture.events + capture.before
        large += [(e.function, name) for e in checked for name in e.staleness.outgrown]
    for text, pairs in (
        (_UNREAD, [(e.function, name) for e, key in repeated for name in key.unread]),
        (_TOO_LARGE, large),
        (_KILLED, [(e.function, value.name) for e, key in killed for value in key.values]),
        (_DELETED, [(e.function, name) for e, _ in repeated for name in e.staleness.unchecked]),
        (
            _UNWATCHED,
            [(u.function, name) for c in captures for u in c.unwatched for name in u.reads],
        ),
    ):
        if pairs:
            functions, values = (
                listed(f"`{n}`" for n in each) for each in zip(*pairs, strict=True)
            )
            yield [name for _, name in pairs], text.format(functions=functions, values=values)


def compared_by_jax(captures: Sequence[Capture]) -> Iterator[str]:
    """Yield JAX's own explanation for each recompile whose first compile was not watched."""
    firsts = {(e.interpreter, key.identity): e for _, e, key in reversed(_keys(captures))}
    compared = {(c.start.interpreter, e.key.identity) for c in captures for e in c.before if e.key}
    for subject, event in reversed(firsts.items()):
        if event.call.since_earlier and subject not in compared:
            change = event.call.since_earlier
            yield f"`{event.function}` was in use before this block, and now {change}."
