"""The docs, the glossary and the lessons refer to each other correctly."""

import re

import pytest

from authoring.minutes import main_path
from warmcache.course.content import ROOT, find_lesson, lessons

pytestmark = [pytest.mark.any_jax, pytest.mark.quick]

GLOSSARY = ROOT / "notebooks" / "glossary.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", GLOSSARY, *sorted(ROOT.glob("docs/**/*.md"))]


def without_code_blocks(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))


def headings(path):
    return re.findall(r"(?m)^#+ (.*)", without_code_blocks(path))


def anchors(path):
    if path.suffix == ".ipynb":  # JupyterLab keeps the capital letters and the punctuation
        return [
            each.replace("`", "").replace(" ", "-") for each in headings(find_lesson(path).source)
        ]
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings(path)]


def local_links(path):
    text = re.sub(r"`[^`]*`", "", without_code_blocks(path))
    return re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, section in local_links(page):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not section or section in anchors(target), (file, section)


def test_links_in_the_lessons_work_in_a_working_copy(copy):
    for lesson in lessons():
        files = [file for file, _ in local_links(lesson.source)]
        for file, section in local_links(lesson.source):
            target = lesson.notebook.parent / (file or lesson.notebook.name)
            assert not section or section in anchors(target), (lesson.name, section)
        assert "../notebooks/glossary.md" in files
        for folder in ("notebooks", "solutions"):
            assert [file for file in files if not (copy / folder / file).exists()] == []


def test_links_of_the_docs_work_in_a_working_copy(copy):
    causes = [copy / page.relative_to(ROOT) for page in ROOT.glob("docs/causes/*.md")]
    for page in [copy / "docs" / "troubleshooting.md", copy / "docs" / "deploy.md", *causes]:
        assert [file for file, _ in local_links(page) if not (page.parent / file).exists()] == []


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


def test_readme_gives_each_lessons_minutes():
    readme = (ROOT / "README.md").read_text("utf-8")
    for lesson in lessons():
        assert f"(notebooks/{lesson.name}.ipynb) | {lesson.minutes} |" in readme


def test_teaching_plans_follow_the_main_paths():
    page = (ROOT / "docs" / "teaching.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| \d+:\d\d \| (\d\d)[^|]*\|([^|]*)\|([^|]*)\|$", page)
    assert len(rows) > 15
    for number, exercises, sections in rows:
        lesson = find_lesson(number)
        on_slides = {each.name for each in lesson.main_exercises + lesson.programs}
        assert set(re.findall(r"`(\w+)`", exercises)) <= on_slides
        for section in filter(None, sections.strip().split("; ")):
            assert f"# {section}\n" in main_path(lesson)
