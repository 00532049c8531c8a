"""Show the topics that a learner got wrong on the first try in lesson 13."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from html import escape

from warmcache.course.notebook.lone_lesson import lone_lesson
from warmcache.course.practice.programs import Topic, programs, topics
from warmcache.report.markup import Shown, html_table, panel, prose


def show_summary(tries: Mapping[str, Sequence[Topic]], passed: Set[str]) -> Shown:
    numbered = dict(enumerate(programs(), 1))
    tried = {number: tries[each.name] for number, each in numbered.items() if each.name in tries}
    fixed = sum(each.name in passed for each in numbered.values())
    opening = (
        f"You have diagnosed {len(tried)} of {len(numbered)} programs. Right on the first try: "
        f"{sum(not wrong for wrong in tried.values())}. Passed by the grader: {fixed}."
    )
    for number, program in numbered.items():
        if number not in tried or program.name not in passed:
            opening += f" Continue with program {number}."
            break
    missed = defaultdict(list)
    for number, wrong in tried.items():
        for topic in wrong:
            is_fault = topic in [fault.topic for fault in numbered[number].faults]
            missed[topic].append(
                f"{'missed' if is_fault else 'wrongly chosen'} in program {number}"
            )
    lines, rows = [opening], [("<b>topic</b>", "<b>your first try</b>", "<b>read again</b>")]
    for topic in filter(missed.__contains__, topics().values()):
        where, section = "; ".join(missed[topic]), f"{topic.lesson.name[:2]}, {topic.section}"
        address = f"{lone_lesson.address_of(topic.lesson)}#{topic.section.replace(' ', '-')}"
        lines.append(f"{topic.text} ({where}.) Read again: lesson {section}")
        link = f'<a href="{escape(address)}">Lesson {escape(section)}</a>'
        rows.append((prose(topic.text), where, link))
    return Shown("\n".join(lines), panel(prose(opening) + html_table(rows if missed else [])))
