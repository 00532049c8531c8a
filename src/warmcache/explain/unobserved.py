"""Report what could not be observed, so that nobody mistakes an empty report for a passed check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from warmcache.model.capture import Capture, Unfinished, Unfollowed
from warmcache.model.events import Ability
from warmcache.model.findings import UNOBSERVED, Finding
from warmcache.model.wording import counted, duration, listed

_LESSON = "00_start"
_MOST_UNFINISHED = 4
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
                verdict = "cannot be watched" if is_blind else "can be watched only in part"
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
