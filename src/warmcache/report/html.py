"""Show a report as HTML in a notebook."""

from warmcache.model.findings import Finding
from warmcache.report.contents import Contents
from warmcache.report.costs import brief, totals_sentence
from warmcache.report.markup import COLOURS, badge, code, html_table, panel, prose, snippet
from warmcache.report.text import advice, at_place, folded, rows, summary
from warmcache.report.timeline import by_function, timeline


def report_html(contents: Contents) -> str:
    events, span = contents.events, contents.span
    picture = timeline(by_function(events), *span) if events and span else ""
    waiting = _waiting(contents) if events else ""
    parts = [panel(waiting + events_table(contents) + picture + summary(contents))]
    parts += [finding_html(*each) for each in folded(contents.findings)]
    return "\n".join(parts + [note_html(note) for note in contents.notes])


def _waiting(contents: Contents) -> str:
    packages, advised = brief(contents.totals, contents.costs)
    table = html_table((seconds, prose(items)) for seconds, items in packages)
    lines = "".join(f"<div>{prose(text)}{snippet(lines)}</div>" for text, lines in advised)
    totals = totals_sentence(contents)
    return f'<section style="margin-bottom:.5em"><div>{totals}</div>{table}{lines}</section>'


def events_table(contents: Contents) -> str:
    return html_table(
        (prose(where), code(call), badge(origin), cost)
        for where, call, origin, cost in rows(contents)
    )


def finding_html(found: Finding, others: str = "") -> str:
    heading = f"<b>{found.cause}</b>{prose(at_place(found))}{code(found.source)}"
    paragraphs = map(prose, filter(None, (found.message, others, advice(found))))
    return panel("<br>".join([heading, *paragraphs]), COLOURS["compiled"])


def note_html(note: str) -> str:
    return panel(f"<b>Note:</b> {prose(note)}")
