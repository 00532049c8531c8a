"""Show a verdict's goals, and its timeline of the starter's and the answer's compiles."""

from collections.abc import Sequence

from warmcache.course.grading.verdict import Verdict
from warmcache.model.events import Origin
from warmcache.report.markup import COLOURS, html_table, prose
from warmcache.report.plain import text_table

SYMBOLS: dict[Origin, str] = {"compiled": "C", "disk": "D", "memory": ".", "not compiled": "x"}
_HEADER = ("", "", "start-up", "requests, in order")
_LEGEND = (
    "C = compiled, D = loaded from disk, . = memory cache hit. Start-up has one mark per program."
)
_MOST_MARKS = 24


def scoreboard_text(verdict: Verdict) -> list[str]:
    if not verdict.goals:
        return []
    rows = [(e.process, e.version, _marks(e.start_up), _marks(e.calls)) for e in verdict.lanes]
    goals = [f"[{'x' if goal.is_met else ' '}] {goal.text}" for goal in verdict.goals]
    return ["", *text_table([_HEADER, *rows]), _LEGEND, "", _score(verdict), *goals, ""]


def scoreboard_html(verdict: Verdict) -> list[str]:
    if not verdict.goals:
        return []
    rows = [
        (prose(lane.process), prose(lane.version), _boxes(lane.start_up), _boxes(lane.calls))
        for lane in verdict.lanes
    ]
    goals = (f"{'✓' if goal.is_met else '✗'} {prose(goal.text)}" for goal in verdict.goals)
    return [
        html_table([_HEADER, *rows, (f"<small>{_LEGEND}</small>",)]),
        f'<div style="margin-bottom:.5em"><b>{_score(verdict)}</b><br>{"<br>".join(goals)}</div>',
    ]


def _score(verdict: Verdict) -> str:
    return f"{sum(goal.is_met for goal in verdict.goals)} of {len(verdict.goals)} goals met:"


def _rest(origins: Sequence[Origin]) -> str:
    return f" +{len(origins) - _MOST_MARKS}" if len(origins) > _MOST_MARKS else ""


def _marks(origins: Sequence[Origin]) -> str:
    return "".join(SYMBOLS[origin] for origin in origins[:_MOST_MARKS]) + _rest(origins)


def _boxes(origins: Sequence[Origin]) -> str:
    style = "display:inline-block;width:1.3em;margin-right:1px;text-align:center;line-height:1.4"
    boxes = (
        f'<span style="{style};background:{COLOURS[origin]}66">{SYMBOLS[origin]}</span>'
        for origin in origins[:_MOST_MARKS]
    )
    return "".join(boxes) + _rest(origins)
