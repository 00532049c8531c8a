"""Find the cells of solved notebooks that nbval has no need to run a second time."""

import re
from collections import defaultdict
from pathlib import Path

from nbval.plugin import get_sanitize_patterns

from warmcache.course import lessons

_RULES = get_sanitize_patterns((Path(__file__).parents[1] / "sanitize.cfg").read_text("utf-8"))


def repeated_cells(items):
    """Among nbval's `items`. A notebook keeps them all if even one is not like the lesson's."""
    by_notebook, repeats = defaultdict(list), []
    for item in items:
        if item.cell_num > 0 and not item.cell.source.startswith("%%exercise"):  # 0 is the set-up
            by_notebook[item.path].append(item)
    for lesson in lessons():
        originals, copies = by_notebook[lesson.notebook], by_notebook[lesson.solved_notebook]
        if [*map(_as_compared, originals)] == [*map(_as_compared, copies)]:
            repeats += copies
    return repeats


def _as_compared(item):
    texts = []
    for output in item.cell.outputs:
        for kind, text in output.get("data", {output.get("name"): output.get("text")}).items():
            if kind not in item.parent.skip_compare:
                for rule in _RULES:
                    text = re.sub(*rule, str(text))
                texts.append((kind, text))
    return item.cell.source, texts
