"""The docs, the glossary and the lessons refer to each other correctly."""

import re

import pytest

from warmcache.course.content import ROOT, find_lesson, lessons

pytestmark = [pytest.mark.any_jax, pytest.mark.quick]

GLOSSARY = ROOT / "notebooks" / "glossary.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", GLOSSARY, *sorted(ROOT.glob("docs/*.md"))]


def without_code_blocks(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))


def headings(path):
    return re.findall(r"(?m)^#+ (.*)", without_code_blocks(path))


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def local_links(path):
    text = re.sub(r"`[^`]*`", "", without_code_blocks(path))
    return re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, section in local_links(page):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not section or section in map(anchor, headings(target)), (file, section)


def test_links_in_the_lessons_work_in_a_working_copy(copy):
    for lesson in lessons():
        files = [file for file, _ in local_links(lesson.source)]
        assert "../notebooks/glossary.md" in files
        for folder in ("notebooks", "solutions"):
            assert [file for file in files if not (copy / folder / file).exists()] == []


def test_glossary_has_each_term_that_a_lesson_explains():
    def singular(term):
        return " ".join(term.lower().split()).removesuffix("s")

    entries = re.findall(r"(?m)^- \*\*(.+?)\*\* \(.*?(\d\d)\)", GLOSSARY.read_text("utf-8"))
    assert [term for term, _ in entries] == sorted(
        (term for term, _ in entries), key=lambda term: term.lower().strip("`.")
    )
    in_italics = set()
    for lesson in lessons():
        text = without_code_blocks(lesson.source).replace("**", "")
        text = re.sub(r"`[^`]*`", lambda code: code[0].replace("*", ""), text)
        in_italics |= {(singular(each), lesson.name[:2]) for each in text.split("*")[1::2]}
    listed = {(singular(term), number) for term, number in entries}
    assert {term for term, _ in in_italics} == {term for term, _ in listed}
    assert listed <= in_italics


def test_readme_gives_each_lessons_minutes_and_exercises():
    readme = (ROOT / "README.md").read_text("utf-8")
    for lesson in lessons():
        exercises = f"{len(lesson.exercises)} " if lesson.exercises else ""
        assert f"(notebooks/{lesson.name}.ipynb) | {lesson.minutes} | {exercises}|" in readme


def test_teaching_plans_name_real_sections():
    page = (ROOT / "docs" / "teaching.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| \d+:\d\d \| (\d\d)[^|]*\|[^|]*\| (.+) \|$", page)
    assert rows
    for number, sections in rows:
        assert set(sections.split("; ")) <= set(headings(find_lesson(number).source))
