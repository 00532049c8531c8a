"""Events and findings, as text and HTML."""

import os
import textwrap
from collections.abc import Sequence

from warmcache.display.markup import (
    COLOURS,
    badge,
    code,
    counted,
    html_table,
    panel,
    prose,
    text_table,
)
from warmcache.explain.findings import Finding
from warmcache.observe.events import Event
from warmcache.observe.places import CELL

_MOST_EVENTS = 12


def _place(where: str) -> str:
    return os.path.basename(where.replace(f"{CELL}:", "line "))


def _rows(events: Sequence[Event]) -> list[tuple[str, str, str]]:
    return [
        (
            _place(event.where),
            f"{event.function}({textwrap.shorten(event.signature, 70, placeholder=' ...')})"
            + " [eager]" * event.eager,
            event.origin,
        )
        for event in events[:_MOST_EVENTS]
    ]


def _summary(events: Sequence[Event], findings: Sequence[Finding]) -> str:
    compiles = sum(event.origin == "compiled" for event in events)
    cut = f" (the first {_MOST_EVENTS} are listed)" * (len(events) > _MOST_EVENTS)
    loads = counted(len(events) - compiles, "disk load")
    return f"{counted(compiles, 'compile')}, {loads}{cut}, {counted(len(findings), 'finding')}."


def _advice(found: Finding) -> str:
    return f"{found.fix} (Lesson {found.lesson[:2]})"


def report_text(events: Sequence[Event], findings: Sequence[Finding]) -> str:
    lines = [*text_table(_rows(events)), _summary(events, findings)]
    for found in findings:
        lines += ["", f"{found.cause} at {_place(found.where)}: {found.source}"]
        for paragraph in (found.message, _advice(found)):
            lines += textwrap.wrap(paragraph, 96, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(lines)


def report_html(events: Sequence[Event], findings: Sequence[Finding]) -> str:
    rows = ((prose(place), code(call), badge(origin)) for place, call, origin in _rows(events))
    parts = [panel(html_table(rows) + _summary(events, findings))]
    for found in findings:
        heading = f"<b>{found.cause}</b> at {prose(_place(found.where))}: {code(found.source)}"
        body = f"{heading}<br>{prose(found.message)}<br>{prose(_advice(found))}"
        parts.append(panel(body, COLOURS["compiled"]))
    return "\n".join(parts)
