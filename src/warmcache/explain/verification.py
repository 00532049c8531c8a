"""Turn the checks of `warmcache verify` into findings, and say what they did not cover.

The analysis that `warmcache run` uses is still useful here, because it can name the variable that
changed. But it cannot see whether a call really used the old value, so the checks decide.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warmcache.explain.causes import finding
from warmcache.explain.stale import stale_findings
from warmcache.model.capture import Capture
from warmcache.model.checks import Check, Verified
from warmcache.model.findings import Finding
from warmcache.model.wording import counted, listed


def verified(captures: Sequence[Capture]) -> Verified:
    checks = [check for capture in captures for check in capture.checks]
    skipped = sum(check.skipped for check in checks)
    skipped += sum(each.calls for capture in captures for each in capture.skipped)
    return Verified(sum(map(_has_an_answer, checks)), skipped, _unchecked(captures))


def _has_an_answer(check: Check) -> bool:
    if check.outcome == "unconfirmed":  # other code is stale code, if we know which value changed
        return check.call.staleness.is_kept
    return check.outcome != "unchecked"


def _unchecked(captures: Sequence[Capture]) -> dict[str, str]:
    found = {}
    for capture in captures:
        is_broken = any("verify" in each.missing for each in capture.frameworks.values())
        if capture.frameworks and not capture.start.verifies:
            found[f"worker {capture.start.process}"] = "it had started before this block"
        for event in (each for each in capture.events if not (each.eager or each.numba.is_inner)):
            if is_broken or not capture.start.verifies:
                found[event.function] = "its calls were not intercepted in that process"
            elif not event.can_be_verified:
                found[event.function] = "warmcache cannot intercept calls to this kind of code"
        for check in capture.checks:
            if not _has_an_answer(check):
                found[check.call.function] = check.detail
    return found


def verified_findings(captures: Sequence[Capture], diagnosed: Sequence[Finding]) -> list[Finding]:
    """Return a finding for the first stale call of each function.

    A finding from `diagnosed` is kept only if the checks could not cover its function.
    """
    suspected = [found for found in diagnosed if found.is_wrong_answer]
    found: dict[tuple[str, str], Finding] = {}
    checks = (check for capture in captures for check in capture.checks)
    for check in sorted(checks, key=lambda each: each.outcome != "stale"):
        if check.outcome in ("stale", "unconfirmed") and (told := _finding(check, suspected)):
            found.setdefault((check.call.function, check.call.defined), told)
    uncovered = _unchecked(captures).keys() - {function for function, _ in found}
    return [*found.values(), *(each for each in suspected if each.function in uncovered)]


def _reason(check: Check, suspected: Sequence[Finding]) -> Finding | None:
    """Return the finding that names the changed value, if there is one."""
    call = check.call
    from_disk = (each for each in suspected if call.is_numba and each.function == call.function)
    return next(stale_findings([call]), None) or next(from_disk, None)


def _finding(check: Check, suspected: Sequence[Finding]) -> Finding | None:
    call = check.call
    reason = _reason(check, suspected)
    if check.outcome == "stale":
        opening = f"This call of `{call.function}` got an outdated result: {check.detail}."
    elif reason:
        opening = (
            f"This call of `{call.function}` ran outdated code. It is not certain that the result "
            f"is wrong: {check.detail}."
        )
    else:
        return None
    if check.skipped:
        earlier = counted(check.skipped, "call")
        opening += f" Before it, the same line made {earlier} without a check."
    if not reason:
        return finding("stale-result", call, opening)
    message = f"{opening} {reason.message}"
    return replace(reason, where=call.where, source=call.site.source, message=message)


def verification_notes(captures: Sequence[Capture], diagnosed: Sequence[Finding]) -> Iterator[str]:
    totals = verified(captures)
    by_reason = defaultdict(list)
    for function, reason in totals.unchecked.items():
        by_reason[reason].append(f"`{function}`")
    for reason, functions in by_reason.items():
        yield f"Could not check {listed(functions, 8)}: {reason}."
    yield from _unproven(captures, diagnosed)
    if totals.skipped:
        yield (
            "Some calls ran without a check. If one line calls a function many times, only some of "
            "those calls are checked. A function is not checked again after its first stale result."
        )
    checks = [check for capture in captures for check in capture.checks]
    if any(check.call.framework == "jax" for check in checks):
        yield (
            "The checks ran the Python code of the JAX functions again. So their trace-time side "
            "effects, such as a `print`, were repeated."
        )


def _unproven(captures: Sequence[Capture], diagnosed: Sequence[Finding]) -> Iterator[str]:
    """Yield a note for each function that may be stale in calls that were not made or checked."""
    told = {found.function for found in verified_findings(captures, diagnosed)}
    suspected = [found for found in diagnosed if found.is_wrong_answer]
    for check in (check for capture in captures for check in capture.checks):
        if check.outcome == "same-result" and check.call.function not in told:
            told.add(check.call.function)
            reason = _reason(check, suspected)
            yield (
                f"The cached code of `{check.call.function}` differs from the fresh code. The "
                "checked calls gave the right result, but a call with other arguments may not."
                + (f" {reason.message} {reason.fix}" if reason else "")
            )
    after_last_check: Counter[str] = Counter()
    for each in (each for capture in captures for each in capture.skipped):
        after_last_check[each.function] += each.calls
    for found in (each for each in suspected if each.function not in told):
        if calls := after_last_check[found.function]:
            yield (
                f"{found.message} The checked calls gave the right result, but "
                f"{counted(calls, 'later call')} had no check. {found.fix}"
            )
