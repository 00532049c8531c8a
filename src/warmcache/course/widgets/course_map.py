"""Show the lessons and exercises, with the learner's progress."""

from collections.abc import Sequence, Set
from html import escape

from warmcache.course.content import exercises, lessons
from warmcache.report.markup import Shown, code, html_table, panel, prose


def show_course_map(passed: Set[str], notes: Sequence[str] = ()) -> Shown:
    lines, rows = [], list[tuple[str, ...]]()
    for lesson in lessons():
        if lesson.opens:
            lines.append(lesson.opens)
            rows.append((f"<b>{escape(lesson.opens)}</b>",))
        title, minutes = f"{lesson.name[:2]} {lesson.title}", f"{lesson.minutes} minutes"
        names = [exercise.name for exercise in lesson.exercises]
        boxes = [f"[{'x' if name in passed else ' '}] {name}" for name in names]
        lines += [f"{title} ({minutes})", *(f"   {box}" for box in boxes)]
        link = f'<a href="{lesson.name}.ipynb">{escape(title)}</a>'
        rows.append(
            (
                link,
                minutes.replace(" ", "&nbsp;"),
                " &ensp;".join(code(box.replace(" ", "\N{NO-BREAK SPACE}")) for box in boxes),
            )
        )
    done = sum(exercise.name in passed for exercise in exercises())
    total = f"{done} of {len(exercises())} exercises passed."
    html = html_table(rows) + "<br>".join(map(prose, [total, *notes]))
    return Shown("\n".join([*lines, total, *notes]), panel(html))
