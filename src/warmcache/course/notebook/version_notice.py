"""Tell the learner in the first cell if JAX or Numba has a version that we have not checked."""

from typing import Any

from warmcache.course.notebook.lesson_cells import open_lesson
from warmcache.course.packages import installed_versions, version_notice


def show_in_first_cell(shell: Any) -> None:
    is_shown = False

    def show(_: object = None) -> None:
        nonlocal is_shown
        if not is_shown and (notice := version_notice(open_lesson(), installed_versions())):
            print(notice)
        is_shown = True

    if getattr(shell, "parent_header", None):  # a cell is running
        show()
    else:  # the kernel is starting. Show it before the cell runs, because an import may fail
        shell.events.register("pre_run_cell", show)
