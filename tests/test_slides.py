"""Every lesson as slides, in real JupyterLab at 1280 x 720."""

import re
import subprocess
import sys
from itertools import accumulate

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from authoring import browser, slides
from warmcache.course.content import CourseError, lessons
from warmcache.course.practice.programs import programs

pytestmark = pytest.mark.any_jax

FONTS = "@deathbeds/jupyterlab-fonts"
# What is out of sight on the present slide. A reader's box is meant to scroll. So is a cell that is
# held to its room, but only up and down, and with its output's end in sight.
OUT_OF_SIGHT = """() => {
    const cells = [...document.querySelectorAll('.jp-Deck .jp-deck-mod-onscreen')];
    const boxes = cells.map(cell => cell.getBoundingClientRect());
    const tall = Math.min(...boxes.map(b => b.top)) < 0
        || Math.max(...boxes.map(b => b.bottom)) > innerHeight;
    const inner = cells.flatMap(cell => [cell, ...cell.querySelectorAll('*:not([tabindex="0"])')]);
    const mayScroll = box => box.closest('[data-jpf-cell-tags*=slide-room]')
        && box.matches('.jp-Cell-inputWrapper, .jp-Cell-outputArea');
    const cut = inner.some(box => box.clientWidth > 100
        && getComputedStyle(box).overflowX != 'visible'
        && (box.scrollWidth - box.clientWidth > 4
            || box.scrollHeight - box.clientHeight > 4 && !mayScroll(box)))
        || cells.some(cell => [...cell.querySelectorAll('.jp-OutputArea-child')].some(output =>
            output.getBoundingClientRect().bottom > cell.getBoundingClientRect().bottom + 4));
    return tall || cut ? `${tall ? 'tall' : 'cut'}: ${cells[0].innerText.slice(0, 60)}` : null;
}"""
# It marks the cells as the deck would, because the deck's own step takes several times as long.
EACH_SLIDE = f"""async starts => {{
    const notebook = jupyterapp.shell.currentWidget.content, found = [];
    await Promise.all([...notebook.node.querySelectorAll('img[src]')].map(img => img.decode()));
    for (const [number, start] of starts.entries()) {{
        notebook.widgets.forEach((cell, index) => {{
            const isShown = index >= start && index < (starts[number + 1] ?? Infinity)
                && cell.model.getMetadata('slideshow')?.slide_type != 'skip';
            cell.toggleClass('jp-deck-mod-onscreen', isShown);
        }});
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        found.push(notebook.widgets[start].node.clientHeight ? ({OUT_OF_SIGHT})() : 'never shown');
    }}
    return found;
}}"""


def present(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    browser.command(page, "deck:start")
    title = page.locator(".jp-Deck:visible .jp-MarkdownOutput").first
    expect(title).not_to_have_css("font-size", "14px")  # the slides' own styles have arrived


def slides_of(path):
    """Map each slide's appearance to its cells. Digits are ignored, because times vary."""
    found = []
    for cell in nbformat.read(path, 4).cells:
        if cell.metadata.get("slideshow") == {"slide_type": "slide"}:
            found.append([])
        found[-1].append(cell)
    assert len(found) > 3
    return {repr([*map(look, cells)]): cells for cells in found}


def look(cell):
    return cell.metadata, cell.source, re.sub(r"\d", "0", str(cell.get("outputs")))


def with_solutions_pasted(lesson):
    """Return each exercise's slide after the solution and a long line are pasted and graded."""
    solved = {
        c.source.partition("\n")[0]: c for c in nbformat.read(lesson.solved_notebook, 4).cells
    }
    for cells in slides_of(lesson.notebook).values():
        for cell in (each for each in cells if each.source.startswith("%%exercise")):
            solution = solved[cell.source.partition("\n")[0]]
            cell.source, cell.outputs = f"{solution.source}\n# {'long ' * 60}", solution.outputs
            yield cells


def write_deck(lesson, folder):
    """Write the lesson with its saved outputs, and then the slides that differ once solved."""
    deck = nbformat.read(lesson.notebook, 4)
    every = [*(slides_of(lesson.notebook) | slides_of(lesson.solved_notebook)).values()]
    every += with_solutions_pasted(lesson)
    styles = deck.metadata[FONTS].styles[":root"]
    styles |= nbformat.read(lesson.solved_notebook, 4).metadata[FONTS].styles[":root"]
    deck.cells = [cell for cells in every for cell in cells]
    for number, cell in enumerate(deck.cells):
        cell.id = f"cell-{number}"
    nbformat.write(deck, path := folder / f"deck_{lesson.name}.ipynb")
    return path, list(accumulate(map(len, every), initial=0))[:-1]


def test_no_slide_overflows(server, page):
    decks = dict(write_deck(lesson, server.folder / "notebooks") for lesson in lessons())
    trust = [sys.executable, "-c", "from nbformat.sign import main; main()", *decks]
    subprocess.run(trust, env=server.environment, check=True, capture_output=True)
    overflowing = []
    for path, starts in decks.items():
        name = f"notebooks/{path.name}"
        browser.command(page, "docmanager:open", path=name, kernelPreference={"shouldStart": False})
        expect(page.locator(".jp-Notebook:visible h1").first).to_contain_text(path.name[5:7])
        present(page)
        found = page.evaluate(EACH_SLIDE, starts)
        assert len(found) == len(starts)
        overflowing += [f"{path.name}: {each}" for each in found if each]
        browser.command(page, "deck:stop")
        page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    assert overflowing == []


def test_slides_are_live_and_keep_the_answer_back(page):
    browser.open_in_new_tab(page, "notebooks/02_why_it_compiled_again")
    present(page)

    def go_to(cell):
        while "jp-mod-active" not in cell.get_attribute("class"):
            page.keyboard.press("ArrowDown")

    arrow = page.locator(".jp-Deck-Remote button:not(.jp-mod-disabled) .jp-icon-contrast0").first
    text_colour = page.locator(".jp-Deck:visible h1").first.evaluate(
        "h => getComputedStyle(h).color"
    )
    expect(arrow).to_have_css("fill", re.compile(re.escape(text_colour.partition("(")[2][:7])))
    expect(page.get_by_text("Jupyter news")).to_have_count(0)

    experiment = browser.cell_with(page, '"the first one again"')
    answer = page.locator(".jp-MarkdownCell").filter(has_text="The float64 array did not")
    go_to(experiment)
    expect(browser.run(experiment)).to_contain_text("compiled")
    assert "jp-deck-mod-visible" not in answer.get_attribute("class")
    page.keyboard.press("ArrowDown")
    expect(answer).to_contain_class("jp-deck-mod-visible")

    go_to(cell := browser.cell_with(page, "lab.guessing_game()"))
    game = browser.run(cell)
    for number in range(1, 8):
        game.get_by_role("slider").first.press("ArrowRight" if number < 5 else "ArrowLeft")
        game.get_by_role("button", name="It will compile").click()
        expect(game).to_contain_text(f"of {number}.")
    assert page.evaluate(OUT_OF_SIGHT) is None
    browser.run(cell, "print('a line\\n' * 60)")
    assert page.evaluate(OUT_OF_SIGHT).startswith("tall")


def test_arranging_loses_no_text_and_hides_what_follows_an_experiment():
    paragraphs = [f"Paragraph {number}. " + "word " * 60 + "end." for number in range(12)]
    cells = [new_code_cell("1 + 1"), new_markdown_cell("\n\n".join(paragraphs))]
    slides.arrange(notebook := new_notebook(cells=cells))
    nbformat.validate(notebook)
    assert "\n\n".join(cell.source for cell in notebook.cells[1:]) == "\n\n".join(paragraphs)
    kinds = [cell.metadata.slideshow.slide_type for cell in notebook.cells]
    assert kinds[:3] == ["slide", "fragment", "slide"]


def test_cell_that_fits_on_no_slide_stops_the_build():
    with pytest.raises(CourseError, match=r"fits on no slide.*x = 1"):
        printed = nbformat.v4.new_output("stream", text="1\n" * 100)
        slides.arrange(new_notebook(cells=[new_code_cell("x = 1", outputs=[printed])]))


def test_each_practice_question_fits_on_its_slide_with_all_explanations(page):
    browser.open_in_new_tab(page, "notebooks/13_practice")
    present(page)
    for program in programs():
        cell = browser.cell_with(page, f'lab.question("{program.name}")')
        index = int(cell.get_attribute("data-windowed-list-index"))
        page.evaluate("n => jupyterapp.shell.currentWidget.content.activeCellIndex = n", index - 1)
        browser.run(cell)
        for number in range(4):
            cell.get_by_role("combobox").nth(number).select_option(index=2)  # the first line
        cell.get_by_role("button", name="Check my diagnosis").click()
        expect(cell).to_contain_text("The program has")
        # Jumping to a cell scrolls the notebook, which the arrow keys do not.
        page.locator(".jp-WindowedPanel-outer:visible").evaluate("box => box.scrollTop = 0")
        expect(page.locator("blockquote", has_text=program.symptom[:30])).to_be_in_viewport()
        assert page.evaluate(OUT_OF_SIGHT) is None
